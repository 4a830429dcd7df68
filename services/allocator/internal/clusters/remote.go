package clusters

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/metrics"
	"stadion.dev/stadion/services/allocator/internal/request"
)

const (
	maxRounds  = 7
	firstPause = 100 * time.Millisecond
	// An endpoint that fails maxFailures calls in a row is skipped for skipTime.
	maxFailures  = 3
	skipTime     = 10 * time.Second
	probeTimeout = 3 * time.Second
	// minFairTimeout keeps one hasty caller from having a sound cluster skipped for everybody.
	minFairTimeout = 500 * time.Millisecond
)

// remote is another cluster's allocator.
type remote struct {
	name      string
	endpoints []*endpoint
}

type endpoint struct {
	address string
	conn    *grpc.ClientConn

	mu          sync.Mutex
	failures    int
	failedAt    time.Time
	probeFailed bool
}

func (e *endpoint) isDown() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.probeFailed || e.failures >= maxFailures && time.Since(e.failedAt) < skipTime
}

func (e *endpoint) record(answered bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if answered {
		e.failures, e.probeFailed = 0, false
	} else {
		e.failures, e.failedAt = e.failures+1, time.Now()
	}
}

// probe connects, and asks for the allocator's health. One that serves no health check has still been reached.
func (e *endpoint) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := grpc_health_v1.NewHealthClient(e.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	if status.Code(err) == codes.Unimplemented {
		err = nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.probeFailed && err == nil {
		e.failures = 0
	}
	e.probeFailed = err != nil
	return err
}

func (r *remote) up() []*endpoint {
	return slices.DeleteFunc(slices.Clone(r.endpoints), (*endpoint).isDown)
}

type attemptLimits struct {
	call, total time.Duration
	othersLeft  bool
	// pinned says that an earlier request with the key went to this cluster.
	pinned bool
}

// allocate calls the endpoints in turn, round after round, until one gives a final answer.
func (r *remote) allocate(caller context.Context, leg request.Request, limits attemptLimits) (*allocation.AllocationResponse, error) {
	message, err := allocationwire.ToRequest(&allocationv1.GameServerAllocation{ObjectMeta: metav1.ObjectMeta{Namespace: leg.Namespace}, Spec: leg.Spec})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(caller, limits.total)
	defer cancel()

	endpoints, inDoubt := r.up(), false
	if len(endpoints) == 0 {
		endpoints = r.endpoints
	}
	for round := 0; round < maxRounds && len(endpoints) > 0; round, endpoints = round+1, r.up() {
		for i, e := range endpoints {
			deadline, _ := ctx.Deadline()
			timeout := time.Until(deadline)
			if i+1 < len(endpoints) && leg.Wait() == 0 {
				timeout /= 2 // An endpoint that never answers leaves time for the next.
			}
			var response *allocation.AllocationResponse
			var sent bool
			response, sent, err = r.call(ctx, e, message, min(limits.call, timeout))
			if isFinal(err) {
				e.record(true)
				if failure.ReasonOf(err) == failure.OutcomeUnknown {
					r.noteOrphan(ctx, leg, err)
				}
				return response, r.explain(err)
			}
			// A reason shows that the allocator itself said no, and so stored nothing.
			inDoubt = inDoubt || sent && failure.ReasonOf(err) == ""
			if caller.Err() == nil && (status.Code(err) != codes.DeadlineExceeded || timeout >= leg.Wait()+minFairTimeout) {
				e.record(false)
			}
		}
		// Only a call that may have been stored is worth making the next cluster wait for.
		if limits.othersLeft && !inDoubt || !pause(ctx, firstPause<<round) {
			break
		}
	}
	if inDoubt || limits.pinned {
		r.noteOrphan(ctx, leg, err)
	}
	return nil, r.explain(err)
}

func (r *remote) call(
	ctx context.Context, e *endpoint, message *allocation.AllocationRequest, timeout time.Duration,
) (response *allocation.AllocationResponse, sent bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var reached peer.Peer
	response, err = allocation.NewAllocationServiceClient(e.conn).Allocate(ctx, message, grpc.Peer(&reached))
	response, err = readReply(response, err)
	metrics.RemoteCalls.WithLabelValues(r.name, codeOf(err).String()).Inc()
	if err == nil {
		response.Source = e.address
	}
	return response, reached.Addr != nil, err
}

func (r *remote) noteOrphan(ctx context.Context, leg request.Request, cause error) {
	metrics.Orphans.WithLabelValues("remote").Inc()
	id, _ := leg.Identity()
	slog.WarnContext(ctx, "Another cluster may have allocated a server with nobody told",
		"cluster", r.name, "namespace", leg.Namespace, "receipt", id, "cause", r.explain(cause))
}

func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
