package holder

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/stored"
	"stadion.dev/stadion/services/health/internal/store"
)

const (
	// A game's labels, counters and lists wait this long for company, and this long after the last write.
	gatherTime = 25 * time.Millisecond
	writePace  = 250 * time.Millisecond
	// Calls that change nothing are confirmed by a read, which a game gets this many of at once, then one per writePace.
	readBurst = 8

	firstRetry, lastRetry = 20 * time.Millisecond, 2 * time.Second
	// quarantine is how long a server that cannot be written is kept from allocators.
	quarantine = 10 * time.Second
)

// writer empties one server's queue, and then ends.
type writer struct {
	*Held
	wake <-chan struct{}

	batch *batch
	// batchObject is the GameServer that the batch's base was read from.
	batchObject *agonesv1.GameServer
	// stale says that the server must be read before anything more is judged.
	stale bool
	// alone is how many requests must each have a write to themselves, to find the one that the API server refuses.
	alone    int
	failures int
}

func (w *writer) run() {
	server := w.Snapshot().Server
	for w.hasWork() {
		var wait time.Duration
		var err error
		w.registry.slots.Do(server.Namespace, func() { wait, err = w.turn() })

		wake := w.wake
		if err != nil {
			slog.Warn("A change could not be stored, and will be tried again", "namespace", server.Namespace, "server", server.Name, "error", err)
			wait, wake = w.retryDelay(), nil
		}
		if wait > 0 {
			select {
			case <-time.After(wait):
			case <-wake:
			}
		}
	}
}

func (w *writer) retryDelay() time.Duration {
	delay := min(firstRetry<<min(w.failures, 10), lastRetry)
	w.failures++
	return delay/2 + rand.N(delay/2)
}

func (w *writer) hasWork() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.queue.dropAbandoned(); w.batch == nil && w.queue.isEmpty() {
		w.queue, w.Held.wake = queue{}, nil
		return false
	}
	return true
}

// turn judges what has arrived, and makes the call to the API server that is due. It returns how long until one is.
func (w *writer) turn() (time.Duration, error) {
	if w.stale {
		if err := w.refresh(); err != nil {
			return 0, err
		}
	}
	now := time.Now()
	b := w.gather(now)
	if b == nil {
		return 0, nil
	}
	w.tellAccepted(b.members)

	switch {
	case b.changed:
		due := later(b.opened.Add(gatherTime), w.lastWrite.Add(writePace))
		if !b.urgent && w.alone == 0 && now.Before(due) && !w.registry.stopping.Load() {
			return due.Sub(now), nil
		}
		return 0, w.write(b)
	case b.needsConfirming():
		if !b.urgent && !w.mayRead(now) {
			return writePace, nil
		}
		w.abandonBatch()
	default:
		w.settle(b, nil)
	}
	return 0, nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (w *writer) mayRead(now time.Time) bool {
	if w.reads == nil {
		w.reads = rate.NewLimiter(rate.Every(writePace), readBurst)
	}
	return w.reads.AllowN(now, 1)
}

// gather moves requests from the queue into the batch. It returns nil if it has dealt with them itself.
func (w *writer) gather(now time.Time) *batch {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.batch != nil && (w.gone || w.batch.base != w.server) {
		w.requeue()
	}
	switch w.queue.dropAbandoned(); {
	case w.gone:
		w.turnAway(nil, healthv1.Refusal_REASON_GONE, ErrGone.Error())
		w.queue = queue{}
		return nil
	case w.object.DecodeError != "":
		w.turnAway(w.server, healthv1.Refusal_REASON_MISMATCH, "the stored server cannot be read: "+w.object.DecodeError)
		w.queue = queue{}
		if w.session != nil {
			w.session.Close(errUnreadable)
		}
		return nil
	case w.batch == nil && w.queue.isEmpty():
		return nil
	case w.batch == nil:
		w.batch, w.batchObject = newBatch(w.server, w.registry.world.Observe(w.object), now), w.object
	}
	w.queue.takeWhile(func(r *request) bool { return (w.alone == 0 || len(w.batch.members) == 0) && w.batch.add(r, now) })
	return w.batch
}

// requeue puts the batch's requests back, to be judged again. The lock must be held.
func (w *writer) requeue() {
	w.queue.putBack(w.batch.members)
	w.batch = nil
}

// abandonBatch has its requests judged again on a fresh copy of the server.
func (w *writer) abandonBatch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requeue()
	w.stale, w.traceparent = true, ""
}

// turnAway refuses the queued requests that have a caller. The lock must be held.
func (w *writer) turnAway(server *healthv1.Server, reason healthv1.Refusal_Reason, message string) {
	w.queue.drop(func(r *request) bool {
		if r.reply != nil {
			r.reply <- lifecycle.Result{Server: server, Refusal: &healthv1.Refusal{Reason: reason, Message: message}}
		}
		return r.reply != nil
	})
}

