package pool

import (
	"slices"
	"time"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

const (
	// contestTime is how long a server is the last choice after somebody else claimed it, unless news comes sooner.
	contestTime = 3 * time.Second
	// With more pending allocations than this, the forecast is worked out once per write and not once per reply.
	maxEagerPending = 16
)

// Ticket is an allocation on its way to a server. It must be ended by Settle, Release or Abandon.
type Ticket struct {
	Target
	// Allocation is what to send.
	Allocation *healthv1.Allocation
	// Claimable lists the server and its runners-up if the allocation takes a whole server, so that allocators must
	// agree who asks for which. It is empty where they should all go to the same one.
	Claimable []Target

	query           *Query
	entry           *entry
	claimable       []*entry
	presumedApplied bool
}

// Take chooses a server, and lists at most claimable servers to lock: that one, and others in its place. Until the
// ticket is ended, the pool behaves as if the allocation had succeeded.
func (p *Pool) Take(q *Query, claimable int, now time.Time) (*Ticket, Miss) {
	c, miss := p.choose(q, now)
	e := c.entry
	if e == nil {
		return nil, miss
	}
	// A server that only the forecast makes Allocated may be reached by this request first.
	t := &Ticket{Allocation: q.upTo(max(c.selector, q.firstMatch(e.stored))), query: q}
	wasReady := e.indexed.server.State == names.Ready
	p.attach(t, e, now)

	// If the same request would prefer this server afterwards too, racing requests belong on it together.
	next := q.firstMatch(e.indexed.server)
	shared := !wasReady || next >= 0 && next < c.selector
	if claimable > 0 && !shared && !c.contested {
		t.claimable = slices.Insert(c.view.some(e.indexed.draining, claimable-1, func(other *entry) bool {
			return other != e && !other.isContested(now) && q.mayAsk(other)
		}), 0, e)
		t.Claimable = make([]Target, len(t.claimable))
		for i, other := range t.claimable {
			t.Claimable[i] = targetOf(other.stored)
		}
	}
	return t, Miss{}
}

// Repeat is a ticket for a server to which the query's allocation may already have been applied.
func (p *Pool) Repeat(q *Query, target Target) *Ticket {
	t := &Ticket{Target: target, Allocation: q.upTo(len(q.selectors) - 1), query: q, entry: p.entries[target.UID]}
	t.Allocation.RepeatSince = &target.Allocations
	return t
}

// Redirect moves a ticket to the one of its Claimable that was won. All before it, or all if won is negative, belong
// to others; in that case the ticket has ended.
func (p *Pool) Redirect(t *Ticket, won int, now time.Time) {
	for i, e := range t.claimable {
		if i == won {
			break
		}
		if e.stored.Version == t.Claimable[i].Version {
			e.contestedUntil = now.Add(contestTime)
		}
	}
	p.Release(t)
	if won >= 0 {
		p.attach(t, t.claimable[won], now)
		t.Target = t.Claimable[won]
	}
}

// Settle ends a ticket with health's answer.
func (p *Pool) Settle(t *Ticket, response *healthv1.AllocateResponse) {
	e, server := t.entry, response.Server
	if e == nil {
		return
	}
	if response.Refusal.GetReason() == healthv1.Refusal_REASON_GONE {
		e.gone = true
	}
	if p.holds(e) && server.GetUid() == e.stored.Uid && (server.Version > e.stored.Version ||
		server.Version == e.stored.Version && allocations(server) > allocations(e.stored)) {
		// This ticket is certainly among the new allocations, so it goes first.
		if i := slices.Index(e.pending, t); i > 0 && response.Refusal == nil {
			copy(e.pending[1:], e.pending[:i])
			e.pending[0] = t
		}
		p.store(e, server)
		e.revision++
	}
	// Health may refuse for a reason that the feed has yet to show. A refusal older than the feed says nothing.
	if response.Refusal != nil && (server == nil || server.Version >= e.stored.Version) {
		if t.query.refused == nil {
			t.query.refused = map[*entry]uint64{}
		}
		t.query.refused[e] = e.revision
	}
	p.Release(t)
}

// Abandon ends a ticket whose outcome is unknown.
func (p *Pool) Abandon(t *Ticket, now time.Time) {
	if e := t.entry; e != nil && e.stored.Version == t.Version {
		e.contestedUntil = now.Add(contestTime)
	}
	p.Release(t)
}

// Release ends a ticket that was never sent.
func (p *Pool) Release(t *Ticket) {
	e := t.entry
	if t.entry = nil; e == nil || !p.holds(e) {
		return
	}
	e.pending = slices.DeleteFunc(e.pending, func(other *Ticket) bool { return other == t })
	if len(e.pending) == 0 {
		e.pending = nil
		delete(p.inFlight, e)
	}
	if len(e.pending) <= maxEagerPending || e.gone {
		p.refresh(e)
	}
}

func (p *Pool) attach(t *Ticket, e *entry, now time.Time) {
	t.Target, t.entry, t.presumedApplied = targetOf(e.stored), e, false
	if !p.holds(e) {
		return
	}
	e.pending = append(e.pending, t)
	p.inFlight[e] = struct{}{}
	next := e.indexed
	next.server = forecast(next.server, t.Allocation)
	promised := allocations(e.stored)
	if len(e.promises) > 0 {
		promised = e.promises[len(e.promises)-1].allocations
	}
	if expected := allocations(next.server); expected > promised {
		e.promises = append(e.promises, promise{expected, now})
	}
	p.reindex(e, next)
}

// holds reports whether the entry has not been withdrawn since it was chosen.
func (p *Pool) holds(e *entry) bool { return p.entries[e.stored.Uid] == e }
