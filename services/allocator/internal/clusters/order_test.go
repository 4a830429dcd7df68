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

// Nothing is dialled: this is the check that the dialer runs on each resolved address.
func TestLinkLocalEndpointsAreRefused(t *testing.T) {
	for _, address := range []string{"169.254.0.1:443", "[::ffff:169.254.0.1]:443", "[fe80::1%eth0]:443", "224.0.0.1:443"} {
		assert.Error(t, checkAddress(address), address)
	}
	assert.NoError(t, checkAddress("192.0.2.1:443"))
}

func TestAnEndpointWithoutAPortGets443(t *testing.T) {
	for given, expected := range map[string]string{"host": "host:443", "host:1": "host:1", "::1": "[::1]:443", "[::1]": "[::1]:443"} {
		assert.Equal(t, expected, withPort(given))
	}
}
