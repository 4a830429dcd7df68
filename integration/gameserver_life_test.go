package integration

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/stored"
)

func lastTransition(gs *agonesv1.GameServer) *healthv1.Transition {
	history := stored.History(gs.Annotations)
	return history[len(history)-1]
}

func requireEnded(env *testenv.Env, gs *agonesv1.GameServer, state, cause string) *healthv1.Transition {
	env.T.Helper()
	env.AwaitState(gs, state)
	require.Equal(env.T, cause, lastTransition(gs).Cause)
	return lastTransition(gs)
}

// shell makes the game a shell script.
func shell(script string) testenv.Option {
	return func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].Image, pod.Spec.Containers[0].Args = "sh", []string{"-c", script}
	}
}

func withHealth(health agonesv1.Health) testenv.Option {
	return func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) { spec.Health = health }
}

func TestTheSDKListensBeforeTheGameStarts(t *testing.T) {
	env := testenv.Process(t)
	gs := env.ReadyServer("impatient", withHealth(agonesv1.Health{InitialDelaySeconds: 10}),
		shell(`curl -sf -d {} "http://127.0.0.1:$AGONES_SDK_HTTP_PORT/ready" && exec sleep 600`))
	pod := env.Pod(gs.Name)
	env.Await(pod, func(c *assert.CollectT) { require.Equal(c, corev1.PodRunning, pod.Status.Phase) })
	require.Zero(t, pod.Status.ContainerStatuses[0].RestartCount)
}

func TestAGameThatCrashesBeforeReadyIsStartedAgain(t *testing.T) {
	env := testenv.Process(t)
	gs := env.ReadyServer("shaky", testenv.Args("--crash-before-ready=2", "--crash-file="+filepath.Join(t.TempDir(), "crashes")))
	pod := env.Pod(gs.Name)
	env.Await(pod, func(c *assert.CollectT) { require.EqualValues(c, 2, pod.Status.ContainerStatuses[0].RestartCount) })
	require.Equal(t, gs.Name, env.Allocate(nil).GameServerName)

	env.Say(gs, "CRASH")
	require.Contains(t, requireEnded(env, gs, names.Unhealthy, names.CauseCrash).Message, "code 1")
	env.AwaitEvent(gs.Name, "until you delete it")
}

func TestAGameThatKeepsCrashingIsUnhealthyAtTheThreshold(t *testing.T) {
	env := testenv.Process(t)
	gs := testenv.GameServer("broken", withHealth(agonesv1.Health{FailureThreshold: 2}), shell("exit 42"))
	env.Create(gs)
	require.Contains(t, requireEnded(env, gs, names.Unhealthy, names.CauseCrash).Message, "code 42, and has failed 2 times before Ready")
}

func TestMissedPingsCountOnlyWhileHealthIsEnabled(t *testing.T) {
	env := testenv.Process(t)
	strict := agonesv1.Health{InitialDelaySeconds: 1, PeriodSeconds: 1, FailureThreshold: 1}
	disabled := strict
	disabled.Disabled = true
	exempt := env.ReadyServer("exempt", withHealth(disabled), testenv.Args("--ping-interval=0"))
	watched := testenv.GameServer("watched", withHealth(strict), testenv.Args("--ping-interval=0"))
	env.Create(watched)

	requireEnded(env, watched, names.Unhealthy, names.CauseMissedPings)
	env.Get(exempt)
	require.Equal(t, names.Ready, exempt.Status.State, "it has been silent for longer")
}

func TestACleanExitDeletesTheServerAndLeavesItsHistory(t *testing.T) {
	env := testenv.Process(t)
	gs := env.ReadyServer("done")
	env.Allocate(nil)
	env.Say(gs, "QUIT")
	env.AwaitGone(gs)
	env.AwaitGone(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: gs.Name}})

	var states []string
	for _, transition := range stored.History(env.AwaitEvent(gs.Name, names.CauseCleanExit).Annotations) {
		states = append(states, transition.State)
	}
	require.Equal(t, []string{names.Ready, names.Allocated, names.Shutdown, names.Gone}, states[len(states)-4:])
}

