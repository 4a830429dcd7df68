package engine

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/services/allocator/internal/failure"
)

const seat = `
selectors:
- {gameServerState: Allocated, counters: {rooms: {minAvailable: 1}}}
- {gameServerState: Ready}
counters: {rooms: {action: Increment, amount: 1}}
`

func TestAnIdleAllocatorAddsNoWaitToTheWrite(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.add(200, 0)
		e, began := r.engine(), time.Now()
		for range 100 {
			require.NoError(t, <-r.start(t.Context(), e, ""))
		}
		assert.Equal(t, 100*r.writeTime, time.Since(began))
	})
}

func TestSlowWritesForCallersWhoLeftDoNotHoldUpTheNext(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.writeTime = 2 * time.Second
		r.add(500, 0)
		e := r.engine()
		hasty, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		var outcomes []<-chan error
		for range 300 {
			outcomes = append(outcomes, r.start(hasty, e, ""))
		}
		for _, outcome := range outcomes {
			require.Equal(t, codes.DeadlineExceeded, status.Code(<-outcome))
		}
		require.Equal(t, codes.DeadlineExceeded, status.Code(<-r.start(hasty, e, "")))
		require.Len(t, r.counts(), 300, "a write started for a request that had expired")

		began := time.Now()
		require.NoError(t, <-r.start(t.Context(), e, ""))
		assert.Equal(t, r.writeTime, time.Since(began))
	})
}

func TestAllocatorsWithNoRedisGiveEachServerOnceAndSurfaceNoConflict(t *testing.T) {
	for spec, expected := range map[string][]uint64{"": slices.Repeat([]uint64{1}, 60), seat: {25, 25, 10}} {
		simulate(t, func(t *testing.T, r *rig) {
			r.add(60, 25)
			engines := []*Engine{r.engine(), r.engine(), r.engine()}
			var outcomes []<-chan error
			for i := range 60 {
				outcomes = append(outcomes, r.start(t.Context(), engines[i%3], spec))
			}
			for _, outcome := range outcomes {
				require.NoError(t, <-outcome)
			}
			assert.ElementsMatch(t, expected, r.counts())
		})
	}
}

func TestALostAnswerIsAskedForAgainAndNeverTakesASecondServer(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.add(3, 10)
		e := r.engine()
		r.losses = 3
		require.NoError(t, <-r.start(t.Context(), e, seat))
		assert.Equal(t, []uint64{1}, r.counts())

		r.losses = 1000
		assert.Equal(t, failure.OutcomeUnknown, failure.ReasonOf(<-r.start(t.Context(), e, "")))
		assert.Equal(t, []uint64{1, 1}, r.counts())
	})
}

func TestAKeyOutlastsABusyServersReceiptsAndThenExpires(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.add(1, 1000)
		e := r.engine()
		require.NoError(t, <-r.start(t.Context(), e, seat+"requestKey: k"))
		for range lifecycle.MaxReceipts {
			require.NoError(t, <-r.start(t.Context(), e, seat))
		}
		require.NoError(t, <-r.start(t.Context(), e, seat+"requestKey: k\nwaitSeconds: 1"))
		assert.Equal(t, []uint64{lifecycle.MaxReceipts + 1}, r.counts())

		<-time.After(lifecycle.KeyLifetime + time.Minute)
		require.NoError(t, <-r.start(t.Context(), e, seat+"requestKey: k"))
		assert.Equal(t, []uint64{lifecycle.MaxReceipts + 2}, r.counts())
	})
}

func TestWithoutHealthAMissIsNotALackOfCapacity(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.add(1, 0)
		e := r.unconnected()
		assert.Equal(t, failure.NotReady, failure.ReasonOf(<-r.start(t.Context(), e, "")))

		served, refused := r.start(t.Context(), e, ""), r.start(t.Context(), e, "")
		go e.Follow(t.Context(), "health", r.holder)
		assert.ElementsMatch(t, []failure.Reason{"", failure.AllBusy}, []failure.Reason{failure.ReasonOf(<-served), failure.ReasonOf(<-refused)})
	})
}

