package integration

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
)

func TestAllocationWithALostReplyIsFoundAgainByItsKey(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	env.ReadyFleet("game", 10)
	request := allocationRequest(env, `"requestKey": "match-1"`)

	link := testenv.NewProxy(t, env.AllocatorGRPC[0])
	lossy := allocation.NewAllocationServiceClient(env.Dial(link.Address))
	_, err := lossy.Allocate(t.Context(), &allocation.AllocationRequest{})
	require.Equal(t, codes.InvalidArgument, status.Code(err), "the connection is up")
	link.Set(testenv.Fault{DropReplies: true})
	go lossy.Allocate(t.Context(), request) //nolint:errcheck // Its reply is lost.
	given := env.AwaitServers(1, names.Allocated)[0]

	assert.Equal(t, given.Name, allocationMust(env, 1, request).GameServerName)
	env.Redis.Stop()
	require.NoError(t, env.Redis.Start())
	env.Restart(syscall.SIGKILL, "allocator-0")
	assert.Equal(t, given.Name, allocationMust(env, 0, request).GameServerName, "with nothing left but the server itself")

	_, err = env.Allocator(2).Allocate(t.Context(), allocationRequest(env, `"requestKey": "match-1", "scheduling": "Distributed"`))
	allocationRefused(t, err, codes.InvalidArgument, "KeyReused")
	assert.Len(t, env.Servers(names.Allocated), 1)

	env.Edit(given, func() { given.Status.State = names.RequestReady })
	env.AwaitState(given, names.Ready)
	testenv.Eventually(t, func(c *assert.CollectT) {
		_, err = env.Allocator(1).Allocate(t.Context(), request)
		allocationRefused(c, err, codes.FailedPrecondition, "MatchEnded")
	})
	assert.Empty(t, env.Servers(names.Allocated))
}

func TestAllocationsThatRaceUnderOneKeyGetOneServer(t *testing.T) {
	env := testenv.SimulatedAlone(t) // On a starved machine Redis would be given up as slow.
	env.ReadyFleet("game", 10)
	for i := range 5 {
		assert.Len(t, allocationBurst(env, 9, 1, allocationRequest(env, fmt.Sprintf(`"requestKey": "match-%d", "scheduling": "Distributed"`, i))), 1)
	}
	assert.Len(t, env.Servers(names.Allocated), 5)
}

func TestAllocationStaysExactWhileRedisHangs(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	env.ReadyFleet("game", 60)
	awaitRedis := func(up float64) {
		testenv.Eventually(t, func(c *assert.CollectT) { require.Equal(c, up, allocationMetric(c, env, "stadion_allocator_redis_up")) })
	}
	awaitRedis(1)
	require.NoError(t, env.Redis.Signal(syscall.SIGSTOP))
	defer awaitRedis(1)
	defer env.Redis.Signal(syscall.SIGCONT) //nolint:errcheck // Waiting for it shows any failure.

	assert.Len(t, allocationBurst(env, 12, 5, env.Request(nil)), 60)
	awaitRedis(0)
}

func TestAllocationWaitsForHealthToComeBackAndReportsNoLackOfCapacity(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	env.ReadyFleet("game", 12)
	resume := env.Stop(syscall.SIGTERM, "health-0", "health-1")
	var resuming sync.WaitGroup
	defer resuming.Wait()
	resuming.Go(func() {
		defer resume()
		testenv.Eventually(t, func(c *assert.CollectT) {
			require.EqualValues(c, 4, allocationMetric(c, env, "stadion_allocator_requests_in_flight"))
		})
	})
	assert.Len(t, allocationBurst(env, 12, 1, env.Request(nil)), 12)
}

func TestAllocationsWhoseCallersGaveUpAreNotServedLater(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	env.ReadyFleet("game", 3)
	allocator := env.Allocator(0)
	resume := env.Stop(syscall.SIGTERM, "health-0", "health-1")
	var impatient sync.WaitGroup
	for range 300 {
		impatient.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			_, err := allocator.Allocate(ctx, env.Request(nil))
			assert.Equal(t, codes.DeadlineExceeded, status.Code(err))
		})
	}
	impatient.Wait()
	resume()

	allocationMust(env, 0, env.Request(nil))
	assert.Zero(t, allocationMetric(t, env, "stadion_allocator_requests_in_flight"))
	assert.Len(t, env.Servers(names.Allocated), 1)
}
