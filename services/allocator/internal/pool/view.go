package pool

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tidwall/btree"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// view is the offered servers that match one selector, kept in one order.
//
// Packed order starts with a node's counts, which every allocation changes. So servers are sorted within a bucket per
// node, and the buckets among themselves: an allocation moves one bucket, however many servers it holds.
type view struct {
	selector *healthv1.Selector
	// room holds the query's counter actions, and places what it needs in lists, so that full servers are not walked
	// past again and again.
	room       *healthv1.Allocation
	places     map[string]int64
	priorities []Priority
	packed     bool

	buckets map[bucketKey]*bucket
	tiers   [2]*btree.BTreeG[*bucket] // healthy, draining
	census  Census
	kept    bool
	used    uint64
}

// viewKey is equal for queries that can share a view.
type viewKey struct{ selection, places string }

// Census counts the live servers whose labels match a selector, so that a refusal can say why.
type Census struct {
	Matching int
	// Starting are on their way to the state that is asked for.
	Starting int
	// Withheld would do, but health does not vouch for them. Of these, Awaiting lack only their sidecar's session.
	Withheld, Awaiting int
}

type bucketKey struct {
	node     *node // nil unless packed
	draining bool
}

type bucket struct {
	bucketKey
	view  *view
	items *btree.BTreeG[item]
	// place is the first item, with the node's counts as they were when the bucket was sorted.
	place place
}

type item struct {
	entry *entry
	name  string
	rank  []int64 // by priority; the lowest comes first
}

type place struct {
	allocated, ready int
	item
}

func (a item) before(b item) bool {
	if order := cmp.Or(slices.Compare(a.rank, b.rank), cmp.Compare(a.name, b.name)); order != 0 {
		return order < 0
	}
	return a.entry != b.entry && a.entry.stored.Uid < b.entry.stored.Uid
}

func (a place) before(b place) bool {
	if order := cmp.Or(b.allocated-a.allocated, b.ready-a.ready); order != 0 {
		return order < 0
	}
	return a.item.before(b.item)
}

var unlocked = btree.Options{NoLocks: true, Degree: 16}

func newView(q *Query, selector *healthv1.Selector, places map[string]int64, kept bool) *view {
	v := &view{
		selector: selector, room: &healthv1.Allocation{Counters: q.allocation.Counters}, places: places,
		priorities: q.priorities, packed: q.packed, buckets: map[bucketKey]*bucket{}, kept: kept,
	}
	for i := range v.tiers {
		v.tiers[i] = btree.NewBTreeGOptions(func(a, b *bucket) bool { return a.place.before(b.place) }, unlocked)
	}
	return v
}

func (v *view) add(e *entry, s standing, n *node) {
	if !v.tally(s, 1) {
		return
	}
	key := v.bucketKey(s, n)
	b := v.buckets[key]
	if b == nil {
		b = &bucket{bucketKey: key, view: v, items: btree.NewBTreeGOptions(item.before, unlocked)}
		v.buckets[key] = b
		if v.kept && v.packed {
			n.buckets[b] = struct{}{}
		}
	}
	b.items.Set(v.item(e, s.server))
	b.resort()
}

func (v *view) remove(e *entry, s standing, n *node) {
	if !v.tally(s, -1) {
		return
	}
	b := v.buckets[v.bucketKey(s, n)]
	b.items.Delete(v.item(e, s.server))
	b.resort()
	if b.items.Len() == 0 {
		delete(v.buckets, b.bucketKey)
		delete(n.buckets, b)
	}
}

// tally counts a server in the census, and reports whether it belongs in the view.
func (v *view) tally(s standing, delta int) bool {
	server := s.server
	if !lifecycle.IsLive(server) || !lifecycle.MatchesLabels(v.selector, server.Labels) {
		return false
	}
	v.census.Matching += delta
	if v.selector.State == names.Ready && names.IsStarting(server.State) {
		v.census.Starting += delta
	}
	if !lifecycle.Matches(v.selector, server) || !v.hasRoom(server) {
		return false
	}
	if !s.offered {
		v.census.Withheld += delta
		v.census.Awaiting += delta * rankOf(s.awaiting)
	}
	return s.offered
}

