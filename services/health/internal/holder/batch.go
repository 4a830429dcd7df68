package holder

import (
	"context"
	"time"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// maxBatchAllocations is half the receipts, so that those of a write whose reply was lost survive the next write.
const maxBatchAllocations = lifecycle.MaxReceipts / 2

// request is an input waiting its turn. It comes from a caller, who waits on reply, or from a session.
type request struct {
	// input is nil for the mark that ends a session's backlog.
	input lifecycle.Input

	ctx   context.Context
	reply chan lifecycle.Result
	// seenVersion is the version on which the caller decided, or 0.
	seenVersion uint64

	session *attachment
	// bytes is the size of a session's call. Callers who wait are bounded by their own services.
	bytes int
	// told says that the session has been sent an acceptance.
	told bool

	// confirmed says that the server has been read afresh since the request arrived.
	confirmed bool
	result    lifecycle.Result
}

func (r *request) isAbandoned() bool { return r.ctx != nil && r.ctx.Err() != nil }

// batch is the requests that will share one write. It decides, and does no I/O.
type batch struct {
	base, draft *healthv1.Server
	game        *lifecycle.Container
	members     []*request
	bytes       int
	opened      time.Time

	// changed and urgent say that there is something to store, and that it must be stored now.
	changed, urgent bool
	// drifted says that the draft has small news of the Pod, which is stored if anything else is.
	drifted bool

	movedState  bool
	allocations int
	// labels and annotations are the keys that allocations have set.
	labels, annotations map[string]string
}

// newBatch starts from what is true of the server now, so that nobody is given one that is known to be dead.
func newBatch(base *healthv1.Server, observe lifecycle.Observe, now time.Time) *batch {
	b := &batch{base: base, draft: base, opened: now, labels: map[string]string{}, annotations: map[string]string{}}
	if observe.Pod != nil {
		b.game = &observe.Pod.Game
	}
	// Timers run when the leader asks, which puts them behind the calls that are already waiting.
	observe.HoldTimers = true
	result := lifecycle.Step(base, observe, now)
	b.advance(result.Server)
	b.changed, b.urgent, b.drifted = result.Urgent, result.Urgent, result.Changed
	return b
}

// add judges a request after those before it. It returns false if the request must wait for the next write, because
// sharing this one would hide a state or a match from the game, or because this one is full.
func (b *batch) add(r *request, now time.Time) bool {
	result := lifecycle.Result{Server: b.draft}
	switch input := r.input.(type) {
	case nil:
	case lifecycle.SDKCall:
		input.Game = b.game
		result = lifecycle.Step(b.draft, input, now)
	case lifecycle.Observe:
		result = lifecycle.Step(b.draft, input, now)
		result.Changed = result.Changed || b.drifted
	default:
		result = lifecycle.Step(b.draft, input, now)
	}

	allocate, isAllocation := r.input.(lifecycle.Allocate)
	if b.movedState && result.Server.State != b.draft.State ||
		!keeps(result.Server.Labels, b.labels) || !keeps(result.Server.Annotations, b.annotations) ||
		isAllocation && b.allocations == maxBatchAllocations || len(b.members) == maxQueue || b.bytes > maxQueueBytes {
		b.urgent = true
		return false
	}
	if isAllocation && result.Changed {
		b.allocations++
		note(b.labels, allocate.Allocation.Labels)
		note(b.annotations, allocate.Allocation.Annotations)
	}

	r.result = result
	b.members, b.bytes = append(b.members, r), b.bytes+r.bytes
	b.advance(result.Server)
	b.changed = b.changed || result.Changed
	b.urgent = b.urgent || result.Urgent || r.reply != nil
	return true
}

func (b *batch) advance(next *healthv1.Server) {
	// Nobody waits on the states before Ready.
	b.movedState = b.movedState || next.State != b.draft.State && !names.IsStarting(next.State)
	b.draft = next
}

func keeps(have, set map[string]string) bool {
	for key, value := range set {
		if have[key] != value {
			return false
		}
	}
	return true
}

func note(set, additions map[string]string) {
	for key, value := range additions {
		if key != names.LastAllocatedAnnotation {
			set[key] = value
		}
	}
}

// needsConfirming reports whether, with nothing to write, an answer would rest on a copy that may be stale. A write
// needs no such check: its guard is one.
func (b *batch) needsConfirming() bool {
	for _, r := range b.members {
		if r.confirmed {
			continue
		}
		switch input := r.input.(type) {
		case nil, lifecycle.Observe:
		case lifecycle.SDKCall:
			if !r.result.Repeated {
				return true
			}
		case lifecycle.Allocate:
			// A copy as new as the allocator's is good enough to send it elsewhere, unless it may have been here before.
			if r.seenVersion > b.base.Version || input.Allocation.RepeatSince != nil || r.result.Repeated {
				return true
			}
		default:
			return true
		}
	}
	return false
}

// unwritten is the base, with only the ledger's record of SDK calls moved on. That record is kept in memory until
// something else is worth a write.
func (b *batch) unwritten() *healthv1.Server {
	server, calls := lifecycle.Copy(b.base), b.draft.Ledger
	server.Ledger.Epoch, server.Ledger.Sequence, server.Ledger.Refused = calls.Epoch, calls.Sequence, calls.Refused
	return server
}
