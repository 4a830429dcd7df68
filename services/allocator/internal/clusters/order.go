// Package clusters sends an allocation to the clusters that a namespace's policies name, and keeps each policy's
// connections and status.
package clusters

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	multiclusterv1 "stadion.dev/stadion/api/multicluster/v1"
)

type policy = multiclusterv1.GameServerAllocationPolicy

// nameOf identifies a policy's cluster. Policies that name none are each a cluster of their own.
func nameOf(p *policy) string { return cmp.Or(p.Spec.ConnectionInfo.ClusterName, "policy/"+p.Name) }

// order returns one policy for each cluster to try: by priority, and within one drawn at random by weight. A cluster
// of weight 0 is switched off.
func order(policies []policy, random *rand.Rand) []*policy {
	type group struct {
		policy *policy
		// The sum of two weights may not fit an int64.
		sum, count, draw float64
	}
	slices.SortFunc(policies, func(a, b policy) int {
		return cmp.Or(cmp.Compare(a.Spec.Priority, b.Spec.Priority), cmp.Compare(nameOf(&a), nameOf(&b)), cmp.Compare(a.Name, b.Name))
	})
	var groups []group
	for i := range policies {
		p := &policies[i]
		if n := len(groups); n == 0 || groups[n-1].policy.Spec.Priority != p.Spec.Priority || nameOf(groups[n-1].policy) != nameOf(p) {
			groups = append(groups, group{policy: p})
		}
		last := &groups[len(groups)-1]
		last.sum, last.count = last.sum+float64(p.Spec.Weight), last.count+1
	}
	groups = slices.DeleteFunc(groups, func(g group) bool { return g.sum < g.count })

	// Sorting by exponential variates, each divided by its weight, is drawing without replacement.
	for i, g := range groups {
		groups[i].draw = random.ExpFloat64() / math.Floor(g.sum/g.count)
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(a.policy.Spec.Priority, b.policy.Spec.Priority), cmp.Compare(a.draw, b.draw))
	})
	var ordered []*policy
	seen := map[string]bool{}
	for _, g := range groups {
		if name := nameOf(g.policy); !seen[name] {
			ordered, seen[name] = append(ordered, g.policy), true
		}
	}
	return ordered
}

func position(policies []*policy, cluster string) int {
	return slices.IndexFunc(policies, func(p *policy) bool { return nameOf(p) == cluster })
}
