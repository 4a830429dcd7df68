// Package claims lets allocators agree on who asks for which server, and on where a request's key has been sent.
//
// A lock only saves wasted work, since health judges every allocation. So nothing here returns an error: when Redis
// cannot answer, this process answers from its own memory.
package claims

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"stadion.dev/stadion/internal/lifecycle"
)

const (
	lockLifetime = 3 * time.Second
	pinLifetime  = lifecycle.KeyLifetime
	// maxMemoryPins bounds the keys that are remembered without Redis. The oldest go first.
	maxMemoryPins = 100_000
)

// Claim is one atomic step: follow the key's pin if it has one; otherwise win the first choice that is free, and pin
// the key to it. If nothing is won, the key is left with no pin.
type Claim struct {
	Namespace string
	// Owner may take its own locks again.
	Owner string
	// Locks holds the name of a lock for each choice. Without any, the first choice is free.
	Locks []string

	// Key is empty for a request that has none.
	Key string
	// Pins holds, for each choice, what the key is to stand for.
	Pins []string
	// Replaces is a pin that is known to be out of date.
	Replaces string
}

// Outcome is what came of a claim.
type Outcome struct {
	// Pin is what the key already stood for. If it is set, nothing has changed.
	Pin string
	// Won is the position of the choice that was won, or -1.
	Won int
}

// Store settles claims.
type Store interface {
	Claim(ctx context.Context, claim Claim) Outcome
	// Shared reports whether other allocators see the locks at present, so that they are worth taking.
	Shared() bool
}

// Memory is the store of an allocator that is alone. It keeps no locks: the pool already keeps requests apart.
type Memory struct {
	mu   sync.Mutex
	pins *simplelru.LRU[string, memoryPin]
}

type memoryPin struct {
	value   string
	expires time.Time
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	pins, _ := simplelru.NewLRU[string, memoryPin](maxMemoryPins, nil) // It fails only for a size below 1.
	return &Memory{pins: pins}
}

// Shared is always false.
func (*Memory) Shared() bool { return false }

// Claim settles a claim.
func (m *Memory) Claim(_ context.Context, claim Claim) Outcome {
	outcome := Outcome{}
	if len(claim.Locks)+len(claim.Pins) == 0 {
		outcome.Won = -1
	}
	if claim.Key == "" {
		return outcome
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for _, oldest, ok := m.pins.GetOldest(); ok && now.After(oldest.expires); _, oldest, ok = m.pins.GetOldest() {
		m.pins.RemoveOldest()
	}
	key := pinKey(claim)
	if pin, ok := m.pins.Peek(key); ok && pin.value != claim.Replaces {
		return Outcome{Pin: pin.value, Won: -1}
	}
	if outcome.Won < 0 {
		m.pins.Remove(key)
	} else {
		m.pins.Add(key, memoryPin{claim.Pins[0], now.Add(pinLifetime)})
	}
	return outcome
}

// prefix puts a namespace's keys in one slot of a Redis Cluster, as a script needs.
func prefix(claim Claim) string { return "stadion:{" + claim.Namespace + "}:" }

func pinKey(claim Claim) string { return prefix(claim) + "key:" + claim.Key }
