package chaos

import (
	"context"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

// suffering is what a matchmaker went through.
type suffering struct {
	requests int
	failures []error
	slowest  time.Duration
	// lastBad is when the last request that failed, or took over a second, was answered.
	lastBad time.Duration
}

// balancedClient spreads its requests over the allocators that are up, as a Service does. It never retries.
func balancedClient(env *testenv.Env) allocation.AllocationServiceClient {
	replicas := manual.NewBuilderWithScheme("allocators")
	var state resolver.State
	for _, address := range env.AllocatorGRPC {
		state.Addresses = append(state.Addresses, resolver.Address{Addr: address})
	}
	replicas.InitialState(state)
	conn, err := grpc.NewClient("allocators:///", grpc.WithResolvers(replicas), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig":[{"round_robin":{}}]}`))
	require.NoError(env.T, err)
	env.T.Cleanup(func() { conn.Close() })
	return allocation.NewAllocationServiceClient(conn)
}

// allocateSteadily makes 20 requests a second until the result is called.
func allocateSteadily(env *testenv.Env) (finish func() suffering) {
	var (
		s       suffering
		mu      sync.Mutex
		running sync.WaitGroup
	)
	client, began := balancedClient(env), time.Now()
	loading, stop := context.WithTimeout(env.T.Context(), time.Hour)
	request := func() {
		ctx, cancel := context.WithTimeout(env.T.Context(), 30*time.Second)
		defer cancel()
		called := time.Now()
		_, err := client.Allocate(ctx, env.Request(nil))
		took := time.Since(called)
		mu.Lock()
		defer mu.Unlock()
		s.requests, s.slowest = s.requests+1, max(s.slowest, took)
		if err != nil {
			s.failures = append(s.failures, err)
		}
		if err != nil || took > time.Second {
			s.lastBad = time.Since(began)
		}
	}
	running.Go(func() {
		for ticks := time.Tick(50 * time.Millisecond); loading.Err() == nil; <-ticks {
			running.Go(request)
		}
	})
	return func() suffering {
		stop()
		running.Wait()
		return s
	}
}

// The times are logged for docs/reliability.md, and not asserted.
func TestAllocationGoesOnThroughEachLoss(t *testing.T) {
	testenv.SimulatedAlone(t)
	outage := map[bool]time.Duration{false: time.Second, true: 8 * time.Second}[testenv.Long()]
	losing := func(signal syscall.Signal, processes ...string) func(*testenv.Env) {
		return func(env *testenv.Env) {
			for _, process := range processes {
				resume := env.Stop(signal, process)
				time.Sleep(outage)
				resume()
			}
		}
	}
	for _, c := range []struct {
		name    string
		lose    func(*testenv.Env)
		mayFail bool
	}{
		{"Redis is gone", func(env *testenv.Env) {
			env.Redis.Stop()
			time.Sleep(outage)
			require.NoError(env.T, env.Redis.Start())
		}, false},
		{"Redis hangs", func(env *testenv.Env) {
			require.NoError(env.T, env.Redis.Signal(syscall.SIGSTOP))
			time.Sleep(outage)
			require.NoError(env.T, env.Redis.Signal(syscall.SIGCONT))
		}, false},
		{"each health replica stops", losing(syscall.SIGTERM, "health-0", "health-1"), false},
		{"an allocator stops", losing(syscall.SIGTERM, "allocator-0"), false},
		{"each health replica is killed", losing(syscall.SIGKILL, "health-0", "health-1"), false},
		// Only what is in flight there may fail: the others serve everything while it is still down.
		{"an allocator is killed", func(env *testenv.Env) {
			defer env.Stop(syscall.SIGKILL, "allocator-1")()
			time.Sleep(outage)
			client := balancedClient(env)
			for range 2 * len(env.AllocatorGRPC) {
				_, err := client.Allocate(env.T.Context(), env.Request(nil))
				require.NoError(env.T, err)
			}
		}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			env := testenv.SimulatedAlone(t)
			env.ReadyFleet("steady", 60, testenv.Annotate(devenv.MatchLength, "100ms"), testenv.Annotate(devenv.MatchEnd, "Ready"))
			finish := allocateSteadily(env)
			testenv.Eventually(t, func(c *assert.CollectT) { require.NotEmpty(c, env.Servers(names.Allocated)) })
			c.lose(env)
			s := finish()
			t.Logf("%d requests, %d failed, the slowest took %s, and the last bad one ended after %s",
				s.requests, len(s.failures), s.slowest.Round(time.Millisecond), s.lastBad.Round(time.Millisecond))
			require.True(t, c.mayFail || len(s.failures) == 0, "%v", s.failures)
			env.AwaitServers(60, names.Ready)
		})
	}
}

func TestMatchesOutliveTheWholeControlPlane(t *testing.T) {
	outage := map[bool]time.Duration{false: 2 * time.Second, true: 10 * time.Minute}[testenv.Long()]
	t.Parallel()
	env := testenv.Private(t, nil)
	env.ReadyFleet("match", 3)
	env.Allocate(nil)
	env.Allocate(nil)
	matches := env.AwaitServers(2, names.Allocated)

	resume := env.Stop(syscall.SIGKILL, "health-0", "health-1", "fleet-0", "autoscaler-0", "allocator-0", "kube-apiserver", "etcd")
	for end := time.Now().Add(outage); time.Now().Before(end); time.Sleep(time.Second) {
		for _, gs := range matches {
			require.Equal(t, "ACK: LABEL round played", env.Say(gs, "LABEL round played"))
		}
	}
	resume()

	for _, gs := range matches {
		env.Await(gs, func(c *assert.CollectT) { require.Equal(c, "played", gs.Labels[names.SDKPrefix+"round"]) })
		require.Equal(t, names.Allocated, gs.Status.State)
		require.Zero(t, env.Pod(gs.Name).Status.ContainerStatuses[0].RestartCount)
	}
	env.Allocate(nil)
}