func TestADeletedPodIsUnhealthyThoughItsGameExitsCleanly(t *testing.T) {
	env := testenv.Process(t)
	gs := env.ReadyServer("robbed")
	pod := env.Pod(gs.Name)
	env.Delete(pod)
	env.AwaitGone(pod)
	requireEnded(env, gs, names.Unhealthy, names.CausePodDeleted)

	env.Delete(gs)
	env.AwaitGone(gs)
	env.AwaitEvent(gs.Name, "Ended after")
}

func TestASecondContainerKeepsNoServerAlive(t *testing.T) {
	t.Parallel()
	logShipper := func(spec *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		spec.Container = "game"
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "logs", Image: "sh", Args: []string{"-c", "exec sleep 600"}})
	}
	for _, state := range []string{names.Scheduled, names.Ready, names.Allocated} {
		for command, cause := range map[string]string{"QUIT": names.CauseCleanExit, "CRASH": names.CauseCrash} {
			t.Run(command+" while "+state, func(t *testing.T) {
				env := testenv.Process(t)
				env.Create(testenv.Fleet("pair", 1, logShipper, testenv.Args("--ready=false")))
				gs := env.AwaitServers(1, names.Scheduled)[0]
				if state != names.Scheduled {
					env.Say(gs, "READY")
				}
				if state == names.Allocated {
					env.Allocate(nil)
				}
				env.AwaitState(gs, state)
				env.Say(gs, command)

				if command == "CRASH" && state == names.Scheduled {
					pod := env.Pod(gs.Name)
					env.Await(pod, func(c *assert.CollectT) { require.EqualValues(c, 1, pod.Status.ContainerStatuses[0].RestartCount) })
					env.Say(gs, "READY")
					env.AwaitState(gs, names.Ready)
					return
				}
				env.AwaitGone(gs)
				env.AwaitEvent(gs.Name, cause)
				require.NotEqual(t, gs.Name, env.AwaitServers(1, names.Scheduled)[0].Name)
			})
		}
	}
}

func TestADeletedServerKeepsItsSDKUntilItsGameLeaves(t *testing.T) {
	env := testenv.Process(t)
	grace := func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		pod.Spec.TerminationGracePeriodSeconds = new(int64(600))
	}
	quick, slow := env.ReadyServer("quick", grace), env.ReadyServer("slow", grace, testenv.Args("--linger=10m"))
	env.Delete(quick)
	env.Delete(slow)
	env.AwaitGone(quick)

	pod := env.Pod(slow.Name)
	env.Await(pod, func(c *assert.CollectT) { require.NotNil(c, pod.DeletionTimestamp) })
	require.Equal(t, "ACK: LABEL round last", env.Say(slow, "LABEL round last"))
	env.Await(slow, func(c *assert.CollectT) { require.Equal(c, "last", slow.Labels[names.SDKPrefix+"round"]) })
	requireNoCapacity(env)

	env.Say(slow, "EXIT")
	env.AwaitGone(slow)
	env.AwaitEvent(slow.Name, "somebody deleted it")
}

func TestTheAddressComesBeforeThePodIP(t *testing.T) {
	env := testenv.Simulated(t)
	waiting := testenv.GameServer("waiting", testenv.Annotate(devenv.RunDelay, "1h"))
	running := testenv.GameServer("running", testenv.Annotate(devenv.RunDelay, "1s"), testenv.Annotate(devenv.ReadyDelay, "never"))
	env.Create(waiting, running)

	env.AwaitState(waiting, names.Scheduled)
	require.Equal(t, "127.0.0.1", waiting.Status.Address)
	require.Equal(t, waiting.Spec.Ports[0].HostPort, waiting.Status.Ports[0].Port)
	env.Await(running, func(c *assert.CollectT) {
		require.NotEmpty(c, running.Status.Addresses)
		require.EqualValues(c, names.PodIPAddress, running.Status.Addresses[len(running.Status.Addresses)-1].Type)
	})
}

