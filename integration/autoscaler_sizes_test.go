package integration

import (
	"fmt"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
)

// autoscalerWatchBirths returns a function that names the servers created since this call.
func autoscalerWatchBirths(env *testenv.Env) func() []string {
	var list agonesv1.GameServerList
	require.NoError(env.T, env.Client.List(env.T.Context(), &list, client.InNamespace(env.Namespace)))
	options := &client.ListOptions{Namespace: env.Namespace, Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}}
	watcher, err := env.Client.Watch(env.T.Context(), &agonesv1.GameServerList{}, options)
	require.NoError(env.T, err)
	return func() (born []string) {
		defer watcher.Stop()
		env.Create(testenv.GameServer("end-of-watch"))
		for event := range watcher.ResultChan() {
			if gs, ok := event.Object.(*agonesv1.GameServer); ok && gs.Name == "end-of-watch" {
				return born
			} else if event.Type == watch.Added {
				born = append(born, gs.Name)
			}
		}
		require.Fail(env.T, "the watch ended early")
		return nil
	}
}

func TestAFinishedMatchUnderAFullBufferStartsNoServer(t *testing.T) {
	env := testenv.Simulated(t)
	// The interval is an hour, so each refill shows that the policy reacts to changes.
	env.Create(testenv.Fleet("arena", 0), autoscalerObject(env, "arena", "arena", autoscalerBuffer(2), "sync: {fixedInterval: {seconds: 3600}}"))
	var matches []*agonesv1.GameServer
	for range 10 {
		matches = append(matches, autoscalerAllocate(env, "arena"))
	}
	autoscalerAwaitFleet(env, "arena", 2, 10)
	warm, births := autoscalerServerNames(env, names.Ready), autoscalerWatchBirths(env)

	for _, gs := range matches {
		autoscalerEndMatch(env, gs)
		env.AwaitGone(gs)
	}
	autoscalerAwaitFleet(env, "arena", 2, 0)
	assert.ElementsMatch(t, warm, autoscalerServerNames(env, names.Ready))
	assert.Empty(t, births())
}

func TestAToolThatKeepsWritingReplicasCannotFightTheAutoscaler(t *testing.T) {
	env := testenv.Simulated(t)
	autoscaler := autoscalerObject(env, "arena", "arena", autoscalerBuffer(2), "")
	env.Create(testenv.Fleet("arena", 1), autoscaler)
	fleet := autoscalerAwaitFleet(env, "arena", 2, 0)
	warm, births := autoscalerServerNames(env, names.Ready), autoscalerWatchBirths(env)

	for range 3 {
		require.NoError(t, env.Client.Patch(t.Context(), fleet, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":1}}`)), client.FieldOwner("gitops")))
		env.Await(fleet, func(c *assert.CollectT) {
			condition := meta.FindStatusCondition(fleet.Status.Conditions, agonesv1.ConditionReplicasOverridden)
			require.NotNil(c, condition)
			require.Equal(c, fleet.Generation, fleet.Status.ObservedGeneration)
			require.Contains(c, condition.Message, "gitops")
		})
	}
	assert.ElementsMatch(t, warm, autoscalerServerNames(env, names.Ready))
	assert.Empty(t, births())

	env.Delete(autoscaler)
	env.Await(fleet, func(c *assert.CollectT) { require.Nil(c, fleet.Status.Decision) })
	env.Edit(fleet, func() { fleet.Spec.Replicas = 3 })
	autoscalerAwaitFleet(env, "arena", 3, 0)
}

func TestWaitingAllocationsAreGivenServersBeyondTheBuffer(t *testing.T) {
	env := testenv.Simulated(t)
	// No server ever becomes Ready, so only the demand can raise the size.
	env.Create(testenv.Fleet("arena", 0, func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		pod.Spec.NodeSelector = map[string]string{"no": "node"}
	}), autoscalerObject(env, "arena", "arena", autoscalerBuffer(1), ""))
	fleet := testenv.Fleet("arena", 0)

	var waiting sync.WaitGroup
	t.Cleanup(waiting.Wait)
	for i := range 6 {
		request, allocator := env.Request(map[string]string{names.FleetLabel: "arena"}), env.Allocator(i)
		request.WaitSeconds = 50
		waiting.Go(func() { _, _ = allocator.Allocate(t.Context(), request) })
	}
	env.Await(fleet, func(c *assert.CollectT) { require.EqualValues(c, 7, fleet.Status.Replicas) })
	assert.Contains(t, fleet.Status.Decision.Reason, "6 for waiting requests")
}

func TestAnIdleFleetScalesToZeroAndAnAllocationWakesIt(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyFleet("arena", 2)
	env.Create(autoscalerObject(env, "arena", "arena", autoscalerBuffer(2), "scaleToZeroAfterSeconds: 1"))
	autoscalerAwaitFleet(env, "arena", 0, 0)

	match := autoscalerAllocate(env, "arena")
	autoscalerAwaitFleet(env, "arena", 2, 1)
	autoscalerEndMatch(env, match)
	autoscalerAwaitFleet(env, "arena", 0, 0)
}

func TestACounterPolicyFollowsThePlacesThatAllocationsTake(t *testing.T) {
	env := testenv.Simulated(t)
	env.Create(testenv.Fleet("arena", 0, func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Counters = map[string]agonesv1.CounterStatus{"rooms": {Capacity: 10}}
	}), autoscalerObject(env, "arena", "arena", "type: Counter, counter: {key: rooms, bufferSize: 15, maxCapacity: 100}", ""))
	autoscalerAwaitFleet(env, "arena", 2, 0)

	request := env.Request(map[string]string{names.FleetLabel: "arena"})
	request.WaitSeconds = 50
	request.Counters = map[string]*allocation.CounterAction{"rooms": {Action: wrapperspb.String("Increment"), Amount: wrapperspb.Int64(8)}}
	response, err := env.Allocator(0).Allocate(t.Context(), request)
	require.NoError(t, err)
	autoscalerAwaitFleet(env, "arena", 2, 1)

	gs := testenv.GameServer(response.GameServerName)
	env.Edit(gs, func() { gs.Status.Counters["rooms"] = agonesv1.CounterStatus{Count: 1, Capacity: 10} })
	autoscalerAwaitFleet(env, "arena", 1, 1)
}

