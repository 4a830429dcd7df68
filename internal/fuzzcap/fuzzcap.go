// Package fuzzcap holds each case of a fuzz test to a cap on time and memory.
package fuzzcap

import (
	"flag"
	"runtime"
	"testing"
	"time"
)

const (
	maxTime  = 2 * time.Second
	maxBytes = 256 << 20
)

// Run fails the test if work allocates too much or, while fuzzing, takes too long. The seeds also run as plain tests,
// on machines that may be busy, so time is not judged there.
func Run(t *testing.T, work func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	work()
	took := time.Since(start)
	runtime.ReadMemStats(&after)

	if used := after.TotalAlloc - before.TotalAlloc; used > maxBytes {
		t.Fatalf("the case allocated %d MiB, and the cap is %d", used>>20, maxBytes>>20)
	}
	if took > maxTime && fuzzing() {
		t.Fatalf("the case took %s, and the cap is %s", took, maxTime)
	}
}

func fuzzing() bool {
	return flag.Lookup("test.fuzz").Value.String() != ""
}
