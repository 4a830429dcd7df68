package pool

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

func TestTheChangeOfAListIsItsDifferenceAsASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lists := rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "c", "d"}))
		values, others := lists.Draw(t, "values"), lists.Draw(t, "others")
		require.Equal(t, sets.New(values...).Delete(others...), sets.New(valuesOnlyIn(values, others)...))
	})
}

func fleetOf(size int, state string) (servers []*healthv1.Server) {
	for i := range size {
		servers = append(servers, server(fmt.Sprintf("s%02d", i), state, 0, 1))
	}
	return servers
}

func TestARequestThatAddsToAListDoesNotWalkPastFullServers(t *testing.T) {
	servers := fleetOf(20, names.Allocated)
	for _, s := range servers {
		s.Lists = map[string]*healthv1.List{"players": {Capacity: 1, Values: []string{"in " + s.Name}}}
	}
	servers[19].Lists["players"].Capacity = 2
	p := offering(servers...)
	join := func(player string) *Query {
		return NewQuery("a", &healthv1.Allocation{
			Selectors: []*healthv1.Selector{{State: names.Allocated}}, Lists: map[string]*healthv1.ListAction{"players": {AddValues: []string{player}}},
		}, true, nil)
	}
	q := join("newcomer")
	assert.Len(t, p.view(q, &q.selectors[0]).some(false, len(servers), func(*entry) bool { return true }), 1)
	assert.Equal(t, "s19", mustTake(t, p, q).Name)
	assert.Equal(t, "s07", mustTake(t, p, join("in s07")).Name, "a player who is there already needs no place")
}

func TestKeptViewsAreLimitedInNumberAndSize(t *testing.T) {
	p := offering(fleetOf(maxUncached+1, names.Ready)...)
	look := func(value string) *view {
		selector := &healthv1.Selector{State: names.Ready, MatchExpressions: []*healthv1.LabelExpression{{Key: "k", Operator: "NotIn", Values: []string{value}}}}
		q := NewQuery("a", &healthv1.Allocation{Selectors: []*healthv1.Selector{selector}}, true, nil)
		p.Release(mustTake(t, p, q))
		return p.view(q, &q.selectors[0])
	}
	var views []*view
	for i := range maxViewsPerPosting {
		views = append(views, look(fmt.Sprint(i)))
	}
	assert.Same(t, views[0], look("0"))
	look("one more")
	assert.False(t, slices.Contains(views, look("1")), "it was the least recently used")
	assert.Len(t, p.nodes["x"].buckets, maxViewsPerPosting)

	const overhead = 40
	assert.True(t, look(strings.Repeat("v", maxViewKeyBytes-overhead)).kept)
	assert.False(t, look(strings.Repeat("v", maxViewKeyBytes)).kept)
}

// inFleets has servers in fleets of equal size, and makes queries for any of some fleets.
func inFleets(servers, fleets int) (*Pool, func(...int) *Query) {
	all := fleetOf(servers, names.Ready)
	for i, s := range all {
		s.Labels = map[string]string{"fleet": fmt.Sprint(i % fleets)}
	}
	return offering(all...), func(numbers ...int) *Query {
		in := &healthv1.LabelExpression{Key: "fleet", Operator: "In"}
		for _, number := range numbers {
			in.Values = append(in.Values, fmt.Sprint(number))
		}
		selector := &healthv1.Selector{State: names.Ready, MatchExpressions: []*healthv1.LabelExpression{in}}
		return NewQuery("a", &healthv1.Allocation{Selectors: []*healthv1.Selector{selector}}, true, nil)
	}
}

func TestAChoiceOfValuesCountsEachServerOnceAndIsKeptOnlyIfLarge(t *testing.T) {
	p, anyOf := inFleets(40, 10)
	small, large := anyOf(1, 2, 1, 99), anyOf(1, 2, 3)
	v := p.view(small, &small.selectors[0])
	assert.Equal(t, 8, v.census.Matching)
	assert.False(t, v.kept)
	assert.Same(t, p.view(large, &large.selectors[0]), p.view(large, &large.selectors[0]))
}

func BenchmarkMoreChoicesOfValuesThanAreKept(b *testing.B) {
	const fleets = 500
	p, anyOf := inFleets(10_000, fleets)
	for i := 0; b.Loop(); i++ {
		ticket, _ := p.Take(anyOf(i%fleets, (i+1)%fleets), 0, now)
		p.Release(ticket)
	}
}
