package pool

import (
	"slices"
	"time"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// maxChanges is how many changed servers are remembered one by one.
const maxChanges = 64

// Miss says why a query found no server.
type Miss struct {
	// Census holds the highest counts of any selector.
	Census
	// Undecided says that a server might still do, depending on how this allocator's pending allocations end.
	Undecided bool
}

type choice struct {
	entry     *entry
	selector  int
	view      *view
	contested bool
}

// choose finds the best server: healthy nodes before draining ones, then the earliest selector, then the view's order.
func (p *Pool) choose(q *Query, now time.Time) (choice, Miss) {
	views := make([]*view, len(q.selectors))
	var miss Miss
	for i := range q.selectors {
		v := p.view(q, &q.selectors[i])
		if views[i] = v; v == nil {
			continue
		}
		if c := q.chooseIn(v, i, false, now); c.entry != nil {
			return c, Miss{}
		}
		if q.selectors[i].rejoins {
			if c := q.chooseIn(v, i, true, now); c.entry != nil {
				return c, Miss{}
			}
		}
		miss.Census = Census{
			max(miss.Matching, v.census.Matching), max(miss.Starting, v.census.Starting),
			max(miss.Withheld, v.census.Withheld), max(miss.Awaiting, v.census.Awaiting),
		}
	}
	for i, v := range views {
		if v == nil {
			continue
		}
		if c := q.chooseIn(v, i, true, now); c.entry != nil {
			return c, Miss{}
		}
	}
	miss.Undecided = p.isUndecided(q)
	return choice{}, miss
}

// isUndecided starts with the last reason, since a waiting request asks again after every change.
func (p *Pool) isUndecided(q *Query) bool {
	if _, pending := p.inFlight[q.awaited]; pending && q.dependsOn(q.awaited) {
		return true
	}
	for e := range p.inFlight {
		if q.dependsOn(e) {
			q.awaited = e
			return true
		}
	}
	return false
}

// chooseIn falls back on a server that another allocator has claimed: asking for it is how to learn whether the
// claim came to anything, and a refusal costs no write.
func (q *Query) chooseIn(v *view, selector int, draining bool, now time.Time) choice {
	if e := v.first(draining, func(e *entry) bool { return !e.isContested(now) && q.mayAsk(e) }); e != nil {
		return choice{e, selector, v, false}
	}
	return choice{v.first(draining, q.mayAsk), selector, v, true}
}

func (q *Query) mayAsk(e *entry) bool {
	return !q.wasRefusedBy(e) && lifecycle.Fits(q.allocation, e.indexed.server)
}

func (e *entry) isContested(now time.Time) bool {
	return e.indexed.server.State == names.Ready && now.Before(e.contestedUntil)
}

// Preview returns the server that Take would choose, as the allocation would leave it, and takes nothing.
func (p *Pool) Preview(q *Query, now time.Time) (lifecycle.Result, Miss) {
	c, miss := p.choose(q, now)
	if c.entry == nil {
		return lifecycle.Result{}, miss
	}
	return lifecycle.Step(c.entry.indexed.server, lifecycle.Allocate{Allocation: q.allocation}, now), Miss{}
}

// MayServe reports whether a change since ClearChanges could have ended a query's miss. It is far cheaper than Take.
func (p *Pool) MayServe(q *Query) bool {
	return len(p.changed) > maxChanges ||
		slices.ContainsFunc(p.changed, func(e *entry) bool { return e.indexed.offered && q.accepts(e.indexed.server) })
}

// ChangedIn reports whether a change since ClearChanges could have ended or decided any miss in a namespace.
func (p *Pool) ChangedIn(namespace string) bool { return p.touched[namespace] }

// ClearChanges starts a new period for MayServe and ChangedIn.
func (p *Pool) ClearChanges() {
	clear(p.touched)
	clear(p.changed)
	p.changed = p.changed[:0]
}

// Target names a server as it was when it was chosen.
type Target struct {
	Name, UID string
	Version   uint64
	// Allocations is the ledger's count before this request's first attempt.
	Allocations uint64
}

func targetOf(server *healthv1.Server) Target {
	return Target{server.Name, server.Uid, server.Version, allocations(server)}
}

// Recall finds the server that holds a receipt for the query's key.
func (p *Pool) Recall(q *Query, now time.Time) (Target, bool) {
	e := p.receipts[q.allocation.Id]
	if e == nil {
		return Target{}, false
	}
	receipt := e.receipt(q.allocation.Id)
	target := targetOf(e.stored)
	target.Allocations = receipt.Number - 1
	return target, now.Sub(receipt.At.AsTime()) <= lifecycle.KeyLifetime+time.Second
}
