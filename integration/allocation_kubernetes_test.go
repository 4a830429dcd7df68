package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/openapi3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
)

func allocationResource(env *testenv.Env) *allocationv1.GameServerAllocation {
	return &allocationv1.GameServerAllocation{ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace}}
}

func TestAllocationThroughTheKubernetesAPI(t *testing.T) {
	env := testenv.Simulated(t)
	gs := env.ReadyServer("game", allocationRooms(5))

	testenv.Eventually(t, func(c *assert.CollectT) {
		rehearsal := allocationResource(env)
		require.NoError(c, env.Client.Create(t.Context(), rehearsal, client.DryRunAll))
		require.Equal(c, gs.Name, rehearsal.Status.GameServerName)
	})
	for spec, path := range map[string]string{
		"{selectors: [{matchLabel: {a: b}}]}":     "spec.selectors[0].matchLabel",
		"{selectors: [{gameServerState: Bogus}]}": "spec.selectors[0].gameServerState",
	} {
		err := env.TryCreate(env.Object("{apiVersion: allocation.agones.dev/v1, kind: GameServerAllocation, spec: " + spec + "}"))
		assert.True(t, apierrors.IsInvalid(err), "%v", err)
		assert.ErrorContains(t, err, path)
	}
	require.Empty(t, env.Servers(names.Allocated))

	taken := allocationResource(env)
	env.Create(taken)
	assert.Equal(t, []string{allocationv1.Allocated, gs.Name, gs.Name, "local"}, []string{taken.Status.State, taken.Name, taken.Status.GameServerName, taken.Status.Source})
	assert.EqualValues(t, 5, taken.Status.Counters["rooms"].Capacity)
	assert.Len(t, taken.Spec.Selectors, 1)
	assert.Len(t, env.Servers(names.Allocated), 1)

	refused := allocationResource(env)
	env.Create(refused)
	assert.Equal(t, allocationv1.UnAllocated, refused.Status.State)
	assert.Contains(t, refused.Status.Message, "busy")
}

func TestAllocationThroughTheKubernetesAPIFollowsRBAC(t *testing.T) {
	env := testenv.Simulated(t)
	matchmaker := allocationUser(env, "matchmaker")
	testenv.Eventually(t, func(c *assert.CollectT) {
		require.True(c, apierrors.IsForbidden(matchmaker.Create(t.Context(), allocationResource(env))))
	})

	allocationUser(env, "matchmaker",
		rbacv1.PolicyRule{APIGroups: []string{"allocation.agones.dev"}, Resources: []string{"gameserverallocations"}, Verbs: []string{"create"}})
	testenv.Eventually(t, func(c *assert.CollectT) { require.NoError(c, matchmaker.Create(t.Context(), allocationResource(env))) })

	allocationPolicy(env, env.For(t), "next-door", 1)
	routed := allocationResource(env)
	routed.Spec.MultiClusterSetting.Enabled = true
	testenv.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, env.Client.Create(t.Context(), routed.DeepCopy()))
		require.True(c, apierrors.IsForbidden(matchmaker.Create(t.Context(), routed.DeepCopy())), "a policy must not lead past RBAC")
	})
}

func TestAllocationIsDescribedByDiscoveryAndOpenAPI(t *testing.T) {
	env := testenv.Simulated(t)
	discover := discovery.NewDiscoveryClientForConfigOrDie(env.Config)
	testenv.Eventually(t, func(c *assert.CollectT) {
		resources, err := discover.ServerResourcesForGroupVersion("allocation.agones.dev/v1")
		require.NoError(c, err)
		require.Equal(c, []string{"gsa"}, resources.APIResources[0].ShortNames)
		document, err := openapi3.NewRoot(discover.OpenAPIV3()).GVSpec(allocationv1.GroupVersion)
		require.NoError(c, err)
		spec := document.Components.Schemas["dev.agones.allocation.v1.GameServerAllocation"].Properties["spec"]
		require.Contains(c, spec.Properties["selectors"].Items.Schema.Properties, "matchLabels")
	})
}
