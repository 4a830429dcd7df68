package integration

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
)

func TestOnlyAFleetThatAlreadyHasTheAllocatorsClientSecretKeepsIt(t *testing.T) {
	env := testenv.Simulated(t)
	mount := func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "client", VolumeSource: corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: "allocator-client.default", Optional: new(true)},
		}}}
	}
	const refusal = "spec.template.spec.volumes[0].secret.secretName: Forbidden"
	require.ErrorContains(t, env.TryCreate(testenv.GameServer("new", mount)), refusal)
	require.ErrorContains(t, env.TryCreate(testenv.Fleet("new", 1, mount)), refusal)

	stored := testenv.Fleet("stored", 1, mount)
	stored.Namespace = env.Namespace
	require.NoError(t, fleetPastAdmission(env).Create(t.Context(), stored))
	env.AwaitServers(1, names.Ready)
	env.Edit(stored, func() { stored.Spec.Replicas = 2 })
	env.AwaitServers(2, names.Ready)

	// As if it had been edited before its Pod was made.
	edited := testenv.GameServer("edited", mount)
	edited.Namespace = env.Namespace
	require.NoError(t, fleetPastAdmission(env).Create(t.Context(), edited))
	require.Contains(t, requireEnded(env, edited, names.Error, names.CausePodRefused).Message, refusal)
}
