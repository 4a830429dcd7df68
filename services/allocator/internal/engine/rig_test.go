package engine

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/services/allocator/internal/claims"
	"stadion.dev/stadion/services/allocator/internal/demand"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// holder runs the real state machine behind health's protocol, on a virtual clock, so that a test can have one exact
// interleaving. The integration tests have health itself.
type holder struct {
	mu      sync.Mutex
	servers map[string]*healthv1.Server
	feeds   []chan *healthv1.WatchResponse
	// writeTime passes between a verdict and anybody hearing of it.
	writeTime time.Duration
	// losses is how many of the next answers are lost.
	losses int
}

func (h *holder) add(count int, capacity int64) {
	for range count {
		h.mu.Lock()
		name := fmt.Sprintf("s%03d", len(h.servers))
		server := &healthv1.Server{
			Namespace: "a", Name: name, Uid: name, Version: 1, State: names.Ready, NodeName: "x",
			Counters: map[string]*healthv1.Counter{"rooms": {Capacity: capacity}},
		}
		h.servers[name] = server
		h.mu.Unlock()
		h.publish(server)
	}
	synctest.Wait()
}

func (h *holder) publish(server *healthv1.Server) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, feed := range h.feeds {
		feed <- &healthv1.WatchResponse{Candidates: []*healthv1.Candidate{{Server: server, Session: true, Offered: true}}, Synced: true, Leading: true}
	}
}

// endMatches makes every Allocated server Ready again.
func (h *holder) endMatches() {
	var freed []*healthv1.Server
	h.mu.Lock()
	for name, server := range h.servers {
		if server.State == names.Allocated {
			server = proto.CloneOf(server)
			server.State, server.Version, server.Ledger.Released = names.Ready, server.Version+1, server.Ledger.Allocations
			h.servers[name], freed = server, append(freed, server)
		}
	}
	h.mu.Unlock()
	for _, server := range freed {
		h.publish(server)
	}
	synctest.Wait()
}

// counts lists how many allocations each used server has had.
func (h *holder) counts() (counts []uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, server := range h.servers {
		if count := server.GetLedger().GetAllocations(); count > 0 {
			counts = append(counts, count)
		}
	}
	return counts
}

func (h *holder) Allocate(ctx context.Context, in *healthv1.AllocateRequest, _ ...grpc.CallOption) (*healthv1.AllocateResponse, error) {
	h.mu.Lock()
	result := lifecycle.Step(h.servers[in.Name], lifecycle.Allocate{Allocation: in.Allocation}, time.Now())
	if result.Changed {
		result.Server.Version++
		h.servers[in.Name] = result.Server
		time.AfterFunc(h.writeTime, func() { h.publish(result.Server) })
	}
	lost := h.losses > 0
	h.losses--
	h.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	case <-time.After(h.writeTime):
	}
	if lost {
		return nil, status.Error(codes.Unavailable, "the answer was lost")
	}
	return &healthv1.AllocateResponse{Server: result.Server, Refusal: result.Refusal, Repeated: result.Repeated}, nil
}

func (h *holder) Watch(ctx context.Context, _ *healthv1.WatchRequest, _ ...grpc.CallOption) (grpc.ServerStreamingClient[healthv1.WatchResponse], error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	first, batches := &healthv1.WatchResponse{Synced: true, Leading: true}, make(chan *healthv1.WatchResponse, 10_000)
	for _, server := range h.servers {
		first.Candidates = append(first.Candidates, &healthv1.Candidate{Server: server, Session: true, Offered: true})
	}
	batches <- first
	h.feeds = append(h.feeds, batches)
	return feed{ctx: ctx, batches: batches}, nil
}

type feed struct {
	grpc.ClientStream
	ctx     context.Context
	batches chan *healthv1.WatchResponse
}

func (f feed) Recv() (*healthv1.WatchResponse, error) {
	select {
	case batch := <-f.batches:
		return batch, nil
	case <-f.ctx.Done():
		return nil, f.ctx.Err()
	}
}

type rig struct {
	*holder
	t        *testing.T
	board    *demand.Board
	stopping chan struct{}
}

func simulate(t *testing.T, test func(t *testing.T, r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		h := &holder{servers: map[string]*healthv1.Server{}, writeTime: 3 * time.Millisecond}
		test(t, &rig{holder: h, t: t, board: demand.NewBoard(time.Now), stopping: make(chan struct{})})
	})
}

func (r *rig) unconnected() *Engine {
	return New(claims.NewMemory(), r.board, DefaultLimits, r.stopping)
}

func (r *rig) engine() *Engine { return r.sharing(claims.NewMemory()) }

func (r *rig) sharing(store claims.Store) *Engine {
	e := New(store, r.board, DefaultLimits, r.stopping)
	go e.Follow(r.t.Context(), "health", r.holder)
	synctest.Wait()
	return e
}

func (r *rig) request(spec string) request.Request {
	resource := &allocationv1.GameServerAllocation{}
	resource.Namespace = "a"
	require.NoError(r.t, yaml.UnmarshalStrict([]byte(spec), &resource.Spec))
	parsed, err := request.New(resource, request.Caller{})
	require.NoError(r.t, err)
	return parsed
}

// start sends a request, and returns once it has ended or is waiting for something.
func (r *rig) start(ctx context.Context, e *Engine, spec string) <-chan error {
	outcome, parsed := make(chan error, 1), r.request(spec)
	go func() {
		_, err := e.Allocate(ctx, parsed)
		outcome <- err
	}()
	synctest.Wait()
	return outcome
}
