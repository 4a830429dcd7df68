// Package holder keeps each server's queue of changes, and turns it into guarded writes. Nothing else in Stadion
// updates a GameServer.
//
// Changes that arrive while a write is in flight are judged in order, and stored together in the next. Any replica may
// write any server: the resourceVersion guard keeps that correct, and sending changes to the replica that has the
// server's session keeps it fast.
package holder

import (
	"context"
	"sync"
	"time"
	"unique"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/follow"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/stored"
)

// Held is one server.
type Held struct {
	registry *Registry
	// template keeps alive the copy that store.Normalize shares out.
	template unique.Handle[string]
	// set is where the registry has filed it. Only the watch touches it.
	set types.UID

	mu      sync.Mutex
	object  *agonesv1.GameServer
	server  *healthv1.Server
	gone    bool
	session *attachment
	// unwritableUntil is set when the API server refuses even an unchanged copy.
	unwritableUntil time.Time

	// traceparent is that of the write in flight. It goes to the sidecar with that version, which the watch may
	// bring before the reply does.
	traceparent string

	queue queue
	// wake is set while a writer runs.
	wake follow.Signal

	// These belong to whichever writer is running.
	lastWrite time.Time
	reads     *rate.Limiter
}

// Snapshot is a server at one moment. What it points to never changes.
type Snapshot struct {
	Object *agonesv1.GameServer
	Server *healthv1.Server
	Gone   bool
	// Session says that its sidecar is connected here, and CaughtUp that the sidecar's backlog is settled.
	Session, CaughtUp bool
	// Unwritable says that no change to it can be stored at present.
	Unwritable bool
}

// Snapshot returns the latest that is known to be stored.
func (h *Held) Snapshot() Snapshot {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Snapshot{
		Object: h.object, Server: h.server, Gone: h.gone,
		Session: h.session != nil, CaughtUp: h.session != nil && h.session.caughtUp,
		Unwritable: h.object.DecodeError != "" || time.Now().Before(h.unwritableUntil),
	}
}

// Do applies an input, and returns once the outcome is stored. No write starts for it after ctx has ended; an error
// means that the outcome is unknown. seenVersion is the version on which the caller decided, if it knows one.
func (h *Held) Do(ctx context.Context, input lifecycle.Input, seenVersion uint64) (lifecycle.Result, error) {
	r := &request{input: input, ctx: ctx, reply: make(chan lifecycle.Result, 1), seenVersion: seenVersion}
	if err := h.enqueue(r); err != nil {
		return lifecycle.Result{}, err
	}
	select {
	case result := <-r.reply:
		return result, nil
	case <-ctx.Done():
		return lifecycle.Result{}, ctx.Err()
	}
}

func (h *Held) enqueue(requests ...*request) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.queue.push(requests); err != nil {
		return err
	}
	if h.wake == nil {
		h.wake = follow.NewSignal()
		go (&writer{Held: h, wake: h.wake}).run()
		return nil
	}
	h.wake.Raise()
	return nil
}

// adopt takes in a version that the watch or a read has brought.
func (h *Held) adopt(object *agonesv1.GameServer) {
	h.mu.Lock()
	if version := stored.Version(object); version <= h.server.Version {
		if version == h.server.Version {
			h.object = object // The cache's copy, so that only one is kept.
		}
		h.mu.Unlock()
		return
	}
	before, after := h.server, stored.Read(object)
	h.object, h.server = object, after
	if h.session != nil {
		h.session.Send(&healthv1.ConnectResponse{Server: forSidecar(after), Traceparent: h.traceparent})
	}
	h.traceparent = ""
	h.mu.Unlock()
	h.registry.listener.Stored(h, before, after)
}

// markGone ends the session, and leaves the writer to refuse whatever is queued.
func (h *Held) markGone() {
	h.mu.Lock()
	wasGone := h.gone
	h.gone = true
	if h.session != nil {
		h.session.Close(ErrGone)
	}
	h.mu.Unlock()
	if !wasGone {
		h.registry.listener.Gone(h)
	}
}
