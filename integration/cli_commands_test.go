package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

func cliWithPlaces(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
	spec.Counters = map[string]agonesv1.CounterStatus{"players": {Capacity: 4}}
	spec.Lists = map[string]agonesv1.ListStatus{"teams": {Capacity: 4, Values: []string{}}}
}

func TestCLIAllocatesAlikeThroughKubernetesAndFromAnAllocator(t *testing.T) {
	t.Parallel()
	for _, door := range []string{"kubernetes", "allocator"} {
		t.Run(door, func(t *testing.T) {
			env := testenv.Simulated(t)
			env.ReadyFleet("game", 1, cliWithPlaces)
			allocate := func(args ...string) []string {
				if door == "allocator" {
					args = append(args, "--allocator", env.AllocatorGRPC[0], "--allocator-plaintext")
				}
				return append([]string{"allocate"}, args...)
			}

			first := allocate("--fleet=game", "--label=map=dust", "--counter=players=3", "--list=teams=red", "--key=match", "--wait=30s")
			status := cliJSON[allocationv1.GameServerAllocationStatus](t, env, first...)
			gs := env.AwaitServers(1, names.Allocated)[0]
			require.Equal(t, gs.Name, status.GameServerName)
			require.Equal(t, gs.Status.Ports, status.Ports)
			require.Equal(t, "dust", gs.Labels["map"])
			require.Equal(t, agonesv1.CounterStatus{Count: 3, Capacity: 4}, status.Counters["players"])
			require.Equal(t, []string{"red"}, status.Lists["teams"].Values)
			require.Contains(t, cliRun(env, first...).ok(t), "Allocated "+gs.Name, "a retry under the same key")

			cliRun(env, allocate("--fleet=game")...).failed(t, 4, "")
			cliRun(env, allocate("--fleet=game", "--label=map=no spaces")...).failed(t, 2, "labels")

			fromFile := cliCommand(t.Context(), env, allocate("-f", "-", "--wait=30s")...)
			fromFile.Stdin = strings.NewReader(`{"apiVersion": "allocation.agones.dev/v1", "kind": "GameServerAllocation", "spec": {
				"selectors": [{"gameServerState": "Allocated", "matchLabels": {"map": "dust"}}],
				"counters": {"players": {"action": "Increment", "amount": 1}}}}`)
			require.Regexp(t, `players +4 of 4`, cliFinish(fromFile).ok(t))
		})
	}
}

func TestCLIFindsARunningDevClusterAndItsAllocatorsCertificates(t *testing.T) {
	// Not parallel, since it sets where the cluster is announced.
	env := testenv.Private(t, nil, "--mtls")
	env.ReadyFleet("game", 2)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	_, err := devenv.Announce(string(env.Dir))
	require.NoError(t, err)
	unguided := func(args ...string) cliResult {
		command := cliCommand(t.Context(), env, args...)
		command.Env = append(command.Env, "KUBECONFIG=")
		return cliFinish(command)
	}

	allocated := unguided("allocate", "--fleet=game", "--wait=30s")
	gs := env.AwaitServers(1, names.Allocated)[0]
	require.Contains(t, allocated.ok(t), gs.Name)
	require.Contains(t, allocated.stderr, "Cluster: stadion-dev")
	require.Equal(t, "ACK: hello", env.Say(gs, "hello"))
	require.Regexp(t, gs.Name+" +Allocated", unguided("get").ok(t))

	direct := []string{"allocate", "--fleet=game", "--wait=30s", "--allocator", env.AllocatorGRPC[0], "--allocator-ca", env.AllocatorCA}
	unguided(direct...).failed(t, 1, "Unavailable")
	unguided(append(direct, "--allocator-cert", env.ClientCert, "--allocator-key", env.ClientKey)...).ok(t)

	require.NotRegexp(t, "[!✗?]", unguided("doctor").ok(t))
	env.Stop(syscall.SIGTERM, "fleet-0")
	doctor := unguided("doctor")
	doctor.failed(t, 6, "checks failed")
	require.Contains(t, doctor.stdout, "stadion-fleet has no leader")
	require.Contains(t, doctor.stdout, "no Fleet can be created")
}