func (v *view) hasRoom(server *healthv1.Server) bool {
	for name, places := range v.places {
		if list, ok := server.Lists[name]; ok && lifecycle.ListAvailable(list) < places {
			return false
		}
	}
	return lifecycle.Fits(v.room, server)
}

func (v *view) bucketKey(s standing, n *node) bucketKey {
	if !v.packed {
		n = nil
	}
	return bucketKey{n, s.draining}
}

func (v *view) item(e *entry, server *healthv1.Server) item {
	it := item{entry: e, name: server.Name, rank: make([]int64, len(v.priorities))}
	for i, priority := range v.priorities {
		it.rank[i] = priority.rank(server)
	}
	return it
}

func (p Priority) rank(server *healthv1.Server) int64 {
	var available int64
	if list, ok := server.Lists[p.Key]; ok && p.List {
		available = lifecycle.ListAvailable(list)
	} else if counter, ok := server.Counters[p.Key]; ok && !p.List {
		available = lifecycle.CounterAvailable(counter)
	} else {
		return math.MaxInt64
	}
	if p.Descending {
		return -available
	}
	return available - 1 // Even the largest capacity comes before a server without the key.
}

// resort puts a bucket in its place after its first item or its node's counts may have changed.
func (b *bucket) resort() {
	var next place
	if next.item, _ = b.items.Min(); b.node != nil {
		next.allocated, next.ready = b.node.allocated, b.node.ready
	}
	if next.entry == b.place.entry && next.allocated == b.place.allocated && next.ready == b.place.ready &&
		slices.Equal(next.rank, b.place.rank) {
		return
	}
	tier := b.view.tiers[rankOf(b.draining)]
	if b.place.entry != nil {
		tier.Delete(b)
	}
	if b.place = next; next.entry != nil {
		tier.Set(b)
	}
}

func (n *node) resort() {
	if n != nil {
		for b := range n.buckets {
			b.resort()
		}
	}
}

func (v *view) detach() {
	for _, b := range v.buckets {
		if b.node != nil {
			delete(b.node.buckets, b)
		}
	}
}

// first returns the earliest server of a tier that is acceptable, or nil.
func (v *view) first(draining bool, acceptable func(*entry) bool) *entry {
	var best place
	v.tiers[rankOf(draining)].Scan(func(b *bucket) bool {
		if best.entry != nil && best.before(b.place) {
			return false
		}
		v.walk(b, func(it item) bool {
			if !acceptable(it.entry) {
				return true
			}
			if found := (place{b.place.allocated, b.place.ready, it}); best.entry == nil || found.before(best) {
				best = found
			}
			return false
		})
		return true
	})
	return best.entry
}

// some returns up to limit acceptable servers from the front of a tier, node by node.
func (v *view) some(draining bool, limit int, acceptable func(*entry) bool) []*entry {
	if limit == 0 {
		return nil
	}
	found := make([]*entry, 0, limit+1) // The caller adds its first choice.
	v.tiers[rankOf(draining)].Scan(func(b *bucket) bool {
		v.walk(b, func(it item) bool {
			if acceptable(it.entry) {
				found = append(found, it.entry)
			}
			return len(found) < limit
		})
		return len(found) < limit
	})
	return found
}

// walk visits a bucket in order until visit returns false. With no order to keep, it starts anywhere and goes round.
func (v *view) walk(b *bucket, visit func(item) bool) {
	if v.packed || len(v.priorities) > 0 {
		b.items.Scan(visit)
		return
	}
	start, _ := b.items.GetAt(rand.IntN(b.items.Len()))
	more := true
	b.items.Ascend(start, func(it item) bool {
		more = visit(it)
		return more
	})
	if more {
		b.items.Scan(func(it item) bool { return it.entry != start.entry && visit(it) })
	}
}