func (w *writer) refresh() error {
	w.mu.Lock()
	object, waiting := w.object, slices.Clone(w.queue.requests)
	w.mu.Unlock()

	fresh, err := w.registry.store.Get(context.Background(), object)
	if err != nil {
		return err
	}
	if fresh == nil {
		w.markGone()
	} else {
		w.adopt(fresh)
	}
	for _, r := range waiting {
		r.confirmed = true
	}
	w.stale = false
	return nil
}

func (w *writer) write(b *batch) error {
	object := stored.Write(w.batchObject, b.draft)
	if b.base.Address == "" && b.draft.Address != "" {
		object.Spec.Ports = w.registry.world.Ports(object)
	}
	var callers []context.Context
	for _, r := range b.members {
		if r.ctx != nil && r.result.Changed {
			callers = append(callers, r.ctx)
		}
	}
	write := w.registry.observer.StartWrite(b.base, b.draft, len(b.members), callers)
	w.mu.Lock()
	w.traceparent = write.Traceparent()
	w.mu.Unlock()
	// A write that has started is seen through, whatever becomes of its callers.
	err := w.registry.store.Update(context.Background(), object)
	write.End(err)

	switch {
	case err == nil:
		w.lastWrite = time.Now()
		w.settle(b, object)
		return nil
	case store.IsRefusal(err):
		return w.findCulprit(b, err)
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		w.abandonBatch()
		return nil
	default:
		// The write may have been stored. The ledger will tell, if it still reaches back this far.
		for _, r := range b.members {
			if allocate, ok := r.input.(lifecycle.Allocate); ok && allocate.Allocation.RepeatSince == nil {
				allocate.Allocation.RepeatSince = new(b.base.Ledger.GetAllocations())
			}
		}
		w.abandonBatch()
		return err
	}
}

// findCulprit deals with a write that the API server will not take, such as one that an admission policy denies, so
// that it harms only the request or the server that is at fault.
func (w *writer) findCulprit(b *batch, refusal error) error {
	if len(b.members) > 1 {
		w.alone = len(b.members)
		w.abandonBatch()
		return nil
	}
	message := "Kubernetes refused the change: " + refusal.Error()
	trial := refusal
	if len(b.members) == 1 {
		trial = w.registry.store.TryUpdate(context.Background(), w.batchObject)
	}
	if trial == nil {
		r := b.members[0]
		r.result = lifecycle.Result{Refusal: &healthv1.Refusal{Reason: healthv1.Refusal_REASON_INVALID, Message: message}}
		b.draft = b.base
		if call, ok := r.input.(lifecycle.SDKCall); ok {
			b.draft = lifecycle.RecordRefusal(b.base, call.Call)
		}
		w.settle(b, nil)
		return nil
	}

	if w.abandonBatch(); !store.IsRefusal(trial) {
		return trial
	}
	w.mu.Lock()
	w.turnAway(w.server, healthv1.Refusal_REASON_MISMATCH, message)
	w.unwritableUntil = time.Now().Add(quarantine)
	w.mu.Unlock()
	w.registry.listener.Touched(w.Held)
	time.AfterFunc(quarantine, func() { w.registry.listener.Touched(w.Held) })
	return refusal
}

// settle gives each member its answer. written is nil if there was nothing to write. The sidecar is told first, so
// that a game hears of a match no later than its matchmaker does.
func (w *writer) settle(b *batch, written *agonesv1.GameServer) {
	w.batch, w.failures, w.alone = nil, 0, max(0, w.alone-1)
	var after *healthv1.Server
	if written != nil {
		after = atVersion(b.draft, written)
	} else {
		after = b.unwritten()
	}

	message := &healthv1.ConnectResponse{}
	w.mu.Lock()
	before := w.server
	// The watch may have brought this version, or a later one, before the reply did.
	isNews := after.Version > before.Version
	if isNews {
		w.object, message.Server, message.Traceparent = written, forSidecar(after), w.traceparent
	}
	w.traceparent = ""
	if isNews || before == b.base {
		w.server = after
	}
	caughtUp := w.session != nil && w.session.tellSettled(message, b.members)
	w.mu.Unlock()

	for _, r := range b.members {
		if r.reply == nil {
			continue
		}
		if r.result.Changed && written != nil {
			r.result.Server = atVersion(r.result.Server, written)
		} else {
			r.result.Server = after
		}
		r.reply <- r.result
	}
	if isNews {
		w.registry.listener.Stored(w.Held, before, after)
	} else if caughtUp {
		w.registry.listener.Touched(w.Held)
	}
}

func atVersion(s *healthv1.Server, object *agonesv1.GameServer) *healthv1.Server {
	s = lifecycle.Copy(s)
	s.Version, s.Generation = stored.Version(object), object.Generation
	return s
}
