package pool

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/sets"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// maxViewKeyBytes bounds what a kept view holds on to of the request that made it.
const maxViewKeyBytes = 32 << 10

// Priority orders servers by the free places of a counter or a list.
type Priority struct {
	Key              string
	List, Descending bool
}

// Query is one request's search. It remembers which servers have refused it.
type Query struct {
	// MissedAt, if set, is a moment at which there was no server unless a pending allocation failed. Places promised
	// later no longer leave a miss undecided: while servers keep coming back, some always are.
	MissedAt time.Time

	namespace  string
	allocation *healthv1.Allocation
	selectors  []selector
	priorities []Priority
	packed     bool
	// places is the room that the allocation needs in each list, so long as no server holds any of additions already.
	places    map[string]int64
	placesKey string
	additions []term
	// awaited is the server that last left a miss undecided.
	awaited *entry
	// refused holds the revision at which a server refused. It is asked again once there is news of it.
	refused map[*entry]uint64
}

type selector struct {
	*healthv1.Selector
	terms []term
	// key spells out the selector, the order and the counter actions. It is empty if they are too large to keep.
	key string
	// rejoins says that the selector seeks one particular match, for which no other server is a substitute.
	rejoins bool
}

// NewQuery prepares a search for a server that accepts the allocation. It needs no access to a pool.
func NewQuery(namespace string, allocation *healthv1.Allocation, packed bool, priorities []Priority) *Query {
	q := &Query{namespace: namespace, allocation: allocation, priorities: priorities, packed: packed}
	q.countPlaces()
	order := strconv.AppendBool(nil, packed)
	for _, p := range priorities {
		order = strconv.AppendBool(strconv.AppendBool(strconv.AppendQuote(order, p.Key), p.List), p.Descending)
	}
	order = append(order, 0)
	for _, s := range allocation.Selectors {
		var key []byte
		selection := &healthv1.Allocation{Selectors: []*healthv1.Selector{s}, Counters: allocation.Counters}
		if len(order)+len(q.placesKey)+proto.Size(selection) <= maxViewKeyBytes {
			// Decoding has checked the strings, which is all that could fail.
			key, _ = proto.MarshalOptions{Deterministic: true}.MarshalAppend(slices.Clip(order), selection)
		}
		q.selectors = append(q.selectors, selector{s, termsOf(namespace, s), string(key), rejoins(s, allocation)})
	}
	return q
}

// countPlaces looks at the list actions that only add. What any other needs depends on the server.
func (q *Query) countPlaces() {
	for name, action := range q.allocation.Lists {
		if action.Capacity != nil || len(action.DeleteValues) > 0 || len(action.AddValues) == 0 {
			continue
		}
		values := sets.New(action.AddValues...)
		for value := range values {
			q.additions = append(q.additions, term{q.namespace, name, value, true})
		}
		if q.places == nil {
			q.places = map[string]int64{}
		}
		q.places[name] = int64(len(values))
	}
	if q.places != nil {
		q.placesKey = fmt.Sprintf("%#v", q.places) // It sorts and quotes the keys.
	}
}

// termsOf lists terms that every matching server has.
func termsOf(namespace string, s *healthv1.Selector) []term {
	terms := append(make([]term, 0, 1+len(s.MatchLabels)), term{namespace: namespace})
	for key, value := range s.MatchLabels {
		terms = append(terms, term{namespace, key, value, false})
	}
	for _, expression := range s.MatchExpressions {
		if expression.Operator == "In" && len(expression.Values) == 1 {
			terms = append(terms, term{namespace, expression.Key, expression.Values[0], false})
		}
	}
	for name, bounds := range s.Lists {
		if value := bounds.GetContainsValue(); value != "" {
			terms = append(terms, term{namespace, name, value, true})
		}
	}
	return terms
}

// rejoins recognises the two ways to find a running match: by a value in its list, and by a label that the same
// request gives to the server when it starts the match.
func rejoins(s *healthv1.Selector, allocation *healthv1.Allocation) bool {
	for _, bounds := range s.Lists {
		if bounds.GetContainsValue() != "" {
			return s.State == names.Allocated
		}
	}
	for key, value := range s.MatchLabels {
		if given, ok := allocation.Labels[key]; ok && given == value {
			return s.State == names.Allocated
		}
	}
	return false
}

// firstMatch is the position of the earliest selector that a server matches, or -1.
func (q *Query) firstMatch(server *healthv1.Server) int {
	return slices.IndexFunc(q.selectors, func(s selector) bool { return lifecycle.Matches(s.Selector, server) })
}

func (q *Query) accepts(server *healthv1.Server) bool {
	return server.Namespace == q.namespace && q.firstMatch(server) >= 0 && lifecycle.Fits(q.allocation, server)
}

// dependsOn reports whether the query's miss could be undone by the failure of an allocation pending on a server.
func (q *Query) dependsOn(e *entry) bool {
	if !q.MissedAt.IsZero() && (len(e.promises) == 0 || e.promises[0].since.After(q.MissedAt)) {
		return false
	}
	return e.indexed.offered && (q.accepts(e.stored) || q.accepts(e.indexed.server))
}

func (q *Query) wasRefusedBy(e *entry) bool {
	revision, ok := q.refused[e]
	return ok && revision == e.revision
}

// upTo is the allocation without the selectors after the last one given. Health accepts a match with any that it is
// sent, and a later one might pass over a better server.
func (q *Query) upTo(last int) *healthv1.Allocation {
	a := q.allocation
	return &healthv1.Allocation{
		Id: a.Id, Digest: a.Digest, Selectors: a.Selectors[:last+1], Labels: a.Labels, Annotations: a.Annotations,
		Counters: a.Counters, Lists: a.Lists, Requester: a.Requester,
	}
}
