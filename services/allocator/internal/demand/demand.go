// Package demand counts the requests that found no server, and streams the counts to the autoscaler.
package demand

import (
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	allocatorv1 "stadion.dev/stadion/gen/go/stadion/allocator/v1"
)

const (
	// window is how many seconds a refused request counts for.
	window = 10
	// maxKinds and maxKindBytes keep a message under gRPC's default limit. Requests beyond them are served, not counted.
	maxKinds     = 1024
	maxKindBytes = 2048
	// minInterval lets a burst of misses share a message. The first one goes out at once.
	minInterval = 20 * time.Millisecond
)

// Board is one allocator's unmet demand.
type Board struct {
	allocatorv1.UnimplementedDemandServiceServer
	now func() time.Time

	mu      sync.Mutex
	kinds   map[string]*tally
	changed chan struct{}
}

type tally struct {
	kind    *allocatorv1.Demand
	waiting int32
	missed  map[int64]int32 // by second
}

// NewBoard returns an empty board.
func NewBoard(now func() time.Time) *Board {
	return &Board{now: now, kinds: map[string]*tally{}, changed: make(chan struct{})}
}

// Waiting counts a request as waiting until done is called. A nil kind is no demand.
func (b *Board) Waiting(kind *allocatorv1.Demand) (done func()) {
	t := b.update(kind, func(t *tally) { t.waiting++ })
	if t == nil {
		return func() {}
	}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		t.waiting--
		b.announce()
	}
}

// Missed counts a request that was refused for lack of capacity.
func (b *Board) Missed(kind *allocatorv1.Demand) {
	b.update(kind, func(t *tally) { t.missed[b.now().Unix()]++ })
}

func (b *Board) update(kind *allocatorv1.Demand, change func(*tally)) *tally {
	key, err := proto.MarshalOptions{Deterministic: true}.Marshal(kind)
	if kind == nil || err != nil || len(key) > maxKindBytes {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.kinds[string(key)]
	if t == nil {
		if len(b.kinds) >= maxKinds && !b.makeRoom() {
			return nil
		}
		t = &tally{kind: kind, missed: map[int64]int32{}}
		b.kinds[string(key)] = t
	}
	t.expire(b.now())
	change(t)
	b.announce()
	return t
}

// makeRoom drops some kind that nobody waits for, so that a flood of odd selectors cannot keep a real one out.
func (b *Board) makeRoom() bool {
	for key, t := range b.kinds {
		if t.waiting == 0 {
			delete(b.kinds, key)
			return true
		}
	}
	return false
}

func (t *tally) expire(now time.Time) {
	maps.DeleteFunc(t.missed, func(second int64, _ int32) bool { return second <= now.Unix()-window })
}

func (b *Board) announce() {
	close(b.changed)
	b.changed = make(chan struct{})
}

// Snapshot returns the demand, and a channel that is closed when it next changes other than by ageing.
func (b *Board) Snapshot() (*allocatorv1.WatchDemandResponse, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	response := &allocatorv1.WatchDemandResponse{}
	for _, key := range slices.Sorted(maps.Keys(b.kinds)) {
		t := b.kinds[key]
		if t.expire(b.now()); t.waiting == 0 && len(t.missed) == 0 {
			delete(b.kinds, key)
			continue
		}
		demand := proto.CloneOf(t.kind)
		demand.Waiting = t.waiting
		for _, count := range t.missed {
			demand.Missed += count
		}
		response.Demands = append(response.Demands, demand)
	}
	return response, b.changed
}

// WatchDemand streams the demand whenever it changes.
func (b *Board) WatchDemand(_ *allocatorv1.WatchDemandRequest, stream grpc.ServerStreamingServer[allocatorv1.WatchDemandResponse]) error {
	var sent *allocatorv1.WatchDemandResponse
	for {
		current, changed := b.Snapshot()
		if sent == nil || !proto.Equal(sent, current) {
			if err := stream.Send(current); err != nil {
				return err
			}
			sent = current
			time.Sleep(minInterval)
		}
		var aged <-chan time.Time
		if len(current.Demands) > 0 {
			aged = time.After(time.Second)
		}
		select {
		case <-stream.Context().Done():
			return nil
		case <-changed:
		case <-aged:
		}
	}
}
