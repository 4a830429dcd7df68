package remote

import (
	"fmt"
	"sync"

	"stadion.dev/stadion/internal/lanes"
)

// What all autoscalers share. The lanes are by namespace, and a call waits for its turn.
const (
	webhookCallsOfOne, webhookCallsOfAll = 32, 128
	// A module can grow only while it is being compiled or called. So all of them take at most maxModuleMiB, and what
	// these few can add before they reach the limit of a process. Compiling is slow, so it has lanes of its own.
	moduleCallsOfOne, moduleCallsOfAll       = 2, 4
	moduleCompilesOfOne, moduleCompilesOfAll = 1, 2

	maxModules   = 32
	maxModuleMiB = 1024
)

var (
	webhookCalls, moduleCalls, moduleCompiles = newLanes()

	moduleSlots  = newSlots(maxModules, "Wasm modules")
	moduleMemory = newSlots(maxModuleMiB, "MiB for Wasm modules")
)

func newLanes() (webhooks, calls, compiles *lanes.Lanes) {
	return lanes.New(webhookCallsOfOne, webhookCallsOfAll),
		lanes.New(moduleCallsOfOne, moduleCallsOfAll),
		lanes.New(moduleCompilesOfOne, moduleCompilesOfAll)
}

// slots shares out what is held for long. A namespace gets at most half of what the others have left.
type slots struct {
	size int
	what string

	mu    sync.Mutex
	taken int
	held  map[string]int
}

func newSlots(size int, what string) *slots {
	return &slots{size: size, what: what, held: map[string]int{}}
}

// take adds n to what a namespace holds. A negative n gives back, and is never refused.
func (s *slots) take(namespace string, n int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.held[namespace]
	if share := (s.size - (s.taken - held) + 1) / 2; n > 0 && held+n > share {
		return fmt.Errorf("this namespace would pass its share of the cluster's %d %s", s.size, s.what)
	}
	s.taken += n
	if s.held[namespace] += n; s.held[namespace] == 0 {
		delete(s.held, namespace)
	}
	return nil
}

func (s *slots) give(namespace string, n int) { _ = s.take(namespace, -n) }
