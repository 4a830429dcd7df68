// Package feed tells allocators of the servers that this replica can vouch for.
package feed

import (
	"context"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/follow"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/world"
)

// messageBytes is when a message is closed. With the largest server added, it stays under gRPC's 4 MiB.
const messageBytes = 512 << 10

// Feed fans changes out. A slow allocator costs at most one entry for each server, and delays no other.
type Feed struct {
	world   *world.World
	leading atomic.Bool

	mu          sync.Mutex
	subscribers map[*subscriber]struct{}
}

// New returns a feed without subscribers.
func New(world *world.World) *Feed {
	return &Feed{world: world, subscribers: map[*subscriber]struct{}{}}
}

type subscriber struct {
	wake follow.Signal
	// dirty is guarded by the feed's lock.
	dirty map[*holder.Held]struct{}
	// told belongs to the subscriber's own goroutine.
	told map[*holder.Held]standing
}

// Touch has a server assessed again.
func (f *Feed) Touch(h *holder.Held) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for s := range f.subscribers {
		s.dirty[h] = struct{}{}
		s.wake.Raise()
	}
}

// Lead adds the servers that have no session here, or withdraws them.
func (f *Feed) Lead(leading bool) {
	f.leading.Store(leading)
	f.mu.Lock()
	defer f.mu.Unlock()
	for s := range f.subscribers {
		s.wake.Raise()
	}
}

// Stream sends all that this replica reports, and then changes, until ctx ends.
func (f *Feed) Stream(ctx context.Context, all func() []*holder.Held, send func(*healthv1.WatchResponse) error) error {
	s := &subscriber{wake: follow.NewSignal(), dirty: map[*holder.Held]struct{}{}, told: map[*holder.Held]standing{}}
	f.mu.Lock()
	f.subscribers[s] = struct{}{}
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		delete(f.subscribers, s)
		f.mu.Unlock()
	}()

	var said *healthv1.WatchResponse
	for {
		leading := f.leading.Load()
		servers := f.takeDirty(s)
		whole := said == nil || said.Leading != leading
		if whole {
			servers = append(servers, all()...)
		}

		message, size := &healthv1.WatchResponse{}, 0
		for _, h := range servers {
			if size += f.report(s, h, leading, message); size >= messageBytes {
				message.Synced, message.Leading = said.GetSynced(), said.GetLeading()
				if err := send(message); err != nil {
					return err
				}
				message, size = &healthv1.WatchResponse{}, 0
			}
		}
		if size > 0 || whole {
			message.Synced, message.Leading = true, leading
			if err := send(message); err != nil {
				return err
			}
			said = &healthv1.WatchResponse{Synced: true, Leading: leading}
		}

		select {
		case <-s.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *Feed) takeDirty(s *subscriber) []*holder.Held {
	f.mu.Lock()
	defer f.mu.Unlock()
	servers := make([]*holder.Held, 0, len(s.dirty))
	for h := range s.dirty {
		servers = append(servers, h)
	}
	// Not cleared: a map that was once large stays slow to walk.
	s.dirty = map[*holder.Held]struct{}{}
	return servers
}

// report adds a server to the message if the subscriber's picture of it is out of date, and returns the bytes added.
func (f *Feed) report(s *subscriber, h *holder.Held, leading bool, message *healthv1.WatchResponse) int {
	snapshot := h.Snapshot()
	told, wasTold := s.told[h]
	if snapshot.Gone || !snapshot.Session && !leading {
		if !wasTold {
			return 0
		}
		delete(s.told, h)
		message.Withdrawn = append(message.Withdrawn, snapshot.Server.Uid)
		return len(snapshot.Server.Uid) + 2
	}
	now := assess(snapshot, surroundings{
		pod: f.world.PodOf(snapshot.Object), node: f.world.Node(snapshot.Server.NodeName), disowned: f.world.IsDisowned(snapshot.Object),
	})
	if wasTold && now == told {
		return 0
	}
	s.told[h] = now
	candidate := now.candidate(snapshot.Server)
	message.Candidates = append(message.Candidates, candidate)
	return proto.Size(candidate)
}
