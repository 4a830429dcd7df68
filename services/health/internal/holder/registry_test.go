package holder

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/services/health/internal/observe"
	"stadion.dev/stadion/services/health/internal/store"
	"stadion.dev/stadion/services/health/internal/world"
)

// slowAPI is an API server that counts writes, and stores none until it is released.
type slowAPI struct {
	writes  atomic.Int32
	release chan struct{}
}

func (s *slowAPI) RoundTrip(*http.Request) (*http.Response, error) {
	s.writes.Add(1)
	<-s.release
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	_, err := reply.WriteString(`{"metadata": {"resourceVersion": "2"}}`)
	return reply.Result(), err
}

type nobody struct{}

func (nobody) Stored(*Held, *healthv1.Server, *healthv1.Server) {}
func (nobody) Touched(*Held)                                    {}
func (nobody) Gone(*Held)                                       {}

func TestWritesThatHangHoldOnlyTheirNamespacesShare(t *testing.T) {
	const ofOne, ofAll = 128, 512
	synctest.Test(t, func(t *testing.T) {
		api := &slowAPI{release: make(chan struct{})}
		client, err := rest.RESTClientFor(&rest.Config{Transport: api, QPS: -1, ContentConfig: rest.ContentConfig{
			GroupVersion: &agonesv1.GroupVersion, NegotiatedSerializer: scheme.Codecs,
		}})
		require.NoError(t, err)
		registry := NewRegistry(store.New(client), world.New(), observe.New(prometheus.NewRegistry()), nobody{})

		var changes sync.WaitGroup
		for i, namespace := range []string{"a", "b", "c", "d", "e"} {
			for n := range ofOne + 1 {
				gs := &agonesv1.GameServer{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("s", n), ResourceVersion: "1"}}
				gs.Status.State = names.Ready
				registry.Learn(gs, false)
				changes.Go(func() {
					held := registry.Named(types.NamespacedName{Namespace: namespace, Name: gs.Name})
					result, err := held.Do(t.Context(), lifecycle.Retire{}, 0)
					assert.NoError(t, err)
					assert.EqualValues(t, 2, result.Server.GetVersion())
				})
			}
			synctest.Wait()
			assert.EqualValues(t, min((i+1)*ofOne, ofAll), api.writes.Load())
		}
		close(api.release)
		changes.Wait()
		assert.EqualValues(t, 5*(ofOne+1), api.writes.Load())
	})
}

func TestAServerIsFoundByItsCurrentSet(t *testing.T) {
	registry := NewRegistry(nil, world.New(), nil, nobody{})
	in := func(set types.UID, version string) *agonesv1.GameServer {
		owner := metav1.NewControllerRef(&metav1.ObjectMeta{UID: set}, agonesv1.GroupVersion.WithKind("GameServerSet"))
		return &agonesv1.GameServer{ObjectMeta: metav1.ObjectMeta{Name: "s", ResourceVersion: version, OwnerReferences: []metav1.OwnerReference{*owner}}}
	}
	registry.Learn(in("a", "1"), false)
	require.Equal(t, registry.All(), registry.OfSet("a"))
	registry.Learn(in("b", "2"), false)
	require.Empty(t, registry.OfSet("a"))
	require.Equal(t, registry.All(), registry.OfSet("b"))
	registry.Learn(in("b", "3"), true)
	require.Empty(t, registry.bySet)
}
