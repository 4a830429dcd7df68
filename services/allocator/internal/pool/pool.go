// Package pool indexes the servers that health reports, so that choosing one neither scans nor sorts them.
//
// It does no I/O, reads no clock and takes no lock: its user calls it from one goroutine at a time.
package pool

import (
	"slices"
	"time"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// Pool is one allocator's picture of all servers.
type Pool struct {
	entries  map[string]*entry // by uid
	postings map[term]*posting
	nodes    map[string]*node
	receipts map[string]*entry // by the id of an allocation with a key
	inFlight map[*entry]struct{}
	changed  []*entry
	touched  map[string]bool // the namespaces in which any server has changed
	uses     uint64          // a logical clock, by which unused views are found
	swept    uint64
}

// New returns an empty pool.
func New() *Pool {
	return &Pool{
		entries:  map[string]*entry{},
		postings: map[term]*posting{},
		nodes:    map[string]*node{},
		receipts: map[string]*entry{},
		inFlight: map[*entry]struct{}{},
		touched:  map[string]bool{},
	}
}

// entry is all that is known of one server.
type entry struct {
	stored  *healthv1.Server
	reports []report
	// revision counts the news about the server.
	revision uint64
	// pending are this allocator's allocations that health has not yet answered, oldest first.
	pending []*Ticket
	// promises are the allocations that a forecast has counted on and that are not yet stored, oldest first. One
	// outlives a ticket that fails, since the next request then takes the same place.
	promises []promise
	// indexed is what the views hold.
	indexed standing
	// contestedUntil is set while an allocation that this allocator cannot follow is probably taking the server.
	contestedUntil time.Time
	gone           bool
}

// promise says since when a server's count of allocations has been expected to reach a number.
type promise struct {
	allocations uint64
	since       time.Time
}

// standing is what decides a server's place in the views.
type standing struct {
	// server is the stored server as the pending allocations are expected to leave it. Indexing this forecast is what
	// moves a burst on to the next server, or to the next place on the same one, without waiting for any reply.
	server                      *healthv1.Server
	offered, draining, awaiting bool
}

type report struct {
	replica                              string
	session, offered, draining, awaiting bool
}

// Len is the number of servers known.
func (p *Pool) Len() int { return len(p.entries) }

// IsIdle reports whether no allocation is pending.
func (p *Pool) IsIdle() bool { return len(p.inFlight) == 0 }

// Report takes in what a replica of health says about a server.
func (p *Pool) Report(replica string, candidate *healthv1.Candidate) {
	server := candidate.GetServer()
	if server.GetUid() == "" {
		return
	}
	e := p.entries[server.Uid]
	if e == nil {
		e = &entry{}
		p.entries[server.Uid] = e
	}
	e.dropReport(replica)
	e.reports = append(e.reports, report{replica, candidate.Session, candidate.Offered, candidate.Draining, candidate.AwaitingSession})
	e.revision++
	// A feed shows the end of a write and a reply may show its middle, so the feed wins at the same version.
	if server.Version >= e.stored.GetVersion() {
		p.store(e, server)
	}
	p.refresh(e)
}

// Withdraw drops a replica's report of a server.
func (p *Pool) Withdraw(replica, uid string) {
	e := p.entries[uid]
	if e == nil || !e.dropReport(replica) {
		return
	}
	if len(e.reports) > 0 {
		p.refresh(e)
		return
	}
	p.touched[e.stored.Namespace] = true
	p.reindex(e, standing{})
	p.dropReceipts(e)
	delete(p.entries, uid)
	delete(p.inFlight, e)
}

// Forget drops all of a replica's reports.
func (p *Pool) Forget(replica string) {
	for uid := range p.entries {
		p.Withdraw(replica, uid)
	}
}

// Holder is the replica to which a server's sidecar is connected, or "".
func (p *Pool) Holder(uid string) string {
	if e := p.entries[uid]; e != nil {
		if r := e.decisiveReport(); r.session {
			return r.replica
		}
	}
	return ""
}

func (e *entry) dropReport(replica string) bool {
	before := len(e.reports)
	e.reports = slices.DeleteFunc(e.reports, func(r report) bool { return r.replica == replica })
	return len(e.reports) < before
}

// decisiveReport prefers a report with a session. Of two alike it prefers an offer, since a sidecar that has moved
// leaves a dead session behind for a while.
func (e *entry) decisiveReport() report {
	return slices.MaxFunc(e.reports, func(a, b report) int {
		if a.session != b.session {
			return rankOf(a.session) - rankOf(b.session)
		}
		return rankOf(a.offered) - rankOf(b.offered)
	})
}

func rankOf(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (p *Pool) store(e *entry, server *healthv1.Server) {
	// Nothing says whose allocations the new ones are. Taking them for ours can only make the forecast too hopeful,
	// which costs a refusal; counting them twice would open a fresh server while this one has room.
	applied := int64(allocations(server) - allocations(e.stored))
	for _, ticket := range e.pending {
		if applied > 0 && !ticket.presumedApplied {
			ticket.presumedApplied = true
			applied--
		}
	}
	if server.Version != e.stored.GetVersion() {
		e.contestedUntil = time.Time{}
	}
	p.dropReceipts(e)
	e.stored, p.touched[server.Namespace] = server, true
	for _, receipt := range server.GetLedger().GetReceipts() {
		if receipt.Digest != "" && !p.hasLaterReceipt(receipt) {
			p.receipts[receipt.Id] = e
		}
	}
}

// hasLaterReceipt reports whether the key has expired and been used again, on another server.
func (p *Pool) hasLaterReceipt(receipt *healthv1.Receipt) bool {
	other := p.receipts[receipt.Id]
	return other != nil && other.receipt(receipt.Id).GetAt().GetSeconds() > receipt.GetAt().GetSeconds()
}

func (p *Pool) dropReceipts(e *entry) {
	for _, receipt := range e.stored.GetLedger().GetReceipts() {
		if receipt.Digest != "" && p.receipts[receipt.Id] == e {
			delete(p.receipts, receipt.Id)
		}
	}
}

func (e *entry) receipt(id string) *healthv1.Receipt {
	for _, receipt := range slices.Backward(e.stored.GetLedger().GetReceipts()) {
		if receipt.Id == id {
			return receipt
		}
	}
	return nil
}

func allocations(s *healthv1.Server) uint64 { return s.GetLedger().GetAllocations() }

// refresh works out the forecast again, and moves the server to its place.
func (p *Pool) refresh(e *entry) {
	e.promises = slices.DeleteFunc(e.promises, func(open promise) bool { return open.allocations <= allocations(e.stored) })
	r := e.decisiveReport()
	next := standing{server: e.stored, offered: r.offered && !e.gone, draining: r.draining, awaiting: r.awaiting && !e.gone}
	for _, ticket := range e.pending {
		if !ticket.presumedApplied {
			next.server = forecast(next.server, ticket.Allocation)
		}
	}
	p.touched[e.stored.Namespace] = true
	p.reindex(e, next)
	if next.offered && len(p.changed) <= maxChanges {
		p.changed = append(p.changed, e)
	}
}

// forecast is the server after an allocation, or as it was if it would refuse.
func forecast(server *healthv1.Server, allocation *healthv1.Allocation) *healthv1.Server {
	return lifecycle.Step(server, lifecycle.Allocate{Allocation: allocation}, time.Unix(0, 0)).Server
}

// node counts the servers of every namespace on one node.
type node struct {
	servers, allocated, ready int
	buckets                   map[*bucket]struct{}
}

// count adds a server to its node's counts, or with -1 takes it away.
func (p *Pool) count(server *healthv1.Server, delta int) *node {
	n := p.nodes[server.NodeName]
	if n == nil {
		n = &node{buckets: map[*bucket]struct{}{}}
		p.nodes[server.NodeName] = n
	}
	n.servers += delta
	switch {
	case server.NodeName == "":
	case server.State == names.Allocated:
		n.allocated += delta
	case server.State == names.Ready:
		n.ready += delta
	}
	return n
}
