package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

func TestWhyTellsApartTheEndingsOfServersThatAreGone(t *testing.T) {
	t.Parallel()
	type ending func(env *testenv.Env, fleet *agonesv1.Fleet, gs *agonesv1.GameServer)
	say := func(text string) ending {
		return func(env *testenv.Env, _ *agonesv1.Fleet, gs *agonesv1.GameServer) { env.Say(gs, text) }
	}
	strict := func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Health = agonesv1.Health{PeriodSeconds: 2, FailureThreshold: 2, InitialDelaySeconds: 1}
	}
	evictable := func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Eviction = &agonesv1.Eviction{Safe: agonesv1.EvictionSafeAlways}
	}
	for _, test := range []struct {
		cause, says string
		cluster     func(*testing.T) *testenv.Env
		options     []testenv.Option
		end         ending
	}{
		{names.CauseMissedPings, "no health ping", testenv.Process, []testenv.Option{strict}, say("UNHEALTHY")},
		{names.CauseSDKShutdown, "the game called Shutdown", testenv.Process, nil, say("EXIT")},
		{names.CauseCleanExit, "exited with code 0", testenv.Process, nil, say("QUIT")},
		{names.CauseCrash, "exited with code 1", testenv.Process, nil, say("CRASH")},
		{names.CauseOOMKilled, "exited with code 137", testenv.Simulated, nil, func(env *testenv.Env, _ *agonesv1.Fleet, gs *agonesv1.GameServer) {
			cliExit(env, gs.Name, "OOMKilled")
		}},
		{names.CauseScaleDown, "scaled down", testenv.Simulated, nil, func(env *testenv.Env, _ *agonesv1.Fleet, _ *agonesv1.GameServer) {
			cliRun(env, "scale", "game", "--replicas=0").ok(env.T)
		}},
		{names.CauseRollout, "a rollout replaced it", testenv.Simulated, nil, func(env *testenv.Env, fleet *agonesv1.Fleet, _ *agonesv1.GameServer) {
			env.Edit(fleet, func() { fleet.Spec.Template.Spec = testenv.Spec(testenv.Annotate("version", "2")) })
		}},
		{names.CauseEvicted, "evicted", testenv.Simulated, []testenv.Option{evictable}, func(env *testenv.Env, _ *agonesv1.Fleet, gs *agonesv1.GameServer) {
			require.NoError(env.T, env.Client.SubResource("eviction").Create(env.T.Context(), env.Pod(gs.Name), &policyv1.Eviction{}))
		}},
		{names.CauseDeleted, "somebody deleted it", testenv.Simulated, nil, func(env *testenv.Env, _ *agonesv1.Fleet, gs *agonesv1.GameServer) {
			env.Delete(gs)
		}},
	} {
		t.Run(test.cause, func(t *testing.T) {
			env := test.cluster(t)
			fleet := env.ReadyFleet("game", 1, test.options...)
			gs := env.AwaitServers(1, names.Ready)[0]
			test.end(env, fleet, gs)
			env.AwaitGone(gs)

			story := cliJSON[cliServer](t, env, "why", gs.Name)
			require.Equal(t, test.cause, story.Cause)
			require.True(t, story.Gone)
			require.Equal(t, names.CauseCreated, story.Steps[0].Cause)
			require.Contains(t, story.Verdict, test.says)
			require.Contains(t, cliRun(env, "why", gs.Name).ok(t), test.says)
			require.Contains(t, cliRun(env, "get", "endings").ok(t), test.cause)
		})
	}
}

// cliExit makes a simulated game exit.
func cliExit(env *testenv.Env, name, how string) {
	pod := env.Pod(name)
	env.Edit(pod, func() { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, devenv.Exit, how) })
}

func TestWhyDoctorAndRolloutNameWhatStallsAFleet(t *testing.T) {
	env := testenv.Simulated(t)
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "few"}}
	quota.Spec.Hard = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}
	env.Create(quota)
	env.Await(quota, func(c *assert.CollectT) { require.NotEmpty(c, quota.Status.Hard) })
	env.Create(testenv.Fleet("game", 2))

	testenv.Eventually(t, func(c *assert.CollectT) {
		require.Regexp(c, "1 of 2 servers are up, and it is stalled by PodRefused: .*exceeded quota", cliJSON[cliFleet](c, env, "why", "game").Verdict)
	})
	require.Regexp(t, `ENDED.*\n +\d+ +PodRefused`, cliRun(env, "why", "fleet/game").ok(t))
	cliRun(env, "rollout", "status", "game").failed(t, 6, "exceeded quota")
	cliRun(env, "rollout", "status", "game", "--through-stalls", "--timeout=200ms").failed(t, 5, "still Stalled")
	doctor := cliRun(env, "doctor")
	doctor.failed(t, 6, "1 of")
	require.Contains(t, doctor.stdout, "stadion why -n "+env.Namespace+" fleet/game")
}

func TestWhyShowsUsersTextAsText(t *testing.T) {
	env := testenv.Simulated(t)
	gs := env.ReadyServer("game")
	env.Create(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: "noise"},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: env.Namespace, Name: gs.Name},
		Type:           corev1.EventTypeWarning, Reason: "Noise", Message: "\x1b[2J\r\u009b",
	})
	require.Contains(t, cliRun(env, "why", "game").ok(t), `Pod Noise: \x1b[2J\r\u009b`)
	require.Contains(t, cliRun(env, "why", "game", "-o", "json").ok(t), `Pod Noise: \u001b[2J\r\u009b`)
}
