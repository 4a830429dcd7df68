//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
)

type (
	inNamespace = client.InNamespace
	fields      = client.MatchingFields
)

var (
	ownImage          = regexp.MustCompile(`localhost/stadion/(\w+):[\w.-]+`)
	bundledRedisImage = regexp.MustCompile(`docker.io/library/redis:[\w.-]+`)
)

// programs selects the Pods of Stadion's Deployments.
var programs = client.MatchingLabels{"app.kubernetes.io/part-of": "stadion"}

// settings are all that differs from the defaults, by chart. Node ports work in every cluster and cost nothing.
func settings() map[string][]string {
	allocator := []string{"service.type=NodePort"}
	if *redisImage != "" {
		allocator = append(allocator, "redis.image="+*redisImage)
	}
	return map[string][]string{"allocator": allocator, "ping": {"http.type=NodePort", "udp.type=NodePort"}}
}

func imageFlags(tag string) []string {
	return []string{"--set-string=global.image.registry=" + *registry, "--set-string=global.image.tag=" + tag}
}

// umbrella returns the arguments that name the release, the umbrella chart of a checkout, and its values.
func umbrella(tree, tag string) []string {
	args := append([]string{"stadion", filepath.Join(tree, "charts", "stadion")}, imageFlags(tag)...)
	for chart, values := range settings() {
		for _, value := range values {
			args = append(args, "--set="+chart+"."+value)
		}
	}
	return args
}

func helm(t *testing.T, verb string, args ...string) string {
	t.Helper()
	if verb != "template" {
		args = append(args, "--wait", "--timeout=10m")
	}
	return run(t, *helmProgram, append([]string{verb, "--namespace=" + system}, args...)...)
}

// awaitPrograms waits until every Deployment has rolled out, and the Pods that it replaced have gone.
func (c *cluster) awaitPrograms(t *testing.T) {
	run(t, "kubectl", "rollout", "status", "deployment", "--namespace", system, "--timeout=10m")
	eventually(t, func(ct *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(ct, c.List(t.Context(), &pods, inNamespace(system), programs))
		for _, pod := range pods.Items {
			assert.Nil(ct, pod.DeletionTimestamp, pod.Name)
		}
	})
}

func (c *cluster) awaitNoPrograms(t *testing.T) {
	for _, pod := range c.pods(t, system, programs) {
		c.awaitGone(t, &pod)
	}
}

func installUmbrella(t *testing.T, c *cluster) {
	require.NoError(t, client.IgnoreAlreadyExists(c.Create(t.Context(), &corev1.Namespace{ObjectMeta: meta("", system)})))
	restrict(t, system)
	helm(t, "install", umbrella("..", *tag)...)
	c.awaitPrograms(t)
	for _, pod := range c.pods(t, system, programs) {
		assert.Zero(t, pod.Status.ContainerStatuses[0].RestartCount, pod.Name)
	}
	assert.NotEmpty(t, c.secret(t, system, "stadion-redis").Data["password"])
}

func testNoDrift(t *testing.T, c *cluster) {
	// Only Helm's own label and annotations are not in the render, and a diff ignores what it does not hold.
	feed(t, helm(t, "template", append(umbrella("..", *tag), "--kube-version=1.34.0")...),
		"kubectl", "diff", "--server-side", "--field-manager=drift-check", "--filename=-")

	namespace := c.namespace(t)
	for _, verb := range []string{"apply", "diff"} {
		feed(t, game{}.manifest(), "kubectl", verb, "--namespace", namespace, "--filename=-")
	}
}

func testUninstall(t *testing.T, c *cluster) {
	if len(c.held) == 0 {
		c.hold(t, survivors, 1)
	}
	if !testing.Short() {
		// The rollback has left the previous charts installed, and an uninstall keeps only what its own charts say.
		helm(t, "upgrade", umbrella("..", *tag)...)
	}
	address := c.healthAddress(t)
	helm(t, "uninstall", "stadion")
	c.awaitNoPrograms(t)
	c.requireHeld(t)
	helm(t, "install", umbrella("..", *tag)...)
	assert.Equal(t, address, c.healthAddress(t))
	c.requireInService(t)
}

