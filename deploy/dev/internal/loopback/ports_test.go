package loopback

import (
	"io"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMachineHasTenRangesOfHostPorts(t *testing.T) {
	// The real locks belong to whichever stadion-devs are running beside this test.
	taken := map[int]bool{}
	reserve := func(number int) (Port, error) {
		if taken[number] {
			return Port{}, syscall.EADDRINUSE
		}
		taken[number] = true
		return Port{Number: number, Closer: io.NopCloser(nil)}, nil
	}
	highest := 0
	for range 10 {
		var pool Pool
		first, last := pool.takeRange(reserve)
		require.NoError(t, pool.Err())
		require.Equal(t, 1000, last-first)
		require.Greater(t, first-1, highest, "a range or its lock lies in another range")
		highest = last
	}
	require.Less(t, highest, firstPort)

	var eleventh Pool
	eleventh.takeRange(reserve)
	require.ErrorContains(t, eleventh.Err(), "too many stadion-devs")
}
