package session

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

const (
	maxCalls = 1024
	maxBytes = 1 << 20
	// stateRoom is kept for state calls beyond maxCalls, so that a chatty game can still shut down.
	stateRoom = 64
	// window is how many calls are sent ahead of their settlement. Later ones wait here, where they can be merged, so
	// that a holder which cannot write does not fill the queue.
	window = 256
)

// entry is a call that is not settled. It is numbered when first sent, and from then on never changed.
type entry struct {
	call *healthv1.Call
	size int
	// awaited is set while the caller has no answer yet.
	awaited  bool
	accepted bool
	settled  bool
	refusal  *healthv1.Refusal
}

func (e *entry) wasSent() bool { return e.call.GetSequence() != 0 }
func (e *entry) isFinal() bool { return e.settled || e.refusal != nil }

// result is our own copy's result, overruled by the holder's refusal if there is one.
func (e *entry) result(own lifecycle.Result) lifecycle.Result {
	if e.refusal != nil {
		return lifecycle.Result{Server: own.Server, Refusal: e.refusal}
	}
	return own
}

// queue is the last stored server and the calls that it may not show yet. It does no I/O.
type queue struct {
	stored *healthv1.Server
	// entries are in the order of the game's calls, so those that were sent come first.
	entries []*entry
	bytes   int
	// replayed is stored with the entries applied, or nil if that has to be worked out again.
	replayed *healthv1.Server

	epoch, sequence uint64
}

func (q *queue) hasServer() bool { return q.stored != nil }

func (q *queue) hasUnsent() bool { return len(q.entries) > 0 && !q.entries[len(q.entries)-1].wasSent() }

// current is our own copy. Until the first server arrives it is a blank one, which is enough to check metadata.
func (q *queue) current() *healthv1.Server {
	if q.replayed != nil {
		return q.replayed
	}
	server := q.stored
	if server == nil {
		server = &healthv1.Server{State: names.Scheduled}
	}
	for _, entry := range q.entries {
		// The ledger makes Step skip a call that the stored server already shows.
		if result := step(server, entry.call); result.Refusal == nil {
			server = result.Server
		}
	}
	q.replayed = server
	return server
}

func step(server *healthv1.Server, call *healthv1.Call) lifecycle.Result {
	return lifecycle.Step(server, lifecycle.SDKCall{Call: call}, call.GetMadeAt().AsTime())
}

// try judges a call by our own copy, and changes nothing.
func (q *queue) try(call *healthv1.Call) lifecycle.Result { return step(q.current(), call) }

func (q *queue) hasRoom(call *healthv1.Call) bool {
	if changesState(call.GetChange()) {
		return len(q.entries) < maxCalls+stateRoom
	}
	return len(q.entries) < maxCalls && q.bytes+proto.Size(call) <= maxBytes
}

// add queues a call that try has just judged. It returns nil if there is no room.
func (q *queue) add(call *healthv1.Call, tried lifecycle.Result) *entry {
	if repeated := q.repeatedBy(call); repeated != nil {
		return repeated
	}
	merged := false
	if earlier := q.mergeable(call); earlier != nil && tried.Refusal == nil {
		change := merge(earlier.call.GetChange(), call.GetChange())
		if merged = change != nil && q.bytes-earlier.size+proto.Size(change) <= maxBytes; merged {
			q.remove(earlier)
			call.Change = change
		}
	}
	if !merged && !q.hasRoom(call) {
		return nil
	}
	if tried.Refusal == nil {
		q.replayed = tried.Server
	}
	if merged && isVoid(call.GetChange()) {
		return &entry{call: call, settled: true}
	}
	added := &entry{call: call, size: proto.Size(call)}
	q.entries = append(q.entries, added)
	q.bytes += added.size
	return added
}

// repeatedBy returns the last entry if the call only says it again, as from a game that calls Ready in a loop.
func (q *queue) repeatedBy(call *healthv1.Call) *entry {
	if len(q.entries) == 0 || deliveryOf(call.GetChange()) != insistent {
		return nil
	}
	last := q.entries[len(q.entries)-1]
	if last.wasSent() || last.call.GetSeenAllocations() != call.GetSeenAllocations() || !proto.Equal(last.call.GetChange(), call.GetChange()) {
		return nil
	}
	return last
}

// mergeable returns the last unsent entry with the call's subject. It looks no further back than a state call,
// because a label that was set before Ready must be there when the server is offered.
func (q *queue) mergeable(call *healthv1.Call) *entry {
	wanted := subjectOf(call.GetChange())
	if wanted == (subject{}) {
		return nil
	}
	for _, earlier := range slices.Backward(q.entries) {
		if earlier.wasSent() || earlier.awaited || changesState(earlier.call.GetChange()) {
			return nil
		}
		if subjectOf(earlier.call.GetChange()) == wanted {
			return earlier
		}
	}
	return nil
}

func (q *queue) remove(unwanted *entry) {
	q.removeIf(func(e *entry) bool { return e == unwanted })
}

func (q *queue) removeIf(isUnwanted func(*entry) bool) {
	q.entries = slices.DeleteFunc(q.entries, func(e *entry) bool {
		if !isUnwanted(e) {
			return false
		}
		q.bytes -= e.size
		q.replayed = nil
		return true
	})
	if len(q.entries) == 0 {
		q.entries = nil
	}
}

// store takes a version from health, and reports whether it is new. A replica that has only just taken over may
// start from an older one than we have.
func (q *queue) store(server *healthv1.Server, now time.Time) bool {
	if q.stored == nil {
		q.epoch = max(uint64(now.UnixMilli()), server.GetLedger().GetEpoch()+1)
	} else if server.GetVersion() <= q.stored.GetVersion() {
		return false
	}
	q.stored, q.replayed = server, nil
	return true
}

// due is how many of the entries should have been sent by now. A state call never waits for the window.
func (q *queue) due() int {
	due := len(q.entries)
	for due > window && !q.entries[due-1].wasSent() && !changesState(q.entries[due-1].call.GetChange()) {
		due--
	}
	return due
}

// after returns those of the first count calls that follow the given one, numbering any that are sent for the first time.
func (q *queue) after(sequence uint64, count int) []*healthv1.Call {
	var calls []*healthv1.Call
	for _, entry := range q.entries[:count] {
		if !entry.wasSent() {
			q.sequence++
			entry.call.Epoch, entry.call.Sequence = q.epoch, q.sequence
		}
		if entry.call.GetSequence() > sequence {
			calls = append(calls, entry.call)
		}
	}
	return calls
}

// settle takes the holder's verdicts, and forgets the calls that are done with. It returns those that were refused
// after the game had been told otherwise.
func (q *queue) settle(verdicts []*healthv1.Verdict, settled uint64) (overruled []*entry) {
	for _, verdict := range verdicts {
		at := slices.IndexFunc(q.entries, func(e *entry) bool { return e.wasSent() && e.call.GetSequence() == verdict.GetSequence() })
		if at < 0 {
			continue
		}
		entry := q.entries[at]
		entry.accepted, entry.refusal = verdict.GetRefusal() == nil, verdict.GetRefusal()
		if entry.refusal != nil && !entry.awaited {
			overruled = append(overruled, entry)
		}
	}
	q.removeIf(func(e *entry) bool {
		e.settled = e.wasSent() && e.call.GetSequence() <= settled
		return e.isFinal()
	})
	return overruled
}
