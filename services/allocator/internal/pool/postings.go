package pool

import (
	"iter"
	"maps"
	"slices"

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
	entries map[*entry]struct{}
	views   map[string]*view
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
			p.postings[t] = &posting{entries: map[*entry]struct{}{}}
		}
		p.postings[t].entries[e] = struct{}{}
	}
	for v := range p.viewsOver(previous.server) {
		v.remove(e, previous, left)
	}
	for v := range p.viewsOver(next.server) {
		v.add(e, next, joined)
	}
	for t := range termsOnlyIn(previous.server, next.server) {
		if from := p.postings[t]; from != nil {
			if delete(from.entries, e); len(from.entries) == 0 {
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
	// Lists keep their order, so one pass pairs off nearly everything.
	var rest []string
	unpaired := others
	for _, value := range values {
		if i := slices.Index(unpaired, value); i >= 0 {
			unpaired = unpaired[i+1:]
		} else if !slices.Contains(others, value) {
			rest = append(rest, value)
		}
	}
	return rest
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
		if narrowest == nil || len(candidate.entries) < len(narrowest.entries) {
			narrowest, by = candidate, t
		}
	}
	p.uses++
	if v := narrowest.views[s.viewKey]; v != nil {
		v.used = p.uses
		return v
	}

	v := newView(q, s.Selector, !by.list && len(narrowest.entries) > maxUncached)
	for e := range narrowest.entries {
		v.add(e, e.indexed, p.nodes[e.indexed.server.NodeName])
	}
	if v.kept {
		v.used = p.uses
		narrowest.keep(s.viewKey, v)
	}
	return v
}

func (from *posting) keep(key string, v *view) {
	if from.views == nil {
		from.views = map[string]*view{}
	}
	if len(from.views) >= maxViewsPerPosting {
		oldest := v.used
		for _, other := range from.views {
			oldest = min(oldest, other.used)
		}
		from.dropViewsUsedBy(oldest)
	}
	from.views[key] = v
}

func (from *posting) dropViewsUsedBy(use uint64) {
	maps.DeleteFunc(from.views, func(_ string, v *view) bool {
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
