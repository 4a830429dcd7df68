// Package devserver backs the SDK with a dev-address GameServer, through the Kubernetes API and the developer's own
// credentials. Such a server has no Pod, and so no sidecar that could hold a session with health.
package devserver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/cluster"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/sdkserver"
	"stadion.dev/stadion/internal/stored"
)

const (
	callPatience = 10 * time.Second
	// echoPatience is how long a stored call waits for the watch to show it.
	echoPatience = time.Second
)

// ErrHasPod says that a server runs in the cluster, where its own sidecar speaks for it.
var ErrHasPod = errors.New("it has no annotation " + names.DevAddressAnnotation + ", so it runs in a Pod with a sidecar of its own")

// Backend is an sdkserver.Backend that stores each call in a guarded write of its own.
type Backend struct {
	client client.WithWatch
	// opened is the server as it was first read. Another of its name is not this one.
	opened *agonesv1.GameServer
	feed   *sdkserver.Feed
	// writing keeps the game's calls from racing each other.
	writing sync.Mutex

	mu   sync.Mutex
	seen *healthv1.Server
	// moved is closed, and replaced, when seen is.
	moved chan struct{}
}

// Open reads the server, and publishes it.
func Open(ctx context.Context, c client.WithWatch, key client.ObjectKey, feed *sdkserver.Feed) (*Backend, error) {
	gs := &agonesv1.GameServer{}
	if err := c.Get(ctx, key, gs); err != nil {
		return nil, err
	}
	if _, ok := gs.DevAddress(); !ok {
		return nil, ErrHasPod
	}
	server, err := read(gs)
	if err != nil {
		return nil, err
	}
	b := &Backend{client: c, opened: gs, feed: feed, moved: make(chan struct{})}
	b.learn(server)
	return b, nil
}

// Follow publishes each stored version, until the context ends or the server is gone, which is no error.
func (b *Backend) Follow(ctx context.Context, onState func(state string)) error {
	state := ""
	err := cluster.Follow(ctx, b.client, &agonesv1.GameServerList{}, b.opened, func(gs *agonesv1.GameServer) (bool, error) {
		server, err := read(gs)
		if err != nil {
			return false, err
		}
		if b.learn(server); state != server.GetState() {
			state = server.GetState()
			onState(state)
		}
		return false, nil
	})
	if errors.Is(err, cluster.ErrGone) {
		return nil
	}
	return err
}

// Current returns the server as last stored: no change is ever waiting.
func (b *Backend) Current(context.Context) (*healthv1.Server, error) { return b.latest(), nil }

// Do judges a call on the stored object, and again if somebody else writes first.
func (b *Backend) Do(ctx context.Context, change *healthv1.Change) (lifecycle.Result, error) {
	call := &healthv1.Call{Change: change, MadeAt: timestamppb.Now(), SeenAllocations: b.latest().GetLedger().GetAllocations()}
	b.writing.Lock()
	defer b.writing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	for {
		result, err := b.attempt(ctx, call)
		switch {
		case apierrors.IsConflict(err):
			continue
		case apierrors.IsNotFound(err), errors.Is(err, cluster.ErrGone):
			return lifecycle.Result{Refusal: &healthv1.Refusal{Reason: healthv1.Refusal_REASON_GONE, Message: "the game server has been deleted"}}, nil
		case apierrors.IsForbidden(err):
			return result, status.Error(codes.PermissionDenied, err.Error())
		case apierrors.IsInvalid(err):
			return result, status.Error(codes.InvalidArgument, err.Error())
		case err != nil:
			return result, status.Error(codes.Unavailable, err.Error())
		}
		b.awaitVersion(result.Server.GetVersion())
		return result, nil
	}
}

func (b *Backend) attempt(ctx context.Context, call *healthv1.Call) (lifecycle.Result, error) {
	gs := &agonesv1.GameServer{}
	if err := b.client.Get(ctx, client.ObjectKeyFromObject(b.opened), gs); err != nil {
		return lifecycle.Result{}, err
	}
	if gs.UID != b.opened.UID {
		return lifecycle.Result{}, cluster.ErrGone
	}
	server, err := read(gs)
	if err != nil {
		return lifecycle.Result{}, err
	}
	// Health may not have got to a new server, or to an edit, yet.
	now := time.Now()
	server = lifecycle.Step(server, lifecycle.Observe{DevPorts: stored.PublicPorts(gs.Spec.Ports)}, now).Server
	result := lifecycle.Step(server, lifecycle.SDKCall{Call: call}, now)
	if !result.Changed {
		return result, nil
	}
	updated := stored.Write(gs, result.Server).DeepCopy()
	err = b.client.Update(ctx, updated)
	result.Server.Version = stored.Version(updated)
	return result, err
}

// awaitVersion lets a read that follows a call show its effect. Only the watch publishes, so no version is skipped.
func (b *Backend) awaitVersion(version uint64) {
	timeout := time.After(echoPatience)
	for {
		b.mu.Lock()
		seen, moved := b.seen.GetVersion(), b.moved
		b.mu.Unlock()
		if seen >= version {
			return
		}
		select {
		case <-moved:
		case <-timeout:
			return
		}
	}
}

func (b *Backend) latest() *healthv1.Server {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.seen
}

func (b *Backend) learn(server *healthv1.Server) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if server.GetVersion() > b.seen.GetVersion() {
		b.seen = server
		b.feed.Publish(sdkserver.View(server))
		close(b.moved)
		b.moved = make(chan struct{})
	}
}

func read(gs *agonesv1.GameServer) (*healthv1.Server, error) {
	if gs.DecodeError != "" {
		return nil, fmt.Errorf("the GameServer cannot be read: %s", gs.DecodeError)
	}
	gs = gs.DeepCopy()
	gs.Default()
	return stored.Read(gs), nil
}