func TestWaitersAreLimitedAndCountAsDemand(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		e := r.engine()
		const others = 4096 - 1
		patient, long := r.request(seat+"waitSeconds: 100"), make(chan error, others)
		for range others {
			go func() {
				_, err := e.Allocate(t.Context(), patient)
				long <- err
			}()
		}
		synctest.Wait()
		brief := r.start(t.Context(), e, seat+"waitSeconds: 1")
		assert.Equal(t, failure.Overloaded, failure.ReasonOf(<-r.start(t.Context(), e, seat+"waitSeconds: 1")))

		assert.Equal(t, failure.NoMatch, failure.ReasonOf(<-brief))
		now, _ := r.board.Snapshot()
		require.Len(t, now.Demands, 1)
		d := now.Demands[0]
		assert.Equal(t, []any{int32(others), int32(1), true, int64(1)}, []any{d.Waiting, d.Missed, d.Shared, d.CounterPlaces["rooms"]})

		<-time.After(10 * time.Second)
		close(r.stopping)
		for range others {
			require.Equal(t, failure.NotReady, failure.ReasonOf(<-long))
		}
		synctest.Wait()
		later, _ := r.board.Snapshot()
		assert.Empty(t, later.Demands)
	})
}

func TestAnOverloadedFleetRefusesPromptlyThoughItsServersKeepComingBack(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.writeTime = time.Second
		r.add(2, 0)
		e := r.engine()
		var outcomes []<-chan error
		for range 100 {
			outcomes = append(outcomes, r.start(t.Context(), e, ""))
		}
		// Each match ends before its reply arrives, so there is no moment without a pending allocation.
		for range 40 {
			<-time.After(400 * time.Millisecond)
			r.endMatches()
			if now, _ := r.board.Snapshot(); len(now.Demands) > 0 {
				break
			}
		}
		reasons := map[failure.Reason]int{}
		for _, outcome := range outcomes {
			reasons[failure.ReasonOf(<-outcome)]++
		}
		assert.Zero(t, reasons[failure.Contention])
		assert.Greater(t, reasons[failure.AllBusy], 80)
		now, _ := r.board.Snapshot()
		require.Len(t, now.Demands, 1)
		assert.EqualValues(t, reasons[failure.AllBusy], now.Demands[0].Missed)
	})
}

func TestARequestWithOtherClustersToTryWaitsLessForHealth(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		for _, spec := range []string{"", "requestKey: k"} {
			asked := r.request(spec)
			asked.Patience = time.Second
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			_, err := r.unconnected().Allocate(ctx, asked)
			cancel()
			assert.Equal(t, failure.NotReady, failure.ReasonOf(err))
		}
	})
}

func TestAStoppingAllocatorStillWaitsForALostFeed(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.add(2, 0)
		e := r.unconnected()
		close(r.stopping)
		plain, keyed := r.start(t.Context(), e, ""), r.start(t.Context(), e, "requestKey: k")
		go e.Follow(t.Context(), "health", r.holder)
		assert.NoError(t, <-plain)
		assert.NoError(t, <-keyed)
	})
}

func TestHealthIsWaitedForUpToItsLimits(t *testing.T) {
	for margin, reasons := range map[time.Duration][]failure.Reason{-time.Second: {"", ""}, time.Second: {failure.NotReady, failure.OutcomeUnknown}} {
		simulate(t, func(t *testing.T, r *rig) {
			r.add(2, 0)
			e := r.unconnected()
			outcome := r.start(t.Context(), e, "")
			<-time.After(DefaultLimits.Verdict + margin)
			go e.Follow(t.Context(), "health", r.holder)
			assert.Equal(t, reasons[0], failure.ReasonOf(<-outcome))

			synctest.Wait()
			r.writeTime = DefaultLimits.Answer + margin
			assert.Equal(t, reasons[1], failure.ReasonOf(<-r.start(t.Context(), e, "")))
		})
	}
}
