package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
)

const (
	fleetFullServerSpec = `{
  container: game, scheduling: Packed, eviction: {safe: Never}, players: {initialCapacity: 4},
  ports: [{name: game, range: default, portPolicy: Dynamic, container: game, containerPort: 7654, protocol: UDP}],
  health: {disabled: false, periodSeconds: 5, failureThreshold: 3, initialDelaySeconds: 5},
  sdkServer: {logLevel: Info, grpcPort: 9357, httpPort: 9358},
  counters: {rooms: {count: 1, capacity: 5}}, lists: {players: {capacity: 5, values: []}},
  template: {spec: {containers: [{name: game, image: example-game}]}}}`
	fleetBareServerSpec = `{template: {spec: {containers: [{name: game, image: example-game}]}}}`
	fleetFullSetFields  = `replicas: 1, scheduling: Packed, priorities: [{type: Counter, key: rooms, order: Ascending}],
  allocationOverflow: {labels: {a: b}, annotations: {a: b}}, template: {spec: ` + fleetBareServerSpec + `}`
)

// fleetFieldPaths lists every field under a value, as JSON pointers. It does not look inside templates.
func fleetFieldPaths(value any, path string) (paths []string) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			paths = append(paths, fleetFieldPaths(item, fmt.Sprint(path, "/", i))...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key != "template" {
				paths = append(append(paths, path+"/"+key), fleetFieldPaths(value[key], path+"/"+key)...)
			}
		}
	}
	return paths
}

// Stored FleetAutoscalers have a test of their own.
func TestObjectsFromBeforeAnUpgradeWorkWithAnyOptionalFieldMissing(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	match := env.ReadyServer("match")
	fleetEnter(env, match, names.Allocated)
	resume := env.Stop(syscall.SIGTERM, "fleet-0", "health-0", "health-1")

	before := fleetPastAdmission(env)
	var servers []string
	for kind, spec := range map[string]string{
		"agones.dev/v1 GameServer":                              fleetFullServerSpec,
		"agones.dev/v1 GameServerSet":                           "{" + fleetFullSetFields + "}",
		"agones.dev/v1 Fleet":                                   "{strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}, " + fleetFullSetFields + "}",
		"multicluster.agones.dev/v1 GameServerAllocationPolicy": "{priority: 1, weight: 1, connectionInfo: {clusterName: here, secretName: unused, namespace: " + env.Namespace + "}}",
	} {
		version, kind, _ := strings.Cut(kind, " ")
		full := env.Object(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s}, spec: %s}", version, kind, env.Namespace, spec))
		for _, path := range fleetFieldPaths(full.Object["spec"], "/spec") {
			object := full.DeepCopy()
			object.SetName(strings.ToLower(kind[len(kind)-3:] + strings.ReplaceAll(strings.TrimPrefix(path, "/spec"), "/", "-")))
			fleetRemoveField(object, path)
			err := before.Create(t.Context(), object)
			if apierrors.IsInvalid(err) {
				require.ErrorContains(t, err, "Required value", "only the schema may refuse")
				continue
			}
			require.NoError(t, err)
			// Without these two there is no port to map, and no server to run.
			if kind != "GameServerAllocationPolicy" && path != "/spec/ports/0/containerPort" && path != "/spec/replicas" {
				servers = append(servers, object.GetName())
			}
		}
	}
	resume()

	testenv.Eventually(t, func(c *assert.CollectT) {
		var ready []string
		for _, gs := range env.Servers(names.Ready) {
			owner := gs.Name
			for _, label := range []string{names.GameServerSetLabel, names.FleetLabel} {
				if gs.Labels[label] != "" {
					owner = gs.Labels[label]
				}
			}
			ready = append(ready, owner)
		}
		require.Subset(c, ready, servers)
	})
	env.Get(match)
	assert.Equal(t, names.Allocated, match.Status.State)

	// Nothing has to be deleted: each can still be scaled and rolled out.
	stored := &agonesv1.Fleet{ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: "eet-strategy"}}
	edit := `{"spec":{"replicas":2,"template":{"metadata":{"labels":{"build":"v2"}}}}}`
	require.NoError(t, env.Client.Patch(t.Context(), stored, client.RawPatch(types.MergePatchType, []byte(edit))))
	env.Await(stored, func(c *assert.CollectT) { require.EqualValues(c, 2, stored.Status.UpdatedReadyReplicas) })

	request := env.Request(nil)
	request.MultiClusterSetting = &allocation.MultiClusterSetting{Enabled: true}
	testenv.Eventually(t, func(c *assert.CollectT) {
		_, err := env.Allocator(0).Allocate(t.Context(), request)
		require.NoError(c, err)
	})
}

func fleetRemoveField(object *unstructured.Unstructured, path string) {
	var value any = object.Object
	keys := strings.Split(path, "/")[1:]
	for _, key := range keys[:len(keys)-1] {
		if list, ok := value.([]any); ok {
			value = list[0]
		} else {
			value = value.(map[string]any)[key]
		}
	}
	delete(value.(map[string]any), keys[len(keys)-1])
}

func TestADecisionOutlastsItsServicesAndLapsesWithItsAutoscaler(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	fleet := fleetOnV1(env, 1)
	autoscaler := env.Object(`{apiVersion: autoscaling.agones.dev/v1, kind: FleetAutoscaler, metadata: {name: buffer},
  spec: {fleetName: arena, policy: {type: Buffer, buffer: {bufferSize: 3, maxReplicas: 10}}}}`)
	env.Create(autoscaler)
	env.Await(fleet, func(c *assert.CollectT) {
		require.NotNil(c, fleet.Status.Decision)
		require.EqualValues(c, 3, fleet.Spec.Replicas)
	})
	servers := env.AwaitServers(3, names.Ready)
	require.NoError(t, env.Client.Patch(t.Context(), fleet, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":1}}`)), client.FieldOwner("gitops")))

	env.Stop(syscall.SIGKILL, "autoscaler-0")
	env.Restart(syscall.SIGTERM, "fleet-0")
	env.Delete(servers[0])
	assert.Subset(t, fleetNames(env.AwaitServers(3, names.Ready)), fleetNames(servers[1:]))
	assert.Contains(t, fleetAwait(env, fleet, agonesv1.ConditionReplicasOverridden, agonesv1.ReasonOtherWriter), "gitops wrote 1")

	env.Delete(autoscaler)
	env.AwaitServers(1, "")
	fleetAwait(env, fleet, agonesv1.ConditionReplicasOverridden, agonesv1.ReasonNoOtherWriter)
	assert.Nil(t, fleet.Status.Decision)
}
