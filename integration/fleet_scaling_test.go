package integration

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

func TestAFleetScalesAroundItsMatchesAndSumsThemUp(t *testing.T) {
	env := testenv.Simulated(t)
	fleet := fleetOnV1(env, 5, func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Counters = map[string]agonesv1.CounterStatus{"rooms": {Count: 1, Capacity: 10}}
		spec.Lists = map[string]agonesv1.ListStatus{"players": {Capacity: 4, Values: []string{"bot"}}}
		spec.Players = &agonesv1.PlayersSpec{InitialCapacity: 7}
	})
	env.AwaitEvent(fleet.Name, "CreatingGameServerSet")
	servers := env.Servers(names.Ready)
	fleetEnter(env, servers[0], names.Allocated)
	fleetEnter(env, servers[1], names.Allocated)
	fleetEnter(env, servers[2], names.Reserved)
	fleetEnter(env, servers[3], names.Unhealthy)
	env.AwaitGone(servers[3])
	env.AwaitServers(2, names.Ready)

	scale := &autoscalingv1.Scale{}
	require.NoError(t, env.Client.SubResource("scale").Patch(t.Context(), fleet, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":1}}`)),
		client.WithSubResourceBody(scale), client.FieldOwner("an-operator")))
	assert.Equal(t, names.FleetLabel+"=arena", scale.Status.Selector)
	assert.Contains(t, env.AwaitEvent(servers[4].Name, names.CauseScaleDown).Message, "an-operator set spec.replicas of Fleet arena to 1")

	fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonSettled)
	status := fleet.Status
	assert.Equal(t, []int32{3, 0, 1, 2, 3}, []int32{status.Replicas, status.ReadyReplicas, status.ReservedReplicas, status.AllocatedReplicas, status.UpdatedReplicas})
	assert.EqualValues(t, 2, status.Allocations)
	assert.Equal(t, agonesv1.AggregatedStatus{Count: 3, Capacity: 30, AllocatedCount: 2, AllocatedCapacity: 20}, status.Counters["rooms"])
	assert.Equal(t, agonesv1.AggregatedStatus{Count: 3, Capacity: 12, AllocatedCount: 2, AllocatedCapacity: 8}, status.Lists["players"])
	assert.Equal(t, &agonesv1.AggregatedPlayerStatus{Capacity: 21}, status.Players)
	assert.EqualValues(t, 1, fleetSets(env, 1)[0].Spec.Replicas)

	page := strings.ReplaceAll(testenv.Fetch(t, "http://"+env.Replica("fleet-0").Metrics+"/metrics"), env.Namespace, "NS")
	for _, series := range []string{
		`agones_fleets_replicas_count{name="arena",namespace="NS",type="allocated"} 2`,
		`agones_fleet_rollout_percent{name="arena",namespace="NS",type="current_replicas"} 3`,
		`agones_fleet_counters{counter="rooms",name="arena",namespace="NS",type="total_capacity"} 30`,
		`agones_fleet_lists{list="players",name="arena",namespace="NS",type="allocated_count"} 2`,
		`agones_gameservers_count{fleet_name="arena",namespace="NS",type="Ready"} 0`,
		`agones_gameserver_player_capacity_total{fleet_name="arena",name="` + servers[0].Name + `",namespace="NS"} 7`,
		`agones_gameserver_creation_duration_count{`, `agones_nodes_count{empty="false"}`,
	} {
		assert.True(t, strings.Contains(page, series), series)
	}

	env.Edit(fleet, func() {
		fleet.Spec.AllocationOverflow = &agonesv1.AllocationOverflow{Labels: map[string]string{"leaving": "soon"}}
	})
	testenv.Eventually(t, func(c *assert.CollectT) {
		var marked agonesv1.GameServerList
		require.NoError(c, env.Client.List(t.Context(), &marked, client.InNamespace(env.Namespace), client.HasLabels{"leaving"}))
		require.Len(c, marked.Items, 1)
	})

	env.Delete(fleet)
	env.AwaitServers(0, "")
}

func TestASetWithoutAFleetKeepsItsSizeAndItsTemplate(t *testing.T) {
	env := testenv.Simulated(t)
	set := &agonesv1.GameServerSet{ObjectMeta: metav1.ObjectMeta{Name: strings.Repeat("long", 15)}}
	set.Spec.Replicas, set.Spec.Template.Spec = 3, testenv.Spec()
	env.Create(set)
	env.Delete(env.AwaitServers(3, names.Ready)[0])
	env.AwaitServers(3, names.Ready)

	env.Edit(set, func() { set.Spec.Replicas = 1 })
	env.Await(set, func(c *assert.CollectT) {
		require.EqualValues(c, 1, set.Status.Replicas)
		require.True(c, meta.IsStatusConditionTrue(set.Status.Conditions, agonesv1.ConditionAvailable))
	})
	set.Spec.Template.Labels = map[string]string{"build": "v2"}
	require.ErrorContains(t, env.Client.Patch(t.Context(), set, client.Merge), "spec.template")
}

