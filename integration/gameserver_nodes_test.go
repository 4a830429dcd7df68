package integration

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

// ownNode makes a node that only Pods with the option use, and that they use alone.
func ownNode(env *testenv.Env) (*corev1.Node, testenv.Option) {
	node := devenv.Node("of-" + env.Namespace)
	node.Spec.Taints = []corev1.Taint{{Key: "private", Effect: corev1.TaintEffectNoSchedule}}
	env.Create(node)
	return node, func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node.Name}
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "private", Operator: corev1.TolerationOpExists}}
	}
}

func requireNoCapacity(env *testenv.Env) {
	env.T.Helper()
	_, err := env.Allocator(0).Allocate(env.T.Context(), env.Request(nil))
	require.Equal(env.T, codes.ResourceExhausted, status.Code(err), err)
}

func TestATakenHostPortIsGivenUpAndTheLastServerWaitsQuietly(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	_, onNode := ownNode(env)
	narrow := func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Ports[0].Range = testenv.NarrowRange
	}
	foreign := corev1.PodTemplateSpec{Spec: corev1.PodSpec{AutomountServiceAccountToken: new(false), Containers: []corev1.Container{{
		Name: "other", Image: "other", Ports: []corev1.ContainerPort{
			{ContainerPort: 1, HostPort: 6003, Protocol: corev1.ProtocolUDP}, {ContainerPort: 2, HostPort: 6004, Protocol: corev1.ProtocolUDP},
		},
	}}}}
	onNode(nil, &foreign)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "foreign"}, Spec: foreign.Spec}
	testenv.Eventually(t, func(c *assert.CollectT) { require.NoError(c, env.TryCreate(pod)) })
	env.Await(pod, func(c *assert.CollectT) { require.NotEmpty(c, pod.Spec.NodeName) })

	for i := range 8 {
		gs := testenv.GameServer(fmt.Sprint("server-", i), onNode, narrow)
		env.Create(gs)
		if i == 3 {
			blank := client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"/spec/ports/0/portPolicy"}]`))
			require.NoError(t, env.Client.Patch(t.Context(), gs, blank))
			env.Restart(syscall.SIGTERM, "health-0", "health-1")
		}
	}
	var ports []int32
	for _, gs := range env.AwaitServers(8, names.Ready) {
		ports = append(ports, gs.Status.Ports[0].Port)
	}
	require.ElementsMatch(t, []int32{6000, 6001, 6002, 6005, 6006, 6007, 6008, 6009}, ports)

	ninth := testenv.GameServer("ninth", onNode, narrow)
	env.Create(ninth)
	require.Contains(t, requireEnded(env, ninth, names.Starting, names.CauseUnschedulable).Message, "free ports")
	waiting, version := env.Pod(ninth.Name), ninth.ResourceVersion
	env.ReadyServer("bystander")
	env.Get(ninth)
	require.Equal(t, version, ninth.ResourceVersion)
	require.Equal(t, waiting.UID, env.Pod(ninth.Name).UID)

	env.Delete(&agonesv1.GameServer{ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: "server-0"}})
	env.AwaitState(ninth, names.Ready)
}

func TestEveryPortPolicyReachesTheStatus(t *testing.T) {
	env := testenv.Simulated(t)
	gs := env.ReadyServer("ports", func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Ports = []agonesv1.GameServerPort{
			{Name: "both", ContainerPort: 7654, Protocol: agonesv1.ProtocolTCPUDP}, {Name: "through", PortPolicy: agonesv1.Passthrough},
			{Name: "fixed", PortPolicy: agonesv1.Static, ContainerPort: 1, HostPort: 5999}, {Name: "inside", PortPolicy: agonesv1.None, ContainerPort: 2},
		}
	})
	both, through := gs.Spec.Ports[0].HostPort, gs.Spec.Ports[1].ContainerPort
	require.NotEqual(t, both, through)
	require.InDelta(t, 7500, through, 500)
	require.Equal(t, []agonesv1.GameServerStatusPort{
		{Name: "both-tcp", Port: both}, {Name: "through", Port: through}, {Name: "fixed", Port: 5999}, {Name: "inside", Port: 2}, {Name: "both-udp", Port: both},
	}, gs.Status.Ports)
}

func TestANodesPassingTroubleWithholdsItsServersAndEndsNone(t *testing.T) {
	env := testenv.Simulated(t)
	node, onNode := ownNode(env)
	match := env.ReadyServer("match", onNode)
	env.Allocate(nil)
	// Allocating the match again changes nothing that matters here, and shows whether it is on offer.
	again := env.Request(nil)
	again.GameServerSelectors[0].GameServerState = allocation.GameServerSelector_ALLOCATED
	allocator := env.Allocator(0)
	awaitCode := func(want codes.Code) {
		testenv.Eventually(t, func(c *assert.CollectT) {
			_, err := allocator.Allocate(t.Context(), again)
			require.Equal(c, want, status.Code(err))
		})
	}
	idle := env.ReadyServer("idle", onNode)

	well := *node.Status.DeepCopy()
	for _, trouble := range []func(){
		func() { node.Status.Conditions[0].Status = corev1.ConditionUnknown },
		func() { node.Status.Addresses = nil },
		func() { node.Status.Addresses[0].Address = "127.0.0.2" },
	} {
		trouble()
		require.NoError(t, env.Client.Status().Update(t.Context(), node))
		awaitCode(codes.ResourceExhausted)
		node.Status = *well.DeepCopy()
		require.NoError(t, env.Client.Status().Update(t.Context(), node))
		awaitCode(codes.OK)
	}
	env.Get(match)
	require.Equal(t, names.Allocated, match.Status.State)
	require.Equal(t, idle.Name, env.Allocate(nil).GameServerName)
}

func TestOnlyAServerThatAllowsItCanBeEvicted(t *testing.T) {
	env := testenv.Simulated(t)
	protected := env.ReadyServer("protected")
	willing := env.ReadyServer("willing", func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Eviction = &agonesv1.Eviction{Safe: agonesv1.EvictionSafeAlways}
	})
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: names.DisruptionBudget}}
	env.Get(budget)
	first := budget.UID
	env.Delete(budget)
	env.Await(budget, func(c *assert.CollectT) {
		require.NotEqual(c, first, budget.UID)
		require.EqualValues(c, 1, budget.Status.CurrentHealthy)
	})

	evict := func(gs *agonesv1.GameServer) error {
		return env.Client.SubResource("eviction").Create(t.Context(), env.Pod(gs.Name), &policyv1.Eviction{})
	}
	require.True(t, apierrors.IsTooManyRequests(evict(protected)))
	require.NoError(t, evict(willing))
	requireEnded(env, willing, names.Unhealthy, names.CauseEvicted)
}
