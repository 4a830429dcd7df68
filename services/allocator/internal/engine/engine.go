// Package engine allocates in this cluster: it chooses a server from the pool, claims it, and asks health for it.
package engine

import (
	"context"
	"sync"
	"time"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/services/allocator/internal/claims"
	"stadion.dev/stadion/services/allocator/internal/demand"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/metrics"
	"stadion.dev/stadion/services/allocator/internal/pool"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// Limits bound what the engine waits for.
type Limits struct {
	// Waiters is how many requests may wait for a server at once.
	Waiters int
	// Grace is how long after a feed was lost its sidecars are expected to turn up at another replica.
	Grace time.Duration
	// Verdict is how long a request, beyond its own wait, waits to learn whether there is a server.
	Verdict time.Duration
	// Answer is how long health is asked about one server before the outcome is given up as unknown.
	Answer time.Duration
}

// DefaultLimits outlast a change of health's leader, and the longest back-off of a sidecar.
var DefaultLimits = Limits{Waiters: 4096, Grace: 8 * time.Second, Verdict: 15 * time.Second, Answer: 20 * time.Second}

const (
	// runnersUp is about as many servers as the other allocators may claim between two round trips of this one.
	runnersUp = 23
	// calmAfter is how long after it last lost a lock an allocator goes on waiting for its claims.
	calmAfter     = 10 * time.Second
	sweepInterval = 5 * time.Minute
)

// Engine is safe for concurrent use.
type Engine struct {
	limits   Limits
	claims   claims.Store
	demand   *demand.Board
	stopping <-chan struct{}

	mu       sync.Mutex
	pool     *pool.Pool
	replicas []*replica
	// disturbedAt is when a feed last began or ended.
	disturbedAt time.Time
	// collidedAt is when another allocator last held a lock that this one wanted.
	collidedAt time.Time
	// feedsChanged is closed and replaced when a feed has become complete, or has been lost.
	feedsChanged chan struct{}
	parked       map[string][]*waiter // by namespace, oldest request first
	waiters      int
	keys         map[string]chan struct{} // the keys being served, each closed when its request ends
}

// New returns an engine that knows no server until it follows a replica of health. Once stopping is closed, requests
// no longer wait for a server to become free.
func New(store claims.Store, board *demand.Board, limits Limits, stopping <-chan struct{}) *Engine {
	return &Engine{
		limits: limits, claims: store, demand: board, stopping: stopping, pool: pool.New(),
		feedsChanged: make(chan struct{}), parked: map[string][]*waiter{}, keys: map[string]chan struct{}{},
	}
}

// Run frees unused indexes, and the metrics of Fleets that have no server left, until the context ends.
func (e *Engine) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(sweepInterval):
			e.sweep()
		}
	}
}

func (e *Engine) sweep() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pool.Sweep()
	if e.leader() != nil {
		metrics.KeepFleets(e.pool.LabelValues(names.FleetLabel))
	}
}

// search is the progress of one request.
type search struct {
	request.Request
	id, digest string
	query      *pool.Query
	arrived    time.Time
	asked      int
	// verdict is Limits.Verdict, or the request's own patience if that is less.
	verdict time.Duration
	// calm says that its server was chosen while no other request was likely to want the same.
	calm bool

	// The rest is for a request with a key.

	// pin is the key's pin, as far as this request knows, and void says that its server was not given.
	pin  string
	void bool
	// recalled says that the pool's receipt has been followed.
	recalled bool
	// confirmed is the allocation's number on the pinned server, if the pin records that it was made.
	confirmed uint64
}

func (s *search) keyed() bool { return s.digest != "" }

