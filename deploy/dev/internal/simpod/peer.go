package simpod

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"stadion.dev/stadion/api"
	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
)

const peerRetry = 100 * time.Millisecond

// peer serves the games of Pods that have no sidecar of ours, such as Agones makes. Like Agones' sidecar it writes the
// state to the GameServer; unlike it, all games share one watch.
type peer struct {
	servers  metadata.Getter
	cache    cache.Cache
	watchers sync.Map
}

func newPeer(ctx context.Context, config *rest.Config) (*peer, error) {
	writer, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	p := &peer{servers: writer.Resource(agonesv1.GroupVersion.WithResource("gameservers"))}
	if p.cache, err = cache.New(config, cache.Options{Scheme: api.Scheme, DefaultTransform: cache.TransformStripManagedFields()}); err != nil {
		return nil, err
	}
	informer, err := p.cache.GetInformer(ctx, &agonesv1.GameServer{})
	if err != nil {
		return nil, fmt.Errorf("watching GameServers: %w", err)
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) {
		server := object.(*agonesv1.GameServer)
		if game, ok := p.watchers.Load(types.NamespacedName{Namespace: server.Namespace, Name: server.Name}); ok {
			game.(*peerSDK).sawState(server.Status.State)
		}
	}})
	go p.cache.Start(ctx) //nolint:errcheck // It fails only if it was started before.
	p.cache.WaitForCacheSync(ctx)
	return p, err
}

type peerSDK struct {
	*peer
	server   types.NamespacedName
	sawState func(string)
}

func (p *peer) attach(namespace, name string, sawState func(string)) *peerSDK {
	game := &peerSDK{peer: p, server: types.NamespacedName{Namespace: namespace, Name: name}, sawState: sawState}
	p.watchers.Store(game.server, game)
	return game
}

func (s *peerSDK) close() { s.watchers.CompareAndDelete(s.server, s) }

func (s *peerSDK) Ready(ctx context.Context)    { s.write(ctx, names.RequestReady) }
func (s *peerSDK) Shutdown(ctx context.Context) { s.write(ctx, names.Shutdown) }

// write sets the state of a server that is not over. The patch tests only the state, so it conflicts with nothing else.
func (s *peerSDK) write(ctx context.Context, state string) {
	// Sending a refused patch again before the watch has caught up would only swamp an API server that is behind.
	var refusedAt string
	for ; ctx.Err() == nil; sleep(ctx, peerRetry) {
		var server agonesv1.GameServer
		if s.cache.Get(ctx, s.server, &server) != nil || server.ResourceVersion == refusedAt {
			continue
		}
		if names.IsOver(server.Status.State) || server.DeletionTimestamp != nil {
			return
		}
		patch := fmt.Appendf(nil, `[{"op":"test","path":"/status/state","value":%q},{"op":"replace","path":"/status/state","value":%q}]`,
			server.Status.State, state)
		_, err := s.servers.Namespace(s.server.Namespace).Patch(ctx, s.server.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
		if err == nil || apierrors.IsNotFound(err) {
			return
		}
		if apierrors.IsInvalid(err) {
			refusedAt = server.ResourceVersion
		}
	}
}
