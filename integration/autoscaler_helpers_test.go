package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
)

func autoscalerBuffer(size int) string {
	return fmt.Sprintf("type: Buffer, buffer: {bufferSize: %d, maxReplicas: 30}", size)
}

// autoscalerObject is an autoscaler with the policy and any further fields of the spec, all in YAML's flow style.
func autoscalerObject(env *testenv.Env, name, fleet, policy, more string) *unstructured.Unstructured {
	return env.Object(fmt.Sprintf(`{apiVersion: autoscaling.agones.dev/v1, kind: FleetAutoscaler,
  metadata: {name: %s, namespace: %s}, spec: {fleetName: %s, policy: {%s}, %s}}`, name, env.Namespace, fleet, policy, more))
}

// autoscalerAwait waits until the reason of an autoscaler's Ready condition is that given, for its latest spec.
func autoscalerAwait(env *testenv.Env, name, reason string) (a *autoscalingv1.FleetAutoscaler, message string) {
	env.T.Helper()
	a = &autoscalingv1.FleetAutoscaler{ObjectMeta: metav1.ObjectMeta{Name: name}}
	env.Await(a, func(c *assert.CollectT) {
		ready := meta.FindStatusCondition(a.Status.Conditions, autoscalingv1.ReadyCondition)
		require.NotNil(c, ready)
		require.Equal(c, reason, ready.Reason, ready.Message)
		require.Equal(c, a.Generation, a.Status.ObservedGeneration)
		message = ready.Message
	})
	return a, message
}

// autoscalerAwaitFleet waits until a Fleet's size, and its servers, are just so many Ready and Allocated ones.
func autoscalerAwaitFleet(env *testenv.Env, name string, ready, allocated int32) *agonesv1.Fleet {
	env.T.Helper()
	fleet := &agonesv1.Fleet{ObjectMeta: metav1.ObjectMeta{Name: name}}
	env.Await(fleet, func(c *assert.CollectT) {
		require.Equal(c, []int32{ready + allocated, ready + allocated, ready, allocated},
			[]int32{fleet.Spec.Replicas, fleet.Status.Replicas, fleet.Status.ReadyReplicas, fleet.Status.AllocatedReplicas}, "size, servers, Ready, Allocated")
	})
	return fleet
}

func autoscalerAllocate(env *testenv.Env, fleet string) *agonesv1.GameServer {
	env.T.Helper()
	name := env.Allocate(map[string]string{names.FleetLabel: fleet}).GameServerName
	return &agonesv1.GameServer{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func autoscalerEndMatch(env *testenv.Env, gs *agonesv1.GameServer) {
	env.T.Helper()
	env.Edit(gs, func() { gs.Status.State = names.Shutdown })
}

func autoscalerServerNames(env *testenv.Env, state string) (list []string) {
	for _, gs := range env.Servers(state) {
		list = append(list, gs.Name)
	}
	return list
}

// autoscalerKeepSpare is a webhook that keeps so many servers spare.
func autoscalerKeepSpare(spare int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review struct {
			Request struct {
				Status struct{ AllocatedReplicas int }
			}
		}
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			fmt.Fprintf(w, `{"response": {"scale": true, "replicas": %d}}`, review.Request.Status.AllocatedReplicas+spare)
		}
	}
}

func autoscalerServe(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
