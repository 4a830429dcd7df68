package testenv

import (
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
)

// Auditor judges what all the clusters of a run have left in their logs, which include the API server's audit log.
type Auditor interface {
	// Inspect is given each cluster before it stops, one at a time. The faults that it returns keep that one's logs.
	Inspect(*Cluster) (faults []string)
	// Conclude is called only if every test has run and passed.
	Conclude() (faults []string)
}

// audit is the auditors of this run.
type audit struct {
	mu       sync.Mutex
	auditors []Auditor
	faults   []string
}

var runAudit audit

// inspect reports whether it found a fault.
func (a *audit) inspect(c *Cluster) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	before := len(a.faults)
	for _, auditor := range a.auditors {
		a.faults = append(a.faults, auditor.Inspect(c)...)
	}
	return len(a.faults) > before
}

// report prints the faults of the run, and returns its exit code.
func (a *audit) report(code int) int {
	if code == 0 && ranEveryTest() {
		for _, auditor := range a.auditors {
			a.faults = append(a.faults, auditor.Conclude()...)
		}
	}
	for _, fault := range a.faults {
		fmt.Fprintln(os.Stderr, "--- FAIL: audit:", fault)
		code = 1
	}
	return code
}

func ranEveryTest() bool {
	for _, name := range []string{"test.run", "test.skip", "test.list"} {
		if flag.Lookup(name).Value.String() != "" {
			return false
		}
	}
	return !testing.Short()
}
