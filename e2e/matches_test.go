//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
)

func testMatches(t *testing.T, c *cluster) {
	for name, test := range map[string]func(*testing.T, *cluster){
		"a player reaches a host port, and the fleet refills": testHostPort,
		"a crash is named":     ending("CRASH", names.CauseCrash),
		"an OOM kill is named": ending("OOM", names.CauseOOMKilled),
		"a deleted server plays on, with its SDK, until the game ends": testGracefulStop,
		"a new restricted namespace needs no set-up":                   testRestrictedNamespace,
		"a Pod on the host's network and DNS reaches health":           testHostNetwork,
		"only the sidecar holds a token, and no Kubernetes right":      testTokens,
		"an autoscaler sizes a fleet":                                  testAutoscaler,
		"ping answers over HTTP and UDP":                               testPing,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

func testHostPort(t *testing.T, c *cluster) {
	namespace := c.namespace(t)
	c.startFleet(t, namespace, game{replicas: 2})
	first, second := c.begin(t, c.overGRPC(t), namespace), c.begin(t, c.overKubernetes, namespace)
	require.NotEqual(t, first.address, second.address)
	c.requireManaged(t, first)

	first.tell(t, "EXIT")
	c.requireEnding(t, first, names.CauseSDKShutdown)
	c.awaitServers(t, namespace, names.Ready, 1)
	c.requireUndisturbed(t, second)
	second.tell(t, "EXIT")
}

func ending(command, cause string) func(*testing.T, *cluster) {
	return func(t *testing.T, c *cluster) {
		m := c.play(t)
		m.tell(t, command)
		c.requireEnding(t, m, cause)
		c.awaitServers(t, m.namespace, names.Ready, 1)
	}
}

func testGracefulStop(t *testing.T, c *cluster) {
	namespace := c.namespace(t)
	c.startFleet(t, namespace, game{replicas: 1, args: "--linger=10m"})
	m := c.begin(t, c.overGRPC(t), namespace)
	require.NoError(t, c.Delete(t.Context(), m.server()))
	eventually(t, func(ct *assert.CollectT) {
		var events corev1.EventList
		require.NoError(ct, c.List(t.Context(), &events, inNamespace(m.namespace), fields{"involvedObject.name": m.name, "reason": "Killing"}))
		assert.NotEmpty(ct, events.Items, "the kubelet has not begun to stop the Pod")
	})
	c.requireManaged(t, m)

	m.tell(t, "EXIT")
	c.requireEnding(t, m, names.CauseDeleted)
	// The replacement lingers too, and would hold up the deletion of the namespace.
	last := c.begin(t, c.overGRPC(t), namespace)
	require.NoError(t, c.Delete(t.Context(), &agonesv1.Fleet{ObjectMeta: meta(namespace, fleetName)}))
	last.tell(t, "QUIT")
}

func testRestrictedNamespace(t *testing.T, c *cluster) {
	namespace := c.namespace(t)
	restrict(t, namespace)
	c.startFleet(t, namespace, game{replicas: 3, port: "containerPort: 7654, portPolicy: None"})
}

func testHostNetwork(t *testing.T, c *cluster) {
	namespace := c.namespace(t)
	// A name server in the Pod itself stands for one that knows nothing of the cluster.
	const podSpec = `hostNetwork: true
          dnsPolicy: None
          dnsConfig: {nameservers: [127.0.0.1]}`
	c.startFleet(t, namespace, game{replicas: 1, port: "portPolicy: Passthrough", podSpec: podSpec})
	m := c.begin(t, c.overGRPC(t), namespace)
	c.requireManaged(t, m)
	// A replacement would find the SDK's ports taken on a cluster of one node.
	require.NoError(t, c.Delete(t.Context(), &agonesv1.Fleet{ObjectMeta: meta(namespace, fleetName)}))
}

func testTokens(t *testing.T, c *cluster) {
	m := c.play(t)
	pod := c.podOf(t, m)
	audiences := map[string][]string{}
	for _, container := range append(pod.Spec.InitContainers, pod.Spec.Containers...) {
		for _, mount := range container.VolumeMounts {
			for _, volume := range pod.Spec.Volumes {
				if volume.Name != mount.Name || volume.Projected == nil {
					continue
				}
				for _, source := range volume.Projected.Sources {
					if source.ServiceAccountToken != nil {
						audiences[container.Name] = append(audiences[container.Name], source.ServiceAccountToken.Audience)
					}
				}
			}
		}
	}
	assert.Equal(t, map[string][]string{names.SidecarContainer: {names.HealthService}}, audiences)
	m.tell(t, "EXIT")
}

func testAutoscaler(t *testing.T, c *cluster) {
	m := c.play(t)
	feed(t, `{"apiVersion": "autoscaling.agones.dev/v1", "kind": "FleetAutoscaler", "metadata": {"name": "game"},
		"spec": {"fleetName": "game", "policy": {"type": "Buffer", "buffer": {"bufferSize": 2, "maxReplicas": 5}}}}`,
		"kubectl", "apply", "--namespace", m.namespace, "--filename=-")
	c.awaitServers(t, m.namespace, names.Ready, 2)
	m.tell(t, "EXIT")
}

func testPing(t *testing.T, c *cluster) {
	response, err := http.Get(fmt.Sprintf("http://%s/", hostPort(c.nodePort(t, "agones-ping-http-service"))))
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, "ok", string(body))

	echo, err := exchange(hostPort(c.nodePort(t, "agones-ping-udp-service")), "are you near")
	require.NoError(t, err)
	assert.Equal(t, "are you near", echo)
}

// testDrain does what `kubectl drain` does, to one namespace's Pods only: a cluster of one node has nowhere else to
// run Stadion.
func testDrain(t *testing.T, c *cluster) {
	removeFleets(t)
	namespace := c.namespace(t)
	// An idle server goes only when its replacement is Ready, so on a cluster of one node that must fit the same node.
	c.startFleet(t, namespace, game{replicas: 3, podSpec: "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]"})
	m := c.begin(t, c.overGRPC(t), namespace)
	pod := c.podOf(t, m)
	idle, err := c.servers(t.Context(), namespace, names.Ready)
	require.NoError(t, err)

	run(t, "kubectl", "cordon", pod.Spec.NodeName)
	defer run(t, "kubectl", "uncordon", pod.Spec.NodeName)
	for _, server := range idle {
		if server.Status.NodeName == pod.Spec.NodeName {
			c.requireEnding(t, match{namespace: namespace, name: server.Name}, names.CauseNodeDrain)
		}
	}
	err = c.SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{})
	require.True(t, apierrors.IsTooManyRequests(err), "the eviction of a match must be put off, but got: %v", err)
	c.requireUndisturbed(t, m)

	m.tell(t, "EXIT")
	c.requireEnding(t, m, names.CauseSDKShutdown)
}
