package clusters

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClustersAreDrawnByWeightWithinAPriority(t *testing.T) {
	var policies []policy
	for i, given := range []struct {
		cluster  string
		priority int32
		weight   int64
	}{{"a", 1, 10}, {"a", 1, 25}, {"b", 1, 3}, {"c", 2, 100}, {"a", 3, 1}, {"off", 0, 0}, {"", 4, 1}, {"", 5, 1}} {
		var p policy
		p.Name, p.Spec.ConnectionInfo.ClusterName, p.Spec.Priority, p.Spec.Weight = fmt.Sprint(i), given.cluster, given.priority, given.weight
		policies = append(policies, p)
	}
	random, orders := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for range 10_000 {
		var drawn string
		for _, p := range order(policies, random) {
			drawn += nameOf(p) + " "
		}
		orders[drawn]++
	}
	assert.Len(t, orders, 2)
	assert.InDelta(t, 8500, orders["a b c policy/6 policy/7 "], 150)
	assert.InDelta(t, 1500, orders["b a c policy/6 policy/7 "], 150)
}
