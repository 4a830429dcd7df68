package integration

import (
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/stored"
	"stadion.dev/stadion/sdk"
)

func sdkReady(env *testenv.Env, options ...testenv.Option) *sdkTarget {
	return sdkOf(env, env.ReadyServer("arena", append([]testenv.Option{sdkValues}, options...)...))
}

func sdkPlayers(list agonesv1.ListStatus) testenv.Option {
	return func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) { spec.Lists["players"] = list }
}

// sdkStrictHealth condemns a game after 4 seconds of silence, or 7 from its start.
func sdkStrictHealth(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
	spec.Health = agonesv1.Health{InitialDelaySeconds: 2, PeriodSeconds: 1, FailureThreshold: 4}
}

func sdkStates(gs *agonesv1.GameServer) (states []string) {
	for _, transition := range stored.History(gs.Annotations) {
		states = append(states, transition.GetState())
	}
	return states
}

func TestASlowImagePullDoesNotCountAsFailedHealth(t *testing.T) {
	env := testenv.Process(t)
	// An init container holds the game back as a pull would. Local mode is a program that ends after a set time.
	slow := func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		pod.Spec.InitContainers = []corev1.Container{{
			Name: "pull", Image: "stadion-sidecar", Args: []string{"--local", "--timeout=9", "--grpc-port=0", "--http-port=0"},
		}}
	}
	pinging := testenv.GameServer("pinging", sdkStrictHealth, slow, testenv.Args("--ping-interval=200ms"))
	silent := testenv.GameServer("silent", sdkStrictHealth, slow, testenv.Args("--ping-interval=0"))
	env.Create(pinging, silent)

	env.AwaitState(silent, names.Unhealthy)
	history := stored.History(silent.Annotations)
	verdict := history[len(history)-1]
	assert.Equal(t, names.CauseMissedPings, verdict.GetCause())
	assert.Contains(t, sdkStates(silent), names.Ready, "it was not judged before it had started")
	env.AwaitState(pinging, names.Ready)
	assert.NotContains(t, sdkStates(pinging), names.Unhealthy)
}

func TestRESTCallsOnCountersAndListsAreStoredOnAFleetServer(t *testing.T) {
	env := testenv.Process(t)
	env.ReadyFleet("arena", 1, sdkValues)
	s := sdkOf(env, env.AwaitServers(1, names.Ready)[0])
	s.checkValuesOverREST(t)
	env.Get(s.gs)
	assert.Equal(t, agonesv1.CounterStatus{Count: 5, Capacity: 64}, s.gs.Status.Counters["rooms"])
	assert.Equal(t, agonesv1.ListStatus{Capacity: 30, Values: []string{"bob"}}, s.gs.Status.Lists["players"])
}

func TestWatchesThatLeaveTogetherHarmNoOther(t *testing.T) {
	s := sdkReady(testenv.Process(t))
	s.await(t, sdkIs(names.Ready))
	var watches []*sdkWatch
	for range 5 {
		watches = append(watches, s.watch(t))
		require.Equal(t, names.Ready, watches[len(watches)-1].nextState(t))
	}
	for _, watch := range watches[1:] {
		go watch.client.Close()
	}
	s.allocate(t, "one")
	assert.Equal(t, names.Allocated, watches[0].nextState(t))
	assert.Equal(t, names.Allocated, s.watch(t).nextState(t))
	for _, sidecar := range s.env.Pod(s.gs.Name).Status.InitContainerStatuses {
		assert.Zero(t, sidecar.RestartCount)
	}
}

func TestBusyAllocationDoesNotStarveTheGamesWrites(t *testing.T) {
	s := sdkReady(testenv.Process(t), sdkPlayers(agonesv1.ListStatus{Capacity: 1000}))
	sessions := 80
	if testenv.Long() {
		sessions = 600
	}
	watch, allocator := s.watch(t), s.env.Allocator(0)
	watch.next(t)
	allocated := make(chan error, 1)
	go func() {
		defer close(allocated)
		pace := rate.NewLimiter(20, 1)
		for i := 0; i < sessions && pace.Wait(t.Context()) == nil; i++ {
			request := s.request("shared")
			request.Lists = map[string]*allocation.ListAction{"players": {AddValues: []string{fmt.Sprint(i)}}}
			if _, err := allocator.Allocate(t.Context(), request); err != nil {
				allocated <- err
				watch.client.Close()
				return
			}
		}
	}()

	// The game removes each value when it first sees it.
	seen, previous := map[string]bool{}, []string(nil)
	for len(seen) < sessions || len(previous) > 0 {
		values := watch.next(t).GetStatus().GetLists()["players"].GetValues()
		for _, value := range values {
			if !slices.Contains(previous, value) {
				require.False(t, seen[value], "%s came back", value)
				seen[value] = true
				_, err := s.game.RemoveFromList(t.Context(), "players", value)
				require.NoError(t, err)
			}
		}
		previous = values
	}
	require.NoError(t, <-allocated)
	s.env.Get(s.gs)
	assert.Empty(t, s.gs.Status.Lists["players"].Values)
}

