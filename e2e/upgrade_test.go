//go:build e2e

package e2e

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
)

// testUpgradeAndRollback goes from the previous version to this one and back. -short only upgrades.
func testUpgradeAndRollback(t *testing.T, c *cluster) {
	removeFleets(t)
	if !testing.Short() {
		helm(t, "upgrade", umbrella(*previousTree, *previousTag)...)
		c.awaitPrograms(t)
	}
	namespace := c.namespace(t)
	c.startFleet(t, namespace, game{replicas: *matchCount + *idleCount})
	allocate := c.overGRPC(t)
	for range *matchCount {
		c.held = append(c.held, c.begin(t, allocate, namespace))
	}
	allocations := c.startAllocating(t, namespace, 5)
	settle := func(sidecarTag string) {
		c.awaitPrograms(t)
		c.awaitIdleSidecars(t, namespace, sidecarTag)
		allocations.await(t, 10)
		for _, m := range c.held {
			c.requireManaged(t, m)
			c.requireUndisturbed(t, m)
		}
	}

	// The variable replaces every service's Pods even where the two versions are one.
	helm(t, "upgrade", append(umbrella("..", *tag), "--set-json", `global.env=[{"name": "UPGRADED", "value": "yes"}]`)...)
	settle(*tag)
	if !testing.Short() {
		helm(t, "rollback", "stadion")
		settle(*previousTag)
	}
	allocations.stop()
}

// awaitIdleSidecars waits until only the held matches have any other sidecar.
func (c *cluster) awaitIdleSidecars(t *testing.T, namespace, tag string) {
	eventually(t, func(ct *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(ct, c.List(t.Context(), &pods, inNamespace(namespace)))
		held, moved := map[string]bool{}, 0
		for _, m := range c.held {
			held[m.name] = true
		}
		for _, pod := range pods.Items {
			if !held[pod.Name] && pod.Status.Phase == corev1.PodRunning && strings.HasSuffix(pod.Spec.InitContainers[0].Image, ":"+tag) {
				moved++
			}
		}
		assert.Equal(ct, *idleCount, moved, "idle servers with the sidecar %s", tag)
	})
}

func testCertificateRenewal(t *testing.T, c *cluster) {
	namespace := c.namespace(t)
	c.startFleet(t, namespace, game{replicas: 6})
	m := c.begin(t, c.overKubernetes, namespace)
	allocations := c.startAllocating(t, namespace, 2)
	creates := startLoad(t, 2, func(ctx context.Context, _ int) error {
		// A dry run passes through both webhooks.
		return c.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "agones.dev/v1", "kind": "GameServer",
			"metadata": map[string]any{"namespace": namespace, "generateName": "probe-"},
			"spec": map[string]any{"template": map[string]any{"spec": map[string]any{
				"containers": []any{map[string]any{"name": "game", "image": "game"}},
			}}},
		}}, client.DryRunAll)
	})

	// An emptied certificate is issued again by the same CA, and an emptied Secret by a new one.
	for _, keys := range [][]string{{"tls.crt", "tls.key"}, {"tls.crt", "tls.key", "ca.crt", "ca.key"}} {
		for _, service := range []string{names.HealthService, names.AllocatorService} {
			secret := c.secret(t, system, service+"-tls")
			for _, key := range keys {
				secret.Data[key] = []byte{}
			}
			require.NoError(t, c.Update(t.Context(), secret))
			eventually(t, func(ct *assert.CollectT) {
				require.NoError(ct, c.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
				assert.NotEmpty(ct, secret.Data["tls.crt"])
			})
		}
		allocations.await(t, 20)
	}
	allocations.stop()
	creates.stop()
	c.requireManaged(t, m)
	c.requireUndisturbed(t, m)
	m.tell(t, "EXIT")
	for _, pod := range c.pods(t, system, programs) {
		assert.Zero(t, pod.Status.ContainerStatuses[0].RestartCount, pod.Name)
	}
}

func testNamespaceDeletion(t *testing.T, c *cluster) {
	namespace := &corev1.Namespace{ObjectMeta: meta("", c.namespace(t))}
	allocators := c.pods(t, system, client.MatchingLabels{"app.kubernetes.io/name": names.AllocatorService})
	require.NoError(t, c.Delete(t.Context(), &allocators[0], client.GracePeriodSeconds(1)))
	require.NoError(t, c.Delete(t.Context(), namespace))
	c.awaitGone(t, namespace)
	c.awaitPrograms(t)
}