func TestTwoAutoscalersOnOneFleetAreReportedAndDoNotFight(t *testing.T) {
	env := testenv.Simulated(t)
	older := autoscalerObject(env, "older", "arena", autoscalerBuffer(2), "")
	env.Create(older)
	autoscalerAwait(env, "older", "FleetNotFound")
	env.Create(testenv.Fleet("arena", 0))
	autoscalerAwaitFleet(env, "arena", 2, 0)

	env.Create(autoscalerObject(env, "newer", "arena", autoscalerBuffer(4), ""))
	newer, message := autoscalerAwait(env, "newer", "Conflict")
	assert.False(t, newer.Status.AbleToScale)
	assert.Contains(t, message, `"older"`)
	env.AwaitEvent("newer", "Conflict")
	assert.Equal(t, "older", autoscalerAwaitFleet(env, "arena", 2, 0).Status.Decision.Autoscaler)

	env.Delete(older)
	autoscalerAwaitFleet(env, "arena", 4, 0)
}

func TestAnAutoscalerReportsInItsStatusEventsAndMetrics(t *testing.T) {
	env := testenv.Simulated(t)
	env.Create(testenv.Fleet("arena", 0), autoscalerObject(env, "sizer", "arena", "type: Buffer, buffer: {bufferSize: 1, minReplicas: 3, maxReplicas: 9}", ""))
	a, _ := autoscalerAwait(env, "sizer", "Scaling")
	env.Await(a, func(c *assert.CollectT) { require.EqualValues(c, 3, a.Status.CurrentReplicas) })
	assert.EqualValues(t, 3, a.Status.DesiredReplicas)
	assert.True(t, a.Status.AbleToScale && a.Status.ScalingLimited)
	assert.Equal(t, "Buffer", a.Status.LastAppliedPolicy)
	assert.NotNil(t, a.Status.LastScaleTime)
	assert.EqualValues(t, 30, a.Spec.Sync.FixedInterval.Seconds)
	env.AwaitEvent("sizer", "AutoScalingFleet: Scaling Fleet arena to 3")
	env.AwaitEvent("sizer", "ScalingLimited")

	url, labels := "http://"+env.Replica("autoscaler-0").Metrics+"/metrics", fmt.Sprintf(`{fleet_name="arena",name="sizer",namespace=%q`, env.Namespace)
	page := testenv.Fetch(t, url)
	for metric, rest := range map[string]string{
		"able_to_scale": "} 1", "limited": "} 1", "current_replicas_count": "} 3", "desired_replicas_count": "} 3",
		"buffer_limits": `,type="max"} 9`, "buffer_size": `,type="count"} 1`,
	} {
		assert.Contains(t, page, "agones_fleet_autoscalers_"+metric+labels+rest+"\n")
	}
	env.Delete(a)
	testenv.Eventually(t, func(c *assert.CollectT) { require.NotContains(c, testenv.Fetch(c, url), labels) })
}

func TestAutoscalingGoesOnAfterRestartsAndKeepsItsDelay(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	env.Create(testenv.Fleet("held", 0), autoscalerObject(env, "held", "held", autoscalerBuffer(1), "scaleDownDelaySeconds: 3600"),
		testenv.Fleet("busy", 0), autoscalerObject(env, "busy", "busy", autoscalerBuffer(1), ""))
	autoscalerAwaitFleet(env, "held", 1, 0)
	match := autoscalerAllocate(env, "held")
	autoscalerAwaitFleet(env, "held", 1, 1)
	autoscalerEndMatch(env, match)
	autoscalerAwaitFleet(env, "held", 2, 0)

	for i, process := range []string{"autoscaler-0", "fleet-0"} {
		resume := env.Stop(syscall.SIGTERM, process)
		autoscalerAllocate(env, "busy")
		resume()
		autoscalerAwaitFleet(env, "busy", 1, int32(i+1))
		autoscalerAwaitFleet(env, "held", 2, 0)
	}
}
