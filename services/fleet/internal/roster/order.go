package roster

import (
	"cmp"
	"slices"
	"strings"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

func gather(sets []*set, p phase) []*server {
	var servers []*server
	for _, set := range sets {
		servers = slices.Grow(servers, set.size(p))
		for s := range set.members[p] {
			servers = append(servers, s)
		}
	}
	return servers
}

// first returns the n servers that go first, in that order. It may reorder its argument.
func first(n int, servers []*server, by *spec) []*server {
	compare := scaleDownOrder(by)
	if n >= len(servers) {
		slices.SortFunc(servers, compare)
		return servers
	}
	// A few out of thousands is the common case, and most of the rest are dismissed by one comparison.
	chosen := make([]*server, 0, n+1)
	for _, s := range servers {
		if len(chosen) == n && compare(s, chosen[n-1]) >= 0 {
			continue
		}
		at, _ := slices.BinarySearchFunc(chosen, s, compare)
		chosen = slices.Insert(chosen, at, s)
		chosen = chosen[:min(len(chosen), n)]
	}
	return chosen
}

// scaleDownOrder compares servers of one phase. Packed empties the emptiest node; Distributed goes by age.
func scaleDownOrder(by *spec) func(a, b *server) int {
	packed := by.scheduling == agonesv1.Packed
	return func(a, b *server) int {
		if packed && a.node != b.node {
			return compareNodes(a.node, b.node)
		}
		if order := comparePriorities(by.priorities, a.Facts, b.Facts); order != 0 {
			return order
		}
		age := a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
		switch {
		case a.phase.isStarting():
			age = -age // The newest is the furthest from Ready.
		case packed:
			age = 0
		}
		return cmp.Or(age, cmp.Compare(a.Name, b.Name))
	}
}

// compareNodes orders two that differ, by load and then by name. Having no node comes first.
func compareNodes(a, b *node) int {
	switch {
	case a == nil:
		return -1
	case b == nil:
		return 1
	case a.load != b.load:
		return cmp.Compare(a.load, b.load)
	}
	return strings.Compare(a.name, b.name)
}

// comparePriorities goes by free room. A server that has the key goes before one that lacks it, in either direction.
func comparePriorities(priorities []agonesv1.Priority, a, b *Facts) int {
	for _, priority := range priorities {
		key := ValueKey{priority.Type, priority.Key}
		ofA, inA := a.Amount(key)
		ofB, inB := b.Amount(key)
		order := cmp.Compare(ofA.Capacity-ofA.Count, ofB.Capacity-ofB.Count)
		switch {
		case inA && !inB:
			return -1
		case inB && !inA:
			return 1
		case order != 0 && priority.Order == agonesv1.Descending:
			return -order
		case order != 0:
			return order
		}
	}
	return 0
}