func TestCLIScalesAndUndoesARolloutAroundAMatch(t *testing.T) {
	env := testenv.Simulated(t)
	fleet := env.ReadyFleet("game", 1)
	require.Equal(t, 4, cliJSON[cliFleet](t, env, "scale", "game", "--replicas=4", "--wait").Counts.Ready)
	cliRun(env, "rollout", "undo", "game").failed(t, 3, "no earlier revision")
	match := env.Allocate(nil).GetGameServerName()
	original := fleet.Spec.Template.DeepCopy()

	env.Edit(fleet, func() {
		fleet.Spec.Template.Spec = testenv.Spec(testenv.Annotate("version", "2"))
		metav1.SetMetaDataAnnotation(&fleet.ObjectMeta, agonesv1.ChangeCauseAnnotation, "new maps")
	})
	progress := cliRun(env, "rollout", "status", "fleet/game").ok(t)
	require.Contains(t, progress, "3 of them of revision 2")
	require.Contains(t, progress, "until their matches end")
	require.Regexp(t, `(?s)1 +example-game.*2 \(current\) .*new maps`, cliRun(env, "rollout", "history", "game").ok(t))

	undone := cliJSON[cliFleet](t, env, "rollout", "undo", "game", "--wait")
	require.Equal(t, []int{3, 0}, []int{undone.Revision, undone.Old})
	env.Get(fleet)
	require.True(t, fleet.Spec.Template.Equal(original))
	require.Empty(t, fleet.Annotations[agonesv1.ChangeCauseAnnotation])
	require.Equal(t, match, cliJSON[[]cliServer](t, env, "get", "servers", "--fleet=game", "--state=allocated")[0].Name)
}

func TestCLIRefusesToScaleAFleetThatAnAutoscalerSizes(t *testing.T) {
	env := testenv.Simulated(t)
	fleet := testenv.Fleet("game", 0)
	env.Create(fleet, env.Object(`{apiVersion: autoscaling.agones.dev/v1, kind: FleetAutoscaler, metadata: {name: buffer},
  spec: {fleetName: game, policy: {type: Buffer, buffer: {bufferSize: 1, maxReplicas: 2}}}}`))
	env.Await(fleet, func(c *assert.CollectT) { require.NotNil(c, fleet.Status.Decision) })
	cliRun(env, "scale", "game", "--replicas=5").failed(t, 1, "sized by the FleetAutoscaler buffer")
	require.Contains(t, cliRun(env, "why", "game").ok(t), "1, set by autoscaler buffer")
}

func TestCLISaysThatItMayNotWatchInsteadOfWaitingForEver(t *testing.T) {
	env := testenv.Simulated(t)
	env.Create(testenv.Fleet("game", 0),
		env.Object(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: getter},
  rules: [{apiGroups: [agones.dev], resources: [fleets], verbs: [get]}]}`),
		env.Object(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: getter},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: getter}, subjects: [{kind: User, name: getter}]}`))
	testenv.Eventually(t, func(c *assert.CollectT) {
		result := cliRun(env, "rollout", "status", "game", "--as=getter")
		require.Regexp(c, "cannot (list|watch) resource", result.stderr)
		require.Equal(c, 1, result.code)
	})
}

func TestCLIListsMoreThanOnePage(t *testing.T) {
	env := testenv.Simulated(t)
	const count = 501
	for i := range count {
		name := fmt.Sprint("game-", i)
		env.Create(&corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Name: name, Labels: map[string]string{names.EndingLabel: names.CauseCrash}},
			InvolvedObject: corev1.ObjectReference{Namespace: env.Namespace, Name: name}, Reason: names.CauseCrash,
		})
	}
	require.Len(t, cliJSON[[]cliServer](t, env, "get", "endings"), count)
}

func TestCLIExitCodesTellMistakesApart(t *testing.T) {
	env := testenv.Simulated(t)
	for line, code := range map[string]int{
		"nonsense": 2, "get nonsense": 2, "get -o yaml": 2, "get servers -l a=(": 2, "get servers --state=Busy": 2, "rollout nonsense": 2,
		"scale game": 2, "allocate": 2, "allocate --fleet=": 2, "allocate -f missing.yaml": 2, "why pod/x": 2, "why Not_A_Name": 2, "why x --trace-url=x": 2,
		"why missing": 3, "get servers missing": 3, "scale missing --replicas=1": 3, "rollout status missing": 3,
	} {
		result := cliRun(env, strings.Fields(line)...)
		assert.Equal(t, code, result.code, "%s: %s", line, result.stderr)
		assert.Empty(t, result.stdout, line)
	}
	require.JSONEq(t, `{"fleets": [], "servers": []}`, cliRun(env, "get", "-o", "json").ok(t))
}

func TestCLIWorksAsAKubectlPluginAndCompletesNames(t *testing.T) {
	env := testenv.Simulated(t)
	env.Create(testenv.Fleet("arena", 0), testenv.Fleet("lobby", 0))
	plugin := filepath.Join(t.TempDir(), "kubectl-stadion")
	require.NoError(t, os.Symlink(testenv.Bin("stadion"), plugin))
	run := func(args ...string) string {
		command := cliCommand(t.Context(), env)
		command.Path, command.Args = plugin, append([]string{plugin}, args...)
		return cliFinish(command).ok(t)
	}
	require.Contains(t, run("why", "--help"), "kubectl stadion why")
	require.Equal(t, "arena\n:4\n", run("__complete", "scale", "-n", env.Namespace, "a"))
}
