//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"stadion.dev/stadion/api/names"
)

const shownFailures = 10

// load makes a call at a steady rate, and fails the test if any fails.
type load struct {
	calls, failures atomic.Int64
	stop            func()
}

func startLoad(t *testing.T, perSecond int, call func(ctx context.Context, n int) error) *load {
	ticking, stopTicking := context.WithCancel(t.Context())
	var running sync.WaitGroup
	l := &load{}
	l.stop = sync.OnceFunc(func() {
		stopTicking()
		running.Wait()
		t.Logf("%d calls, %d failed", l.calls.Load(), l.failures.Load())
	})
	t.Cleanup(l.stop)
	running.Go(func() {
		ticks := time.Tick(time.Second / time.Duration(perSecond))
		for n := 0; ; n++ {
			select {
			case <-ticking.Done():
				return
			case <-ticks:
			}
			running.Go(func() {
				ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
				defer cancel()
				if err := call(ctx, n); err != nil && l.failures.Add(1) <= shownFailures {
					t.Errorf("%s: %v", time.Now().Format(time.TimeOnly), err)
				}
				l.calls.Add(1)
			})
		}
	})
	return l
}

// await lets some more calls finish.
func (l *load) await(t *testing.T, calls int64) {
	target := l.calls.Load() + calls
	eventually(t, func(ct *assert.CollectT) { assert.GreaterOrEqual(ct, l.calls.Load(), target) })
}

// startAllocating plays short matches, over both routes in turn. Each game offers its server again at once.
func (c *cluster) startAllocating(t *testing.T, namespace string, perSecond int) *load {
	routes := []allocator{c.overGRPC(t), c.overKubernetes}
	return startLoad(t, perSecond, func(ctx context.Context, n int) error {
		m, err := routes[n%len(routes)](ctx, namespace)
		if err != nil {
			return err
		}
		// A Ready that is said before the game has heard of its allocation does not undo it.
		for heard := ""; !strings.Contains(heard, names.Allocated); {
			if heard, err = exchange(m.address, "GAMESERVER"); err != nil || ctx.Err() != nil {
				return fmt.Errorf("%s did not hear of its allocation: %w", m.name, errors.Join(err, ctx.Err()))
			}
		}
		return m.ask("READY")
	})
}