func TestTheLastSeatGoesToTheGameOrTheAllocationNeverBoth(t *testing.T) {
	seated := []string{"1", "2", "3", "4", "5", "6", "7", "8", "9"}
	s := sdkReady(testenv.Process(t), sdkPlayers(agonesv1.ListStatus{Capacity: 10, Values: seated}))
	allocator := s.env.Allocator(0)
	request := s.request("opening")
	request.Counters = map[string]*allocation.CounterAction{"unknown": {Action: wrapperspb.String("Increment"), Amount: wrapperspb.Int64(1)}}
	_, err := allocator.Allocate(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, corev1.EventTypeWarning, s.env.AwaitEvent(s.gs.Name, `counter "unknown"`).Type)

	request = s.request("seat")
	request.WaitSeconds = 0
	request.Lists = map[string]*allocation.ListAction{"players": {AddValues: []string{"B"}}}
	for _, selector := range request.GameServerSelectors {
		selector.Lists = map[string]*allocation.ListSelector{"players": {MinAvailable: 1}}
	}
	for round := range 12 {
		byGame := make(chan error, 1)
		// The game is later each round, so that the two meet at different points.
		time.AfterFunc(time.Duration(round)*500*time.Microsecond, func() {
			_, err := s.game.AddToList(t.Context(), "players", "A")
			byGame <- err
		})
		_, allocationErr := allocator.Allocate(t.Context(), request)
		winner := "A"
		if gameErr := <-byGame; gameErr == nil {
			require.Equal(t, codes.ResourceExhausted, status.Code(allocationErr), "both were given the seat")
		} else {
			require.NoError(t, allocationErr, "neither was given the seat")
			require.ErrorContains(t, gameErr, "out of range")
			winner = "B"
		}
		s.awaitPlayers(t, append(slices.Clip(seated), winner))
		_, err := s.game.RemoveFromList(t.Context(), "players", winner)
		require.NoError(t, err)
		s.awaitPlayers(t, seated)
	}
}

func (s *sdkTarget) awaitPlayers(t *testing.T, want []string) {
	t.Helper()
	s.await(t, func(gs *sdk.GameServer) bool {
		return slices.Equal(want, gs.GetStatus().GetLists()["players"].GetValues())
	})
}

func TestAMatchOutlivesItsSidecar(t *testing.T) {
	s := sdkReady(testenv.Process(t), sdkStrictHealth, testenv.Args("--ping-interval=200ms"))
	s.allocate(t, "one")
	s.await(t, sdkIs(names.Allocated))
	require.Equal(t, "COUNTER: 2/64", s.env.Say(s.gs, "COUNTER_ADD rooms 1"))
	s.env.Await(s.gs, func(c *assert.CollectT) { require.EqualValues(c, 2, s.gs.Status.Counters["rooms"].Count) })
	pid := s.signal(t, syscall.SIGKILL)
	testenv.Eventually(t, func(c *assert.CollectT) { require.Error(c, syscall.Kill(pid, 0)) })

	s.await(t, sdkIs(names.Allocated))
	assert.Equal(t, "COUNTER: 3/64", s.env.Say(s.gs, "COUNTER_ADD rooms 1"), "the new sidecar's first call is not taken for a repeat")
	// The reservation lasts longer than a silent game would, so Ready shows that its pings reach the new sidecar.
	assert.Equal(t, "ACK: RESERVE 8s", s.env.Say(s.gs, "RESERVE 8s"))
	s.env.AwaitState(s.gs, names.Ready)
	assert.EqualValues(t, 3, s.gs.Status.Counters["rooms"].Count)
}

func TestTheSDKWorksWhileHealthIsAwayAndCatchesUpAfterwards(t *testing.T) {
	env := testenv.ProcessAlone(t)
	s := sdkReady(env)
	s.allocate(t, "one")
	s.await(t, sdkIs(names.Allocated))
	resume := env.Stop(syscall.SIGTERM, "health-0", "health-1")

	s.curl(t, "POST", "/health", "")
	require.NoError(t, s.game.SetLabel(t.Context(), "winner", "blue"))
	sdkRefused(t, s.game.SetLabel(t.Context(), "winner", "both teams"), codes.InvalidArgument, "invalid label")
	for count := range int64(63) {
		counter, err := s.game.AddToCounter(t.Context(), "rooms", 1)
		require.NoError(t, err)
		require.Equal(t, count+2, counter.GetCount())
	}
	_, err := s.game.AddToCounter(t.Context(), "rooms", 1)
	sdkRefused(t, err, codes.Unknown, "out of range")
	require.NoError(t, s.game.Ready(t.Context()))
	env.Get(s.gs)
	require.Equal(t, names.Allocated, s.gs.Status.State)

	resume()
	env.AwaitState(s.gs, names.Ready)
	assert.EqualValues(t, 64, s.gs.Status.Counters["rooms"].Count)
	assert.Equal(t, "blue", s.gs.Labels[names.SDKPrefix+"winner"])
	assert.Equal(t, s.gs.Name, env.Allocate(nil).GetGameServerName())
}

func TestStadionSDKRefusesAServerThatHasASidecar(t *testing.T) {
	env := testenv.Process(t)
	env.Create(testenv.GameServer("arena"))
	output, err := exec.CommandContext(t.Context(), testenv.Bin("stadion"), "sdk", "arena",
		"--kubeconfig", env.Kubeconfig, "-n", env.Namespace, "--grpc-port=0", "--http-port=0").CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(output), "no annotation "+names.DevAddressAnnotation)
}
