package sdkserver

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
)

const (
	// MaxWatchers bounds the open watches, over all protocols together.
	MaxWatchers = 256
	// A watcher that falls further behind than this skips the oldest versions. Its watch is not ended, because most
	// SDKs would never open another.
	maxLagVersions = 1024
	maxLagBytes    = 4 << 20

	firstVersionPatience = 10 * time.Second
)

// Feed hands each stored version of a server to its watchers. Publishing never waits for one.
type Feed struct {
	// begun is closed once there is a version.
	begun chan struct{}

	mu       sync.Mutex
	latest   version
	watchers map[*watcher]struct{}
	closed   bool
}

type version struct {
	server *sdkpb.GameServer
	size   int
}

type watcher struct {
	wake   chan struct{}
	unsent []version
	bytes  int
}

// NewFeed returns a feed that has no version yet.
func NewFeed() *Feed {
	return &Feed{begun: make(chan struct{}), watchers: map[*watcher]struct{}{}}
}

// Publish makes a version the latest, and says how many watchers will get it. It must not be changed afterwards.
func (f *Feed) Publish(server *sdkpb.GameServer) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.latest.server == nil {
		close(f.begun)
	}
	f.latest = version{server, proto.Size(server)}
	for watcher := range f.watchers {
		watcher.push(f.latest)
	}
	return len(f.watchers)
}

// Close ends each watch, once it has sent what was published.
func (f *Feed) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	for watcher := range f.watchers {
		watcher.nudge()
	}
}

// Latest returns the last version, and waits a while for the first.
func (f *Feed) Latest(ctx context.Context) (*sdkpb.GameServer, error) {
	select {
	case <-f.begun:
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	case <-time.After(firstVersionPatience):
		return nil, status.Error(codes.Unavailable, "the game server is not known yet")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest.server, nil
}

// Watch sends the latest version and then each new one, until sending fails, the context ends or the feed closes.
func (f *Feed) Watch(ctx context.Context, send func(*sdkpb.GameServer) error) error {
	w, err := f.subscribe()
	if err != nil {
		return err
	}
	defer f.unsubscribe(w)
	for {
		server, closed := f.next(w)
		switch {
		case server != nil:
			if err := send(server); err != nil {
				return err
			}
		case closed:
			return nil
		default:
			select {
			case <-w.wake:
			case <-ctx.Done():
				return status.FromContextError(ctx.Err()).Err()
			}
		}
	}
}

func (f *Feed) subscribe() (*watcher, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.watchers) >= MaxWatchers {
		return nil, status.Errorf(codes.ResourceExhausted, "%d watches are open, which is the limit; close one first", MaxWatchers)
	}
	w := &watcher{wake: make(chan struct{}, 1)}
	if f.latest.server != nil {
		w.push(f.latest)
	}
	f.watchers[w] = struct{}{}
	return w, nil
}

func (f *Feed) unsubscribe(w *watcher) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.watchers, w)
}

func (f *Feed) next(w *watcher) (server *sdkpb.GameServer, closed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(w.unsent) == 0 {
		return nil, f.closed
	}
	return w.pop(), false
}

func (w *watcher) push(v version) {
	for len(w.unsent) >= maxLagVersions || len(w.unsent) > 0 && w.bytes+v.size > maxLagBytes {
		w.pop()
	}
	w.unsent, w.bytes = append(w.unsent, v), w.bytes+v.size
	w.nudge()
}

func (w *watcher) pop() *sdkpb.GameServer {
	oldest := w.unsent[0]
	w.unsent[0] = version{}
	w.unsent, w.bytes = w.unsent[1:], w.bytes-oldest.size
	return oldest.server
}

func (w *watcher) nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}
