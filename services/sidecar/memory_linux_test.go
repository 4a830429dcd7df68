package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/session/sessiontest"
	"stadion.dev/stadion/sdk"
)

func TestTheSidecarLinksNothingHeavy(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(output), "google.golang.org/grpc\n")
	for name := range strings.FieldsSeq(string(output)) {
		assert.NotRegexp(t, `^(k8s\.io/|sigs\.k8s\.io/controller-runtime|go\.opentelemetry\.io/(otel|contrib)|github\.com/prometheus/)`, name)
	}
}

// idle starts a connected sidecar whose game is Ready, has pinged and has a watch open.
func idle(t testing.TB) process {
	holder := sessiontest.Start(t, sessiontest.NewServer(), sessiontest.Serving)
	p := launchInPod(t, holder, "GODEBUG=disablethp=1")
	watching := make(chan struct{})
	seen := sync.OnceFunc(func() { close(watching) })
	go p.game.Watch(t.Context(), func(*sdk.GameServer) { seen() }) //nolint:errcheck // It ends with the test.
	require.NoError(t, p.game.Health(t.Context()))
	require.NoError(t, p.game.Ready(t.Context()))
	<-watching
	return p
}

func TestAnIdleSidecarHoldsAtMostFiveMiB(t *testing.T) {
	if os.Getpagesize() != 4096 {
		t.Skip("the limit is for pages of 4 KiB")
	}
	assert.LessOrEqual(t, privateMiB(t, idle(t)), 5.0)
}

// BenchmarkIdleMemory also reports the top of the heap's cycle, which it reaches by sending hours' worth of pings.
func BenchmarkIdleMemory(b *testing.B) {
	p := idle(b)
	first, most := privateMiB(b, p), 0.0
	for b.Loop() {
		for range 100 {
			for range 50 {
				require.NoError(b, p.game.Health(b.Context()))
			}
			_, err := p.game.GameServer(b.Context())
			require.NoError(b, err)
			most = max(most, privateMiB(b, p))
		}
	}
	b.ReportMetric(first, "MiB-when-ready")
	b.ReportMetric(most, "MiB-at-most")
	b.ReportMetric(0, "ns/op")
}

// privateMiB is the memory that no other sidecar on the node shares: anonymous pages, which include those of the
// program that the process has written to.
func privateMiB(t testing.TB, p process) float64 {
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.Process.Pid))
	require.NoError(t, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`Anonymous:\s+(\d+)`).FindSubmatch(rollup)[1]), 64)
	require.NoError(t, err)
	return kib / 1024
}
