package remote

import (
	"errors"
	"fmt"
	"sync"
)

// maxModules is how many Wasm modules may be loaded, or on their way, at once.
const maxModules = 32

var moduleSlots slots

// slots shares out the room for modules. A namespace gets another slot only while it holds fewer than are free, so it
// takes at most half of what the others have left.
type slots struct {
	mu    sync.Mutex
	taken int
	held  map[string]int
}

func (s *slots) take(namespace string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch free := maxModules - s.taken; {
	case free == 0:
		return fmt.Errorf("%d Wasm modules are loaded already, which is the limit", maxModules)
	case s.held[namespace] >= free:
		return errors.New("this namespace has loaded its share of the cluster's Wasm modules")
	case s.held == nil:
		s.held = map[string]int{}
	}
	s.taken++
	s.held[namespace]++
	return nil
}

func (s *slots) give(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken--
	if s.held[namespace]--; s.held[namespace] == 0 {
		delete(s.held, namespace)
	}
}
