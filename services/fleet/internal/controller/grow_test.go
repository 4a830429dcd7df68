package controller

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/internal/kube"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

// silence is a transport that counts requests, and sends and answers none.
type silence struct{ requests atomic.Int32 }

func (s *silence) RoundTrip(request *http.Request) (*http.Response, error) {
	s.requests.Add(1)
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func TestCreationsThatHangHoldOnlyTheirShareOfSlotsAndStallTheirSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var transport silence
		servers, err := kube.ServerClient(&rest.Config{Transport: &transport, QPS: -1})
		require.NoError(t, err)
		c := New(Options{GameServers: servers, Created: func(int, time.Duration, error) {}})
		for _, l := range []lane{c.growing, c.shrinking, c.publishing} {
			defer l.ShutDown()
		}
		c.roster = roster.New(time.Now(), func(prefix string) string { return prefix + utilrand.String(8) }, c.changed)

		var running sync.WaitGroup
		grow := func(namespace string, sets int) int32 {
			for n := range sets {
				name := fmt.Sprint(namespace, n)
				set := &agonesv1.GameServerSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name)}}
				set.Spec.Replicas = 100
				c.with(func(r *roster.Roster, now time.Time) { r.SeeSet(set, now) })
				running.Go(func() {
					_, err := c.grow(t.Context(), set.UID)
					assert.Error(t, err)
				})
			}
			synctest.Wait()
			return transport.requests.Load()
		}
		assert.EqualValues(t, parallelCalls, grow("alone", 1))
		running.Wait()
		assert.EqualValues(t, parallelCalls, transport.requests.Swap(0), "the rest of the batch is not sent")
		stalled := func() *metav1.Condition {
			return meta.FindStatusCondition(c.roster.Report("alone0", time.Now()).Sets[0].Status.Conditions, agonesv1.ConditionStalled)
		}
		assert.Equal(t, metav1.ConditionFalse, stalled().Status, "what was not sent has not failed")
		assert.EqualValues(t, parallelCalls, c.roster.Report("alone0", time.Now()).Sets[0].Status.Replicas, "and is not booked")

		time.Sleep(time.Minute)
		for _, missing := range c.roster.Grow("alone0", time.Now()).FindServers {
			c.roster.NeverCreated(missing.NamespacedName, time.Now())
		}
		assert.Contains(t, stalled().Message, "admission webhook")

		for i, namespace := range []string{"a", "b", "c", "d", "e"} {
			assert.EqualValues(t, min((i+1)*creationsOfOne, creationsOfAll), grow(namespace, 3))
		}
		running.Wait()
	})
}
