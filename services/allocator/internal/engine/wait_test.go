package engine

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/services/allocator/internal/claims"
	"stadion.dev/stadion/services/allocator/internal/demand"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// blindWith returns an engine with no feed, and the requests that wait in its namespace "a". They arrive in pairs.
func blindWith(tb testing.TB, count int) (e *Engine, waiters []*waiter) {
	e = New(claims.NewMemory(), demand.NewBoard(time.Now), DefaultLimits, nil)
	resource := &allocationv1.GameServerAllocation{}
	resource.Namespace = "a"
	parsed, err := request.New(resource, request.Caller{})
	require.NoError(tb, err)
	began := time.Now()
	for i := range count {
		s := &search{Request: parsed, arrived: began.Add(-time.Duration((count - i) / 2)), verdict: time.Hour, query: parsed.Query(fmt.Sprint(i), "")}
		_, w, err := e.takeOrPark(s, true)
		require.NoError(tb, err)
		waiters = append(waiters, w)
	}
	return e, waiters
}

func offer(e *Engine, namespace, state string) {
	server := &healthv1.Server{Namespace: namespace, Name: state, Uid: namespace + state, Version: 1, State: state}
	e.change(func() { e.pool.Report("health", &healthv1.Candidate{Server: server, Session: true, Offered: true}) })
}

func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestAWaiterLeavesAloneAndTheRestAreServedEvenWhileBlind(t *testing.T) {
	e, waiters := blindWith(t, 5)
	for _, i := range []int{2, 0, 3} {
		assert.Nil(t, e.await(ended(), waiters[i]))
	}
	offer(e, "b", names.Ready)
	offer(e, "a", names.Allocated)
	require.Equal(t, []*waiter{waiters[1], waiters[4]}, e.parked["a"])

	offer(e, "a", names.Ready)
	assert.NotNil(t, e.await(ended(), waiters[1]))
	require.Equal(t, waiters[4:], e.parked["a"])
	assert.Nil(t, e.await(ended(), waiters[4]))
	assert.Empty(t, e.parked)
}

func TestAWaiterLooksAgainAsSoonAsTheFeedIsComplete(t *testing.T) {
	e, _ := blindWith(t, 1)
	e.replicas = []*replica{{}}
	e.change(func() { e.apply(e.replicas[0], &healthv1.WatchResponse{Synced: true, Leading: true}) })
	assert.Empty(t, e.parked)
}

func BenchmarkWithAFullQueue(b *testing.B) {
	for name, namespace := range map[string]string{"change beside it": "a", "change elsewhere": "b"} {
		b.Run(name, func(b *testing.B) {
			e, _ := blindWith(b, DefaultLimits.Waiters)
			for b.Loop() {
				offer(e, namespace, names.Allocated)
			}
		})
	}
	b.Run("recheck", func(b *testing.B) {
		e, waiters := blindWith(b, DefaultLimits.Waiters)
		for ctx, i := ended(), 0; b.Loop(); i = (i + 1) % len(waiters) {
			e.await(ctx, waiters[i])
			_, waiters[i], _ = e.takeOrPark(waiters[i].search, true)
		}
	})
}