func TestAReservationEndsByItself(t *testing.T) {
	env := testenv.Process(t)
	gs := env.ReadyServer("held")
	env.Say(gs, "RESERVE 1s")
	env.Await(gs, func(c *assert.CollectT) { require.Equal(c, names.CauseReserveEnded, lastTransition(gs).Cause) })
	require.Equal(t, names.Ready, gs.Status.State)
	require.Nil(t, gs.Status.ReservedUntil)
}

func TestTimeLimitsEndOnlyWhatTheyName(t *testing.T) {
	env := testenv.Simulated(t)
	late := testenv.GameServer("late", testenv.Annotate(devenv.ReadyDelay, "never"))
	late.Annotations = map[string]string{names.ReadyTimeoutAnnotation: "1s"}
	long := testenv.GameServer("long")
	long.Annotations = map[string]string{names.AllocatedTimeoutAnnotation: "1s"}
	env.Create(late, long)

	requireEnded(env, late, names.Unhealthy, names.CauseReadyTimeout)
	env.AwaitState(long, names.Ready)
	env.Allocate(nil)
	env.AwaitEvent(long.Name, names.CauseAllocatedTimeout)
}

func TestAStateThatAPersonWritesIsHonoured(t *testing.T) {
	env := testenv.Simulated(t)
	gs := testenv.GameServer("manual", testenv.Annotate(devenv.ReadyDelay, "never"))
	env.Create(gs)
	env.AwaitState(gs, names.Scheduled)
	env.Edit(gs, func() { gs.Status.State = names.RequestReady })
	env.AwaitState(gs, names.Ready)
	require.Equal(t, gs.Name, env.Allocate(nil).GameServerName)
	env.Get(gs)
	require.NotEmpty(t, gs.ManagedFields, "server-side apply needs them on a person's own object")

	env.Edit(gs, func() { gs.Status.State = names.Shutdown })
	env.AwaitGone(gs)
	env.AwaitEvent(gs.Name, names.CauseEdited)
}

func TestADevServerIsReadyWithoutAPod(t *testing.T) {
	env := testenv.Simulated(t)
	gs := testenv.GameServer("laptop")
	gs.Annotations = map[string]string{names.DevAddressAnnotation: "192.0.2.7"}
	gs.Spec.Ports[0].PortPolicy, gs.Spec.Ports[0].HostPort = agonesv1.Static, 7654
	env.Create(gs)

	response := env.Allocate(nil)
	require.Equal(t, "192.0.2.7", response.Address)
	require.EqualValues(t, 7654, response.Ports[0].Port)
	require.Error(t, env.Client.Get(t.Context(), env.Key(gs.Name), &corev1.Pod{}))
}

func TestWhatHappenedWhileHealthWasAwayIsJudgedRightly(t *testing.T) {
	env := testenv.ProcessAlone(t)
	playing, crashing, leaving, robbed := env.ReadyServer("playing"), env.ReadyServer("crashing"), env.ReadyServer("leaving"), env.ReadyServer("robbed")
	for range 4 {
		env.Allocate(nil)
	}

	resume := env.Stop(syscall.SIGKILL, "health-0", "health-1")
	env.Say(playing, "LABEL while away")
	env.Say(crashing, "CRASH")
	env.Say(leaving, "QUIT")
	pod := env.Pod(robbed.Name)
	env.Delete(pod)
	env.AwaitGone(pod)
	pod = env.Pod(crashing.Name)
	env.Await(pod, func(c *assert.CollectT) { require.EqualValues(c, 1, pod.Status.ContainerStatuses[0].RestartCount) })
	resume()

	requireEnded(env, crashing, names.Unhealthy, names.CauseCrash)
	requireEnded(env, robbed, names.Unhealthy, names.CausePodDeleted)
	env.AwaitEvent(leaving.Name, names.CauseCleanExit)
	env.Await(playing, func(c *assert.CollectT) { require.Equal(c, "away", playing.Labels[names.SDKPrefix+"while"]) })
	require.Equal(t, names.Allocated, playing.Status.State)
}
