package engine

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/services/allocator/internal/metrics"
	"stadion.dev/stadion/services/allocator/internal/pool"
)

// replica is one replica of health, and the state of its feed.
type replica struct {
	address         string
	client          healthv1.CandidateServiceClient
	synced, leading bool
	// missingSince is when it was found, or when its feed was last lost.
	missingSince time.Time
}

// Follow takes in a replica's feed, and sends allocations to it, until the context ends.
func (e *Engine) Follow(ctx context.Context, address string, client healthv1.CandidateServiceClient) {
	r := &replica{address: address, client: client, missingSince: time.Now()}
	e.change(func() { e.replicas = append(e.replicas, r) })
	defer e.change(func() {
		e.replicas = slices.DeleteFunc(e.replicas, func(other *replica) bool { return other == r })
	})
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		err := e.watch(ctx, r)
		wasSynced := r.synced
		e.change(func() { e.lose(r) })
		if ctx.Err() != nil {
			return
		}
		if wasSynced {
			pause = firstPause
			slog.WarnContext(ctx, "Lost the feed of a replica of health", "address", address, "error", err)
		} else {
			slog.DebugContext(ctx, "Cannot follow a replica of health", "address", address, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (e *Engine) watch(ctx context.Context, r *replica) error {
	stream, err := r.client.Watch(ctx, &healthv1.WatchRequest{}, grpc.WaitForReady(true))
	for err == nil {
		var batch *healthv1.WatchResponse
		if batch, err = stream.Recv(); err == nil {
			e.change(func() { e.apply(r, batch) })
		}
	}
	return err
}

func (e *Engine) apply(r *replica, batch *healthv1.WatchResponse) {
	for _, candidate := range batch.Candidates {
		e.pool.Report(r.address, candidate)
	}
	for _, uid := range batch.Withdrawn {
		e.pool.Withdraw(r.address, uid)
	}
	metrics.Servers.Set(float64(e.pool.Len()))
	if synced := r.synced || batch.Synced; synced != r.synced || batch.Leading != r.leading {
		r.synced, r.leading = synced, batch.Leading
		e.announceFeeds()
	}
}

func (e *Engine) lose(r *replica) {
	e.pool.Forget(r.address)
	metrics.Servers.Set(float64(e.pool.Len()))
	if r.synced {
		r.synced, r.leading, r.missingSince = false, false, time.Now()
		e.announceFeeds()
	}
}

func (e *Engine) announceFeeds() {
	e.disturbedAt = time.Now()
	close(e.feedsChanged)
	e.feedsChanged = make(chan struct{})
	if e.leader() != nil {
		metrics.Synced.Set(1)
	} else {
		metrics.Synced.Set(0)
	}
}

func (e *Engine) leader() *replica {
	for _, r := range e.replicas {
		if r.synced && r.leading {
			return r
		}
	}
	return nil
}

// isBlind reports whether a miss may be only the pool's ignorance.
func (e *Engine) isBlind(miss pool.Miss, now time.Time) bool {
	if e.leader() == nil || miss.Awaiting > 0 && now.Sub(e.disturbedAt) < e.limits.Grace {
		return true
	}
	return slices.ContainsFunc(e.replicas, func(r *replica) bool { return !r.synced && now.Sub(r.missingSince) < e.limits.Grace })
}

// Synced reports whether the pool holds every server.
func (e *Engine) Synced() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.leader() != nil
}

func (e *Engine) awaitLeader(ctx context.Context, limit time.Duration) error {
	var timeout <-chan time.Time
	for {
		e.mu.Lock()
		leader, changed := e.leader(), e.feedsChanged
		e.mu.Unlock()
		if leader != nil {
			return nil
		}
		if timeout == nil {
			timeout = time.After(limit)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		case <-timeout:
			return errNotSynced()
		}
	}
}

// route returns the replica to ask about a server: its holder, else the leader. After a failure it goes round them all.
func (e *Engine) route(uid string, attempt int) healthv1.CandidateServiceClient {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.replicas) == 0 {
		return nil
	}
	holder := e.pool.Holder(uid)
	first := slices.IndexFunc(e.replicas, func(r *replica) bool { return r.address == holder })
	if first < 0 {
		first = max(0, slices.Index(e.replicas, e.leader()))
	}
	for i := range e.replicas {
		// A call to a replica that is down could block for as long as connecting takes.
		if r := e.replicas[(first+attempt+i)%len(e.replicas)]; r.synced || r.address == holder {
			return r.client
		}
	}
	return nil
}
