package keeper

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/maker"
	"stadion.dev/stadion/services/health/internal/world"
)

// silence is a client that counts creations, and answers none.
type silence struct {
	client.Client
	creations atomic.Int32
}

func (s *silence) Create(ctx context.Context, _ client.Object, _ ...client.CreateOption) error {
	s.creations.Add(1)
	<-ctx.Done()
	return ctx.Err()
}

type emptyCache struct{ client.Reader }

func (emptyCache) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return errors.New("nothing is cached")
}

type enqueuer struct{ *Keeper }

func (e enqueuer) Stored(h *holder.Held, _, _ *healthv1.Server) { e.Enqueue(h) }
func (enqueuer) Touched(*holder.Held)                           {}
func (enqueuer) Gone(*holder.Held)                              {}

func TestVisitsThatHangHoldOnlyTheirNamespacesWorkers(t *testing.T) {
	const ofOne, ofAll = 32, 128
	synctest.Test(t, func(t *testing.T) {
		api := &silence{}
		k := &Keeper{Client: api, World: world.New(), Maker: &maker.Maker{Sidecars: &maker.Sidecars{Cache: emptyCache{}}}}
		k.Registry = holder.NewRegistry(nil, k.World, nil, enqueuer{k})
		go k.Run(t.Context())

		for i, namespace := range []string{"a", "b", "c", "d", "e"} {
			for n := range ofOne + 1 {
				// Clearing it away begins with its closing Event.
				k.Registry.Learn(&agonesv1.GameServer{ObjectMeta: metav1.ObjectMeta{
					Namespace: namespace, Name: fmt.Sprint("s", n), DeletionTimestamp: new(metav1.Now()), Finalizers: []string{names.Finalizer},
				}}, false)
			}
			synctest.Wait()
			assert.EqualValues(t, min((i+1)*ofOne, ofAll), api.creations.Load())
		}
	})
}
