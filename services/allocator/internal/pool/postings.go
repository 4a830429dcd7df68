package pool

import (
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

const (
	// A posting this small is sorted on the spot, so that a selector which names one match leaves nothing behind.
	maxUncached = 8
	// Every change of a server is applied to each view of its postings.
	maxViewsPerPosting = 64
)

// term is something that selectors ask for by value: a label, a value in a list, or just the namespace.
type term struct {
	namespace, key, value string
	list                  bool
}

// posting is the servers that have a term, and the views that select among them.
type posting struct {
	// Most terms are a player or a match, which one server has. It is kept in one, and spares a map.
	one    *entry
	others map[*entry]struct{}
	views  map[viewKey]*view
}

func (in *posting) len() int { return rankOf(in.one != nil) + len(in.others) }

func (in *posting) add(e *entry) {
	switch _, held := in.others[e]; {
	case held || in.one == e: // A list may hold a value twice.
	case in.one == nil:
		in.one = e
	case in.others == nil:
		in.others = map[*entry]struct{}{e: {}}
	default:
		in.others[e] = struct{}{}
	}
}

func (in *posting) remove(e *entry) {
	if delete(in.others, e); in.one == e {
		in.one = nil
	}
}

func (in *posting) all(yield func(*entry) bool) {
	if in.one == nil || yield(in.one) {
		maps.Keys(in.others)(yield)
	}
}

// reindex moves a server from where it stood to where it now stands. A standing with no server is nowhere.
func (p *Pool) reindex(e *entry, next standing) {
	previous := e.indexed
	e.indexed = next

	var left, joined *node
	if previous.server != nil {
		left = p.count(previous.server, -1)
	}
	if next.server != nil {
		joined = p.count(next.server, 1)
	}
	for t := range termsOnlyIn(next.server, previous.server) {
		if p.postings[t] == nil {
			p.postings[t] = &posting{}
		}
		p.postings[t].add(e)
	}
	for v := range p.viewsOver(previous.server) {
		v.remove(e, previous, left)
	}
	for v := range p.viewsOver(next.server) {
		v.add(e, next, joined)
	}
	for t := range termsOnlyIn(previous.server, next.server) {
		if from := p.postings[t]; from != nil {
			if from.remove(e); from.len() == 0 {
				delete(p.postings, t)
			}
		}
	}

	if left != joined || previous.server.GetState() != next.server.GetState() {
		left.resort()
		joined.resort()
	}
	if left != nil && left.servers == 0 {
		delete(p.nodes, previous.server.NodeName)
	}
}

// termsOnlyIn yields the terms that a server has and another version of it lacks.
func termsOnlyIn(server, other *healthv1.Server) iter.Seq[term] {
	return func(yield func(term) bool) {
		if server == nil || other == nil && !yield(term{namespace: server.Namespace}) {
			return
		}
		for key, value := range server.Labels {
			if was, ok := other.GetLabels()[key]; (!ok || was != value) && !yield(term{server.Namespace, key, value, false}) {
				return
			}
		}
		for name, list := range server.Lists {
			for _, value := range valuesOnlyIn(list.GetValues(), other.GetLists()[name].GetValues()) {
				if !yield(term{server.Namespace, name, value, true}) {
					return
				}
			}
		}
	}
}

func valuesOnlyIn(values, others []string) []string {
	// Most changes leave both ends of a list alone, or all of it.
	start, end := 0, len(values)
	for start < min(end, len(others)) && values[start] == others[start] {
		start++
	}
	for last := len(others) - 1; end > start && last >= 0 && values[end-1] == others[last]; last-- {
		end--
	}
	if start == end || len(others) == 0 {
		return values[start:end]
	}
	rest := sets.New(values[start:end]...)
	return rest.Delete(others...).UnsortedList()
}

// viewsOver yields the views that may hold a server. Those over a list's value are never kept.
func (p *Pool) viewsOver(server *healthv1.Server) iter.Seq[*view] {
	return func(yield func(*view) bool) {
		if server == nil {
			return
		}
		visit := func(t term) bool {
			for _, v := range p.postings[t].views {
				if !yield(v) {
					return false
				}
			}
			return true
		}
		if !visit(term{namespace: server.Namespace}) {
			return
		}
		for key, value := range server.Labels {
			if !visit(term{server.Namespace, key, value, false}) {
				return
			}
		}
	}
}

// view returns the servers that match one of a query's selectors, in the query's order; nil if there can be none.
func (p *Pool) view(q *Query, s *selector) *view {
	var narrowest *posting
	var by term
	for _, t := range s.terms {
		candidate := p.postings[t]
		if candidate == nil {
			return nil
		}
		if narrowest == nil || candidate.len() < narrowest.len() {
			narrowest, by = candidate, t
		}
	}
	key, places := viewKey{selection: s.key}, map[string]int64(nil)
	if p.holdsNone(q.additions) {
		key.places, places = q.placesKey, q.places
	}
	p.uses++
	if v := narrowest.views[key]; v != nil {
		v.used = p.uses
		return v
	}

	sources, size := p.sources(q.namespace, s, narrowest)
	v := newView(q, s.Selector, places, s.key != "" && !by.list && size > maxUncached)
	for _, source := range sources {
		for e := range source.all {
			v.add(e, e.indexed, p.nodes[e.indexed.server.NodeName])
		}
	}
	if v.kept {
		v.used = p.uses
		narrowest.keep(key, v)
	}
	return v
}

// sources returns the fewest servers among which are all that match: those of the narrowest posting, or of the values
// of one In. A label has one value, so no server is in two of them.
func (p *Pool) sources(namespace string, s *selector, narrowest *posting) (sources []*posting, size int) {
	sources, size = []*posting{narrowest}, narrowest.len()
	for _, expression := range s.MatchExpressions {
		if expression.Operator != "In" || len(expression.Values) < 2 {
			continue
		}
		union, total := sets.New[*posting](), 0
		for _, value := range expression.Values {
			if in := p.postings[term{namespace, expression.Key, value, false}]; in != nil && !union.Has(in) {
				union.Insert(in)
				total += in.len()
			}
		}
		if total < size {
			sources, size = union.UnsortedList(), total
		}
	}
	return sources, size
}

func (p *Pool) holdsNone(terms []term) bool {
	return !slices.ContainsFunc(terms, func(t term) bool { return p.postings[t] != nil })
}

func (in *posting) keep(key viewKey, v *view) {
	if in.views == nil {
		in.views = map[viewKey]*view{}
	}
	if len(in.views) >= maxViewsPerPosting {
		oldest := v.used
		for _, other := range in.views {
			oldest = min(oldest, other.used)
		}
		in.dropViewsUsedBy(oldest)
	}
	in.views[key] = v
}

func (in *posting) dropViewsUsedBy(use uint64) {
	maps.DeleteFunc(in.views, func(_ viewKey, v *view) bool {
		if v.used <= use {
			v.detach()
		}
		return v.used <= use
	})
}

// Sweep drops the views that no query has used since the last sweep.
func (p *Pool) Sweep() {
	for _, from := range p.postings {
		from.dropViewsUsedBy(p.swept)
	}
	p.swept = p.uses
}

// LabelValues returns the values that a label has on any server.
func (p *Pool) LabelValues(key string) sets.Set[string] {
	values := sets.New[string]()
	for _, e := range p.entries {
		if value, ok := e.stored.Labels[key]; ok {
			values.Insert(value)
		}
	}
	return values
}
