package engine

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/services/allocator/internal/claims"
)

const claimTime = time.Millisecond

// slowLocks stands for Redis on the virtual clock. It has no pins.
type slowLocks struct{ taken sync.Map }

func (*slowLocks) Shared() bool { return true }

func (l *slowLocks) Claim(_ context.Context, claim claims.Claim) claims.Outcome {
	<-time.After(claimTime)
	return claims.Outcome{Won: slices.IndexFunc(claim.Locks, func(lock string) bool {
		_, taken := l.taken.LoadOrStore(lock, true)
		return !taken
	})}
}

func TestARequestWaitsForItsClaimOnlyWhereItMayCollide(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.add(20, 0)
		locks := &slowLocks{}
		e := r.sharing(locks)
		took := func(spec string) time.Duration {
			began := time.Now()
			require.NoError(t, <-r.start(t.Context(), e, spec))
			return time.Since(began)
		}
		assert.Equal(t, r.writeTime, took(""))
		_, locked := locks.taken.Load("s000:0")
		assert.True(t, locked, "the others must still keep off the server")
		assert.Equal(t, claimTime+r.writeTime, took("requestKey: k"))

		pending := r.start(t.Context(), e, "")
		assert.Equal(t, claimTime+r.writeTime, took(""), "in a burst")
		require.NoError(t, <-pending)

		locks.taken.Store("s004:0", true)
		assert.Equal(t, r.writeTime, took(""))
		assert.Equal(t, claimTime+r.writeTime, took(""), "after a lost lock")
		<-time.After(calmAfter)
		assert.Equal(t, r.writeTime, took(""))
	})
}

func TestIdleAllocatorsThatCollideGiveEachServerOnce(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.add(30, 0)
		locks := &slowLocks{}
		engines := []*Engine{r.sharing(locks), r.sharing(locks), r.sharing(locks)}
		for range 10 {
			var outcomes []<-chan error
			for _, e := range engines {
				outcomes = append(outcomes, r.start(t.Context(), e, ""))
			}
			for _, outcome := range outcomes {
				require.NoError(t, <-outcome)
			}
		}
		assert.Equal(t, slices.Repeat([]uint64{1}, 30), r.counts())
	})
}
