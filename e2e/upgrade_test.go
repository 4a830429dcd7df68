//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
)

// survivors is how many matches go on from the upgrade to the uninstall.
const survivors = 10

// testUpgradeAndRollback goes from the previous version to this one and back. -test.short only upgrades.
func testUpgradeAndRollback(t *testing.T, c *cluster) {
	removeFleets(t)
	matches, idle := cmp.Or(*matchCount, survivors), cmp.Or(*idleCount, 12)
	if !testing.Short() {
		matches, idle = cmp.Or(*matchCount, 100), cmp.Or(*idleCount, 50)
		helm(t, "upgrade", umbrella(*previousTree, *previousTag)...)
		c.awaitPrograms(t)
	}
	namespace := c.hold(t, matches, idle)
	allocations := c.startAllocating(t, namespace, 5)
	settle := func(sidecarTag string) {
		c.awaitPrograms(t)
		c.awaitIdleSidecars(t, namespace, sidecarTag, idle)
		allocations.await(t, 10)
		c.requireManaged(t, c.held...)
		c.requireHeld(t)
	}

	// The variable replaces every service's Pods even where the two versions are one.
	helm(t, "upgrade", append(umbrella("..", *tag), "--set-json", `global.env=[{"name": "UPGRADED", "value": "yes"}]`)...)
	settle(*tag)
	if !testing.Short() {
		helm(t, "rollback", "stadion")
		settle(*previousTag)
	}
	allocations.stop()

	kept := min(matches, survivors)
	run(t, "kubectl", "scale", "fleet", fleetName, "--namespace", namespace, "--replicas", strconv.Itoa(kept+1))
	for _, m := range c.held[kept:] {
		m.tell(t, "EXIT")
	}
	for _, m := range c.held[kept:] {
		c.awaitGone(t, m.server())
	}
	c.held = c.held[:kept]
}

// awaitIdleSidecars waits until only the held matches have any other sidecar.
func (c *cluster) awaitIdleSidecars(t *testing.T, namespace, tag string, idle int) {
	require.EventuallyWithT(t, func(ct *assert.CollectT) {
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
		assert.Equal(ct, idle, moved, "idle servers with the sidecar %s", tag)
	}, patience, listPollTime)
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
	deleted := func() *corev1.Namespace {
		namespace := &corev1.Namespace{ObjectMeta: meta("", c.namespace(t))}
		require.NoError(t, c.Delete(t.Context(), namespace))
		return namespace
	}
	requireGoes := func(namespace *corev1.Namespace) {
		run(t, "kubectl", "wait", "--for=delete", "namespace/"+namespace.Name, "--timeout=30s")
	}
	scale := func(replicas int) {
		run(t, "kubectl", "scale", "deployment", names.AllocatorService, "--namespace", system, "--replicas", strconv.Itoa(replicas))
	}
	requireGoes(deleted())

	selector := client.MatchingLabels{"app.kubernetes.io/name": names.AllocatorService}
	allocators := c.pods(t, system, selector)
	require.NoError(t, c.Delete(t.Context(), &allocators[0], client.GracePeriodSeconds(1)))
	requireGoes(deleted())

	// With all down Kubernetes may hold it up, once its copy of the discovery is stale. docs/operating.md gives the way out.
	scale(0)
	for _, pod := range c.pods(t, system, selector) {
		c.awaitGone(t, &pod)
	}
	run(t, "kubectl", "wait", "--for=condition=Available=false", "apiservice/v1.allocation.agones.dev", "--timeout=2m")
	blocked := deleted()
	run(t, "kubectl", "delete", "apiservice", "v1.allocation.agones.dev")
	c.awaitGone(t, blocked)

	scale(len(allocators))
	helm(t, "upgrade", umbrella("..", *tag)...)
	c.awaitPrograms(t)
	run(t, "kubectl", "wait", "--for=condition=Available", "apiservice/v1.allocation.agones.dev", "--timeout=2m")
}
