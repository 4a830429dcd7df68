package binder

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"stadion.dev/stadion/internal/devenv"
)

func clusterOf(oneMachine bool, nodes ...string) *cluster {
	c := newCluster(oneMachine)
	for _, name := range nodes {
		c.nodes[name] = devenv.Node(name)
	}
	return c
}

func podWith(hostPort int32, protocol corev1.Protocol) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{UID: uuid.NewUUID()},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{HostPort: hostPort, Protocol: protocol}}}}},
	}
}

// schedule returns the node, or why there is none.
func schedule(c *cluster, pod *corev1.Pod) string {
	node, whyNone := c.choose(pod)
	if node != "" {
		c.place(pod, node)
	}
	return node + whyNone
}

func TestAHostPortIsUsedOnceOnEachNodeUntilItsPodGoes(t *testing.T) {
	c, first := clusterOf(false, "a", "b"), podWith(7000, "UDP")
	require.Equal(t, "a", schedule(c, first))
	require.Equal(t, "b", schedule(c, podWith(7000, "UDP")))
	require.Equal(t, "0/2 nodes are available: 2 node(s) didn't have free ports for the requested pod ports.", schedule(c, podWith(7000, "UDP")))
	require.Equal(t, "a", schedule(c, podWith(7000, "TCP")))
	c.remove(first.UID)
	require.Equal(t, "a", schedule(c, podWith(7000, "UDP")))
}

func TestNodesOfOneMachineShareTheirPorts(t *testing.T) {
	c := clusterOf(true, "a", "b")
	require.Equal(t, "a", schedule(c, podWith(7000, "UDP")))
	require.Contains(t, schedule(c, podWith(7000, "UDP")), reasonPorts)
}

func TestPackedPodsFillANodeAndOthersSpread(t *testing.T) {
	for want, affinity := range map[string]*corev1.Affinity{"abab": nil, "aaab": {PodAffinity: &corev1.PodAffinity{}}} {
		c, got := clusterOf(false, "a", "b"), ""
		c.nodes["a"].Status.Allocatable[corev1.ResourcePods] = resource.MustParse("3")
		for range 4 {
			pod := podWith(0, "")
			pod.Spec.Affinity = affinity
			got += schedule(c, pod)
		}
		require.Equal(t, want, got)
	}
}

func TestANodeHolds250Pods(t *testing.T) {
	c := clusterOf(false, "a")
	for range 250 {
		require.Equal(t, "a", schedule(c, podWith(0, "")))
	}
	extra := podWith(0, "")
	require.Equal(t, "0/1 nodes are available: 1 Too many pods.", schedule(c, extra))
	c.nodes["b"] = devenv.Node("b")
	require.Equal(t, "b", schedule(c, extra))
}

func TestEachRefusalIsCountedInTheSchedulersWords(t *testing.T) {
	c, pod := clusterOf(false, "cordoned", "tainted", "down", "other"), podWith(0, "")
	c.nodes["cordoned"].Spec.Unschedulable = true
	c.nodes["tainted"].Spec.Taints = []corev1.Taint{noSchedule("games")}
	c.nodes["down"].Status.Conditions[0].Status = corev1.ConditionUnknown
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "tainted"}
	require.Equal(t, "0/4 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, "+
		"1 node(s) were unschedulable, 2 node(s) had untolerated taint(s).", schedule(c, pod))

	pod.Spec.Tolerations = []corev1.Toleration{{Key: "games", Operator: corev1.TolerationOpExists}}
	require.Equal(t, "tainted", schedule(c, pod))
}
