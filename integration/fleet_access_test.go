package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
)

func TestATemplateGainsNothingInAnotherNamespaceOrFromTheSidecar(t *testing.T) {
	env := testenv.Simulated(t)
	elsewhere := metav1.ObjectMeta{
		Namespace: metav1.NamespaceDefault, Name: "chosen",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "theirs", UID: "theirs", Controller: new(true)}},
	}
	fleet := testenv.Fleet("arena", 1, func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) { pod.ObjectMeta = elsewhere })
	fleet.Spec.Template.ObjectMeta = elsewhere
	env.Create(fleet)

	// These look in the Fleet's own namespace.
	gs := env.AwaitServers(1, names.Ready)[0]
	for owner, object := range map[string]metav1.Object{"Fleet": &fleetSets(env, 1)[0], "GameServerSet": gs, "GameServer": env.Pod(gs.Name)} {
		require.Len(t, object.GetOwnerReferences(), 1)
		assert.Equal(t, owner, object.GetOwnerReferences()[0].Kind)
	}

	for path, edit := range map[string]func(*corev1.Container){
		"containers[0].name": func(game *corev1.Container) { game.Name = names.SidecarContainer },
		"containers[0].volumeMounts[0].name": func(game *corev1.Container) {
			game.VolumeMounts = []corev1.VolumeMount{{Name: names.SidecarTokenVolume, MountPath: "/token"}}
		},
	} {
		err := env.TryCreate(testenv.Fleet("refused", 1, func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) { edit(&pod.Spec.Containers[0]) }))
		assert.ErrorContains(t, err, path)
		assert.ErrorContains(t, err, "reserved for Stadion's sidecar")
	}
}

func TestATemplatesCountersAndListsAreBounded(t *testing.T) {
	env := testenv.Simulated(t)
	try := func(counters, lists int, capacity int64) error {
		fleet := testenv.Fleet("arena", 0, func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
			spec.Counters, spec.Lists = map[string]agonesv1.CounterStatus{}, map[string]agonesv1.ListStatus{}
			for i := range counters {
				spec.Counters[fmt.Sprint(i)] = agonesv1.CounterStatus{}
			}
			for i := range lists {
				spec.Lists[fmt.Sprint(i)] = agonesv1.ListStatus{Capacity: capacity}
			}
		})
		fleet.Namespace = env.Namespace
		return env.Client.Create(t.Context(), fleet, client.DryRunAll)
	}
	assert.NoError(t, try(1000, 1000, names.MaxListCapacity))
	assert.ErrorContains(t, try(1001, 0, 0), "spec.counters: Too many")
	assert.ErrorContains(t, try(0, 1001, 0), "spec.lists: Too many")
	assert.ErrorContains(t, try(0, 1, names.MaxListCapacity+1), "capacity")
}
