package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"stadion.dev/stadion/api"
	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

// ServerClient returns a JSON client for the group of GameServers.
func ServerClient(config *rest.Config) (rest.Interface, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return apiutil.RESTClientForGVK(agonesv1.GroupVersion.WithKind("GameServer"), true, false, config, serializer.NewCodecFactory(api.Scheme), client)
}

// Informers makes a cache's informers. That of GameServers, which always covers the whole cluster, decodes its own
// watch: client-go reads each JSON event a dozen times over, and every write of every server comes this way.
func Informers(servers rest.Interface) func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer {
	return func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		if _, ok := kind.(*agonesv1.GameServer); ok {
			source = &toolscache.ListWatch{
				ListWithContextFunc: toolscache.ToListerWatcherWithContext(source).ListWithContext,
				WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
					options.Watch, options.AllowWatchBookmarks = true, true
					body, err := servers.Get().Resource("gameservers").VersionedParams(&options, runtime.NewParameterCodec(api.Scheme)).Stream(ctx)
					if err != nil {
						return nil, err
					}
					return watchServers(body), nil
				},
			}
		}
		return toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
	}
}

func watchServers(body io.ReadCloser) watch.Interface {
	return watch.NewStreamWatcher(
		&serverEvents{body: body, decoder: jsontext.NewDecoder(body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))},
		apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding"))
}

type serverEvents struct {
	body    io.Closer
	decoder *jsontext.Decoder
	event   struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
}

func (e *serverEvents) Decode() (watch.EventType, runtime.Object, error) {
	if err := json.UnmarshalDecode(e.decoder, &e.event); errors.Is(err, io.ErrUnexpectedEOF) {
		// The watcher takes only the bare error for a lost connection, after which it resumes without a new list.
		return "", nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return "", nil, err
	}
	if e.event.Type == watch.Error {
		status := &metav1.Status{}
		return watch.Error, status, json.Unmarshal(e.event.Object, status)
	}
	gs := &agonesv1.GameServer{}
	return e.event.Type, gs, gs.UnmarshalJSON(e.event.Object)
}

func (e *serverEvents) Close() { _ = e.body.Close() }