func TestATemplateThatCouldNeverRunIsRefusedWithItsPath(t *testing.T) {
	env := testenv.Simulated(t)
	for path, fault := range map[string]testenv.Option{
		"spec.template.spec.ports[0].range": func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) { spec.Ports[0].Range = "unknown" },
		"spec.template.spec.template.spec.containers[0].volumeMounts[0].name": func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
			pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "absent", MountPath: "/data"}}
		},
	} {
		// A dry run needs the namespace's service account, which a controller is still making.
		testenv.Eventually(t, func(c *assert.CollectT) {
			fleet := testenv.Fleet("faulty", 1, fault)
			fleet.Namespace = env.Namespace
			err := env.Client.Create(t.Context(), fleet, client.DryRunAll)
			require.True(c, apierrors.IsInvalid(err), "%v", err)
			require.ErrorContains(c, err, path)
		})
	}
}

func TestRefusedPodsSlowAFleetDownUntilTheQuotaIsLifted(t *testing.T) {
	env := testenv.Simulated(t)
	quota := fleetQuota("5")
	env.Create(quota)
	env.Await(quota, func(c *assert.CollectT) { require.NotEmpty(c, quota.Status.Hard) })
	record := fleetRecorder(env)
	fleet := testenv.Fleet("arena", 20)
	env.Create(fleet)
	assert.Contains(t, fleetAwait(env, fleet, agonesv1.ConditionStalled, agonesv1.ReasonPodRefused), "exceeded quota")
	env.AwaitEvent(fleet.Name, "exceeded quota")
	env.AwaitServers(5, names.Ready)

	env.Delete(quota)
	fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonSettled)
	assert.EqualValues(t, 20, fleet.Status.ReadyReplicas)
	assert.True(t, meta.IsStatusConditionFalse(fleet.Status.Conditions, agonesv1.ConditionStalled))
	assert.Less(t, record().Created, 100)
}

func TestADrainMovesIdleServersAndWaitsForMatches(t *testing.T) {
	for name, drain := range map[string]func(*corev1.Node){
		"cordon": func(node *corev1.Node) { node.Spec.Unschedulable = true },
		"taint": func(node *corev1.Node) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule})
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := testenv.Simulated(t)
			addNode := func(name string) *corev1.Node {
				node := devenv.Node(env.Namespace + "-" + name)
				node.Labels["pool"], node.Spec.Taints = env.Namespace, []corev1.Taint{{Key: "private", Effect: corev1.TaintEffectNoSchedule}}
				env.Create(node)
				return node
			}
			a := addNode("a")
			fleet := fleetOnV1(env, 10, func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
				pod.Spec.NodeSelector = map[string]string{"pool": env.Namespace}
				pod.Spec.Tolerations = []corev1.Toleration{{Key: "private", Operator: corev1.TolerationOpExists}}
			})
			matches := fleetMatches(env, 2)
			idle := env.AwaitServers(8, names.Ready)
			record := fleetRecorder(env)

			b := addNode("b")
			env.Edit(a, func() { drain(a) })
			for _, gs := range idle {
				assert.Contains(t, env.AwaitEvent(gs.Name, names.CauseNodeDrain).Message, a.Name)
			}
			fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonSettled)
			assert.Equal(t, fleetRecord{Created: 8, MostLive: record().MostLive, FewestReady: 8}, record())
			assert.Equal(t, b.Name, env.Allocate(nil).NodeName)

			for _, gs := range matches {
				pod := env.Pod(gs.Name)
				require.True(t, apierrors.IsTooManyRequests(env.Client.SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{})))
				fleetEnter(env, gs, names.Shutdown)
				env.AwaitGone(pod)
			}
			for _, gs := range env.AwaitServers(9, names.Ready) {
				assert.Equal(t, b.Name, gs.Status.NodeName)
			}
		})
	}
}

func TestAScaleDownThatHealthMissedIsFinishedWhenItIsBack(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	fleet := fleetOnV1(env, 4)
	resume := env.Stop(syscall.SIGKILL, "health-0", "health-1")
	env.Edit(fleet, func() { fleet.Spec.Replicas = 1 })
	fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonScaling)
	unchecked := testenv.Fleet("unchecked", 1)
	env.Create(unchecked)
	env.AwaitServers(5, "")

	resume()
	fleetAwait(env, fleet, agonesv1.ConditionProgressing, agonesv1.ReasonSettled)
	fleetAwait(env, unchecked, agonesv1.ConditionProgressing, agonesv1.ReasonSettled)
	env.AwaitServers(2, "")
}
