package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCountsOfAllocatorsAndNodesAreLimited(t *testing.T) {
	check := func(allocators, nodes int) error {
		return (&flags{nodes: simulatedNodes, allocators: allocators, nodeCount: nodes}).check(nil)
	}
	require.NoError(t, check(maxAllocators, maxNodes))
	require.ErrorContains(t, check(maxAllocators+1, 1), "--allocators: 17")
	require.ErrorContains(t, check(1, maxNodes+1), "--node-count: 5001")
}