// Allocate returns the server as the allocation left it, once that is stored.
func (e *Engine) Allocate(ctx context.Context, r request.Request) (*healthv1.Server, error) {
	s := &search{Request: r, arrived: time.Now(), verdict: e.limits.Verdict}
	if r.Patience > 0 {
		s.verdict = min(s.verdict, r.Patience)
	}
	s.id, s.digest = r.Identity()
	s.query = r.Query(s.id, s.digest)
	if r.DryRun {
		return e.preview(ctx, s)
	}
	if s.keyed() {
		release, err := e.holdKey(ctx, s)
		if err != nil {
			return nil, err
		}
		defer release()
	}

	for {
		ticket, err := e.reserve(ctx, s)
		if err != nil {
			if failure.ReasonOf(err).IsNoCapacity() {
				e.demand.Missed(r.Demand())
			}
			return nil, err
		}
		server, err := e.ask(ctx, s, ticket)
		if server != nil {
			metrics.Attempts.Observe(float64(s.asked))
		}
		if server != nil || err != nil {
			return server, err
		}
		metrics.Retries.WithLabelValues("refused").Inc()
		if time.Since(s.arrived) > r.Wait()+e.limits.Verdict+e.limits.Answer {
			return nil, failure.New(failure.Contention, "%d servers in a row refused the allocation", s.asked)
		}
	}
}

// reserve returns a ticket for the server to ask next: the one that the key stands for, or the best that can be claimed.
func (e *Engine) reserve(ctx context.Context, s *search) (*pool.Ticket, error) {
	// The key may already stand for a server, so its pin is looked at before any waiting.
	for mayWait := !s.keyed(); ; mayWait = true {
		ticket, miss := e.take(ctx, s, mayWait)
		switch {
		case ticket == nil && (!s.keyed() || ctx.Err() != nil):
			return nil, miss
		case ticket != nil && (ticket.Allocation.RepeatSince != nil || !s.keyed() && len(ticket.Claimable) == 0):
			return ticket, nil
		case ticket != nil && s.calm:
			e.claimAside(ctx, s, ticket)
			return ticket, nil
		}

		claim := s.claimFor(ticket)
		outcome := e.claims.Claim(ctx, claim)
		if outcome.Pin != "" {
			return e.followPin(s, ticket, outcome.Pin)
		}
		s.pin, s.void = "", false
		if s.keyed() && outcome.Won >= 0 {
			s.pin, s.void = claim.Pins[outcome.Won], true
		}
		switch {
		case ticket == nil && miss != errWouldWait: //nolint:errorlint // It is never wrapped.
			return nil, miss
		case ticket == nil:
			continue
		case outcome.Won != 0:
			e.change(func() {
				e.collidedAt = time.Now()
				e.pool.Redirect(ticket, outcome.Won, e.collidedAt)
			})
		}
		if outcome.Won >= 0 {
			return ticket, nil
		}
		metrics.Retries.WithLabelValues("claimed").Inc()
	}
}

// claimAside locks a ticket's server while health is already being asked for it. If the lock turns out to be another's,
// health refuses one of the two, and later requests wait for their claims.
func (e *Engine) claimAside(ctx context.Context, s *search, ticket *pool.Ticket) {
	claim := s.claimFor(ticket)
	go func() {
		if e.claims.Claim(ctx, claim).Won != 0 {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.collidedAt = time.Now()
		}
	}()
}

func (e *Engine) preview(ctx context.Context, s *search) (*healthv1.Server, error) {
	if err := e.awaitLeader(ctx, s.verdict); err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	result, miss := e.pool.Preview(s.query, time.Now())
	switch {
	case result.Server == nil:
		return nil, noCapacity(s, miss)
	case result.Refusal != nil:
		return nil, refusalError(result.Refusal)
	}
	return result.Server, nil
}

// change edits the pool, and gives waiting requests the first chance at whatever that frees.
func (e *Engine) change(edit func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	feeds, replicas := e.feedsChanged, len(e.replicas)
	edit()
	feedsChanged := feeds != e.feedsChanged || replicas != len(e.replicas)
	for namespace := range e.parked {
		if feedsChanged || e.pool.ChangedIn(namespace) {
			e.dispatch(namespace, feedsChanged)
		}
	}
	e.pool.ClearChanges()
}
