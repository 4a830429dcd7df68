package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzDatagram(f *testing.F) {
	for _, size := range []int{0, 4, maxEchoBytes, maxEchoBytes + 1} {
		f.Add(make([]byte, size))
	}
	_, player := start(f, options{rate: math.MaxInt32})
	f.Fuzz(func(t *testing.T, sent []byte) {
		// Some systems send no larger datagram.
		sent = sent[:min(len(sent), 8<<10)]
		fuzzcap.Run(t, func() {
			require.Equal(t, string(sent[:min(len(sent), maxEchoBytes)]), exchange(t, player, sent))
		})
	})
}
