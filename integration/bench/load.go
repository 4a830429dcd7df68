package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// requestTimeout is the deadline of each operation.
const requestTimeout = 30 * time.Second

// operation is done by one of several clients. n counts all clients' operations from 0.
type operation func(ctx context.Context, client, n int) error

// tally is the outcome of a load.
type tally struct {
	mu    sync.Mutex
	start time.Time
	// latencies are those of the operations that succeeded, in milliseconds.
	latencies   []float64
	lastSuccess time.Time
	failures    int
	firstError  error
}

func (t *tally) do(ctx context.Context, op operation, client, n int) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	start := time.Now()
	err := op(ctx, client, n)
	end := time.Now()

	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.latencies, t.lastSuccess = append(t.latencies, milliseconds(end.Sub(start))), end
	} else if t.failures++; t.firstError == nil {
		t.firstError = err
	}
}

func (t *tally) successes() int { return len(t.latencies) }

// rate ends at the last success, so that a few slow failures do not hide it.
func (t *tally) rate() float64 {
	return float64(t.successes()) / t.lastSuccess.Sub(t.start).Abs().Seconds()
}

// paced starts count operations at a steady rate, whether or not the earlier ones have ended.
func paced(ctx context.Context, count int, perSecond float64, op operation) *tally {
	t := &tally{start: time.Now()}
	var running sync.WaitGroup
	for n := 0; n < count && ctx.Err() == nil; n++ {
		sleep(ctx, time.Until(t.start.Add(time.Duration(float64(n)/perSecond*float64(time.Second)))))
		running.Go(func() { t.do(ctx, op, n, n) })
	}
	running.Wait()
	return t
}

// flatOut has each client start an operation as soon as its last has ended, while more is true.
func flatOut(ctx context.Context, clients int, more func(n int) bool, op operation) *tally {
	t := &tally{start: time.Now()}
	var next atomic.Int64
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			for n := int(next.Add(1)) - 1; more(n) && ctx.Err() == nil; n = int(next.Add(1)) - 1 {
				t.do(ctx, op, client, n)
			}
		})
	}
	running.Wait()
	return t
}

func times(count int) func(int) bool { return func(n int) bool { return n < count } }

func lasting(duration time.Duration) func(int) bool {
	end := time.Now().Add(duration)
	return func(int) bool { return time.Now().Before(end) }
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