// healthAddress returns the only address by which a sidecar on the host's network finds health.
func (c *cluster) healthAddress(t *testing.T) string {
	var service corev1.Service
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: system, Name: names.HealthService}, &service))
	require.NotEmpty(t, service.Spec.ClusterIP)
	return service.Spec.ClusterIP
}

// requireInService checks that the held matches are managed, and that one more can be played.
func (c *cluster) requireInService(t *testing.T) {
	c.awaitPrograms(t)
	c.requireManaged(t, c.held...)
	c.requireHeld(t)
	m := c.begin(t, c.overKubernetes, c.held[0].namespace)
	m.tell(t, "EXIT")
	c.requireEnding(t, m, names.CauseSDKShutdown)
}

// TestSeparateReleases installs each chart of the previous version as a release of its own, and upgrades them one by
// one around a match.
func TestSeparateReleases(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	c := emptyCluster(t)
	charts := []string{"crds", "sidecar", "health", "fleet", "allocator", "autoscaler", "ping"}
	release := func(tree, tag string) {
		for _, chart := range charts {
			args := append([]string{chart, filepath.Join(tree, "charts", chart), "--install", "--create-namespace"}, imageFlags(tag)...)
			for _, value := range settings()[chart] {
				args = append(args, "--set="+value)
			}
			helm(t, "upgrade", args...)
		}
	}
	release(*previousTree, *previousTag)
	c.hold(t, 1, 1)
	release("..", *tag)
	c.requireInService(t)
	helm(t, "uninstall", charts...)
	c.purge(t)
}

// TestManifest installs deploy/install.yaml with a plain, client-side apply.
func TestManifest(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	c := emptyCluster(t)
	text, err := os.ReadFile("../deploy/install.yaml")
	require.NoError(t, err)
	manifest := ownImage.ReplaceAllString(string(text), *registry+"/$1:"+*tag)
	manifest = strings.ReplaceAll(manifest, "type: LoadBalancer", "type: NodePort")
	if *redisImage != "" {
		manifest = bundledRedisImage.ReplaceAllString(manifest, *redisImage)
	}
	feed(t, manifest, "kubectl", "apply", "--filename=-")
	c.awaitPrograms(t)
	c.hold(t, 1, 1)
	c.requireInService(t)
	feed(t, manifest, "kubectl", "diff", "--filename=-")

	// The way to uninstall that docs/install.md gives.
	run(t, "kubectl", "delete", "--filename=../deploy/install.yaml", "--selector=app.kubernetes.io/part-of=stadion")
	c.purge(t)
}

// purge follows an uninstall. It checks that the held matches last until the purge, and that this leaves nothing.
func (c *cluster) purge(t *testing.T) {
	c.awaitNoPrograms(t)
	plan := run(t, *cliProgram, "purge", "--dry-run")
	assert.Contains(t, plan, "delete CustomResourceDefinition gameservers.agones.dev")
	assert.Contains(t, plan, "delete Service "+system+"/"+names.HealthService)
	c.requireHeld(t)

	run(t, *cliProgram, "purge", "--yes", "--timeout=2m")
	assert.False(t, c.exists(t, gameServerCRD()))
	for _, m := range c.held {
		c.awaitGone(t, &corev1.Pod{ObjectMeta: meta(m.namespace, m.name)})
	}
	run(t, "kubectl", "delete", "namespaces", "--selector", ownLabel, "--timeout=10m")
	assert.Contains(t, run(t, *cliProgram, "purge", "--dry-run"), "these 0 steps")
	assert.NotContains(t, run(t, "kubectl", "get", "secrets,configmaps,leases,services", "--namespace", system), "stadion-")
}

// removeFleets makes room, by ending all that the stages so far have started.
func removeFleets(t *testing.T) {
	run(t, "kubectl", "delete", "fleetautoscalers,fleets", "--all-namespaces", "--all", "--cascade=foreground", "--timeout=5m")
}
