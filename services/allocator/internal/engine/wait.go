package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/status"

	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/metrics"
	"stadion.dev/stadion/services/allocator/internal/pool"
)

// recheckInterval is how soon a request notices that a lost feed's grace has run out, or that no sidecar is awaited
// any more. All else wakes it at once.
const recheckInterval = 250 * time.Millisecond

var errWouldWait = errors.New("the request would have to wait")

// waiter is a request that found no server, and may not be told so yet.
type waiter struct {
	*search
	// patient says that it waits because its caller asked to, and not because the pool may be wrong.
	patient bool
	// miss is why it last found no server.
	miss pool.Miss
	// woken is closed when it is taken off the queue, with or without a ticket.
	woken  chan struct{}
	ticket *pool.Ticket
}

// take returns a ticket, or says why there is none.
func (e *Engine) take(ctx context.Context, s *search, mayWait bool) (*pool.Ticket, error) {
	for {
		if err := ctx.Err(); err != nil {
			return nil, status.FromContextError(err).Err()
		}
		ticket, w, err := e.takeOrPark(s, mayWait)
		if w == nil {
			return ticket, err
		}
		if ticket := e.await(ctx, w); ticket != nil {
			return ticket, nil
		}
	}
}

func (e *Engine) takeOrPark(s *search, mayWait bool) (*pool.Ticket, *waiter, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	ticket, miss := e.choose(s, now)
	if ticket != nil {
		return ticket, nil, nil
	}

	overdue := now.Sub(s.arrived) - s.Wait()
	patient, blind := overdue < 0, e.isBlind(miss, now)
	switch {
	case !patient && !blind && !miss.Undecided:
		return nil, nil, noCapacity(s, miss)
	case overdue > s.verdict && blind:
		return nil, nil, errNotSynced()
	case overdue > s.verdict:
		return nil, nil, failure.New(failure.Contention, "every matching server is being taken by another request")
	case !mayWait:
		return nil, nil, errWouldWait
	case patient && e.isStopping():
		// The shorter wait for a lost feed goes on: an upgrade stops health and the allocators at the same time.
		return nil, nil, errStopping()
	case patient && e.waiters >= e.limits.Waiters:
		return nil, nil, failure.New(failure.Overloaded, "%d requests are already waiting for a server on this allocator", e.waiters)
	}

	w := &waiter{search: s, patient: patient, miss: miss, woken: make(chan struct{})}
	queue := e.parked[s.Namespace]
	// A request that lost a race comes back to the place that it had.
	e.parked[s.Namespace] = slices.Insert(queue, placeIn(queue, s.arrived), w)
	e.countWaiter(w, 1)
	return nil, w, nil
}

// placeIn is the position of the first waiter that arrived no earlier.
func placeIn(queue []*waiter, arrived time.Time) int {
	place, _ := slices.BinarySearchFunc(queue, arrived, func(w *waiter, arrived time.Time) int { return w.arrived.Compare(arrived) })
	return place
}

// choose prefers the server that holds a receipt for the request's key to any other.
func (e *Engine) choose(s *search, now time.Time) (*pool.Ticket, pool.Miss) {
	if s.keyed() && !s.recalled {
		if target, ok := e.pool.Recall(s.query, now); ok {
			s.recalled = true
			return e.pool.Repeat(s.query, target), pool.Miss{}
		}
	}
	s.calm = !s.keyed() && e.pool.IsIdle() && now.Sub(e.collidedAt) >= calmAfter
	locks := 0
	switch shared := e.claims.Shared(); {
	case shared && s.calm:
		locks = 1
	case shared:
		locks = 1 + runnersUp
	}
	ticket, miss := e.pool.Take(s.query, locks, now)
	switch {
	case ticket != nil:
	case now.Sub(s.arrived) < s.Wait() || e.isBlind(miss, now):
		s.query.MissedAt = time.Time{}
	case s.query.MissedAt.IsZero():
		s.query.MissedAt = now
	}
	return ticket, miss
}

// await returns the waiter's ticket, or nil if it is time to look again.
func (e *Engine) await(ctx context.Context, w *waiter) *pool.Ticket {
	pause, stopping := recheckInterval, (<-chan struct{})(nil)
	if w.patient {
		pause, stopping = w.Wait()-time.Since(w.arrived), e.stopping
		defer e.demand.Waiting(w.Demand())()
	}
	select {
	case <-w.woken:
		return w.ticket
	case <-time.After(pause):
	case <-ctx.Done():
	case <-stopping:
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	select {
	case <-w.woken:
	default:
		queue := e.parked[w.Namespace]
		place := placeIn(queue, w.arrived)
		place += slices.Index(queue[place:], w)
		e.setQueue(w.Namespace, slices.Delete(queue, place, place+1))
		e.wake(w)
	}
	return w.ticket
}

// dispatch serves a namespace's waiters in order. It runs under the same lock as the change that prompts it, so that
// no newcomer gets in between.
func (e *Engine) dispatch(namespace string, feedsChanged bool) {
	now := time.Now()
	e.setQueue(namespace, slices.DeleteFunc(e.parked[namespace], func(w *waiter) bool {
		// Only a server ends the wait of one that is patient or still blind.
		needsServer := w.patient || !feedsChanged && e.isBlind(w.miss, now) && !e.mayRecall(w.search, now)
		if needsServer && !e.pool.MayServe(w.query) {
			return false
		}
		w.ticket, w.miss = e.choose(w.search, now)
		leaves := w.ticket != nil || !w.patient && !w.miss.Undecided && !e.isBlind(w.miss, now)
		if leaves {
			e.wake(w)
		}
		return leaves
	}))
}

func (e *Engine) mayRecall(s *search, now time.Time) bool {
	if !s.keyed() || s.recalled {
		return false
	}
	_, ok := e.pool.Recall(s.query, now)
	return ok
}

func (e *Engine) wake(w *waiter) {
	e.countWaiter(w, -1)
	close(w.woken)
}

func (e *Engine) setQueue(namespace string, queue []*waiter) {
	if e.parked[namespace] = queue; len(queue) == 0 {
		delete(e.parked, namespace)
	}
}

func (e *Engine) countWaiter(w *waiter, delta int) {
	if w.patient {
		e.waiters += delta
		metrics.Waiters.Add(float64(delta))
	}
}

func (e *Engine) isStopping() bool {
	select {
	case <-e.stopping:
		return true
	default:
		return false
	}
}

func errStopping() error { return failure.New(failure.NotReady, "this allocator is stopping") }

func errNotSynced() error {
	return failure.New(failure.NotReady, "the allocator cannot tell which servers are free: it has no full report from stadion-health")
}

func noCapacity(s *search, miss pool.Miss) error {
	if miss.Matching == 0 {
		return failure.New(failure.NoMatch, "no GameServer in namespace %q matches the selectors", s.Namespace)
	}
	message := fmt.Sprintf("no GameServer is available: of %d with matching labels, ", miss.Matching)
	if miss.Withheld > 0 {
		message += fmt.Sprintf("%d cannot be reached or are about to be removed, ", miss.Withheld)
	}
	switch {
	case miss.Starting > 0:
		return failure.New(failure.Starting, "%s%d are starting and the rest are busy", message, miss.Starting)
	case miss.Withheld > 0:
		return failure.New(failure.AllBusy, "%sand the rest are busy", message)
	}
	return failure.New(failure.AllBusy, "%sall are busy or lack the room asked for", message)
}
