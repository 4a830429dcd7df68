package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
)

// The sidecar's settings are the whole cluster's, so this runs alone.
func TestIdleServersMoveToANewSidecarOneAtATime(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	fleetOnV1(env, 3)
	env.AwaitServers(3, names.Ready)
	match := fleetMatches(env, 1)[0]
	matchPod, record := env.Pod(match.Name), fleetRecorder(env)

	config := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "agones-system", Name: "stadion-sidecar"}, Data: map[string]string{"pullPolicy": "Never"},
	}
	env.Create(config)
	defer env.Delete(config)
	testenv.Eventually(t, func(c *assert.CollectT) {
		idle := env.Servers(names.Ready)
		require.Len(c, idle, 2)
		for _, gs := range idle {
			var pod corev1.Pod
			require.NoError(c, env.Client.Get(t.Context(), env.Key(gs.Name), &pod))
			require.Equal(c, corev1.PullNever, pod.Spec.InitContainers[0].ImagePullPolicy)
		}
	})

	assert.Equal(t, fleetRecord{Created: 2, MostLive: 4, FewestReady: 2}, record())
	env.Get(match)
	assert.Equal(t, names.Allocated, match.Status.State)
	assert.NotContains(t, match.Annotations, names.OutdatedAnnotation)
	assert.Equal(t, matchPod.UID, env.Pod(match.Name).UID)
}
