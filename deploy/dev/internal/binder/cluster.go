package binder

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// The scheduler's own words, which users and controllers match.
const (
	reasonCordoned = "node(s) were unschedulable"
	reasonTaint    = "node(s) had untolerated taint(s)"
	reasonAffinity = "node(s) didn't match Pod's node affinity/selector"
	reasonPorts    = "node(s) didn't have free ports for the requested pod ports"
	reasonFull     = "Too many pods"
	reasonNoNodes  = "no nodes available to schedule pods"
)

type hostPort struct {
	// machine is the node's name, or empty if all nodes are one machine.
	machine  string
	protocol corev1.Protocol
	number   int32
}

type placement struct {
	node  string
	ports []hostPort
}

// cluster is what is where. It makes every decision, and does no I/O.
type cluster struct {
	oneMachine bool
	nodes      map[string]*corev1.Node
	placed     map[types.UID]placement
	podCount   map[string]int
	portUsers  map[hostPort]int
}

func newCluster(oneMachine bool) *cluster {
	return &cluster{
		oneMachine: oneMachine,
		nodes:      map[string]*corev1.Node{},
		placed:     map[types.UID]placement{},
		podCount:   map[string]int{},
		portUsers:  map[hostPort]int{},
	}
}

func (c *cluster) place(pod *corev1.Pod, node string) {
	if c.placed[pod.UID].node == node {
		return
	}
	c.remove(pod.UID)
	ports := hostPorts(pod)
	for i := range ports {
		ports[i] = c.on(node, ports[i])
		c.portUsers[ports[i]]++
	}
	c.placed[pod.UID] = placement{node: node, ports: ports}
	c.podCount[node]++
}

// remove reports whether the Pod had a place.
func (c *cluster) remove(pod types.UID) bool {
	at, ok := c.placed[pod]
	if !ok {
		return false
	}
	delete(c.placed, pod)
	c.podCount[at.node]--
	for _, port := range at.ports {
		c.portUsers[port]--
	}
	return true
}

func (c *cluster) on(node string, port hostPort) hostPort {
	if !c.oneMachine {
		port.machine = node
	}
	return port
}

func hostPorts(pod *corev1.Pod) []hostPort {
	var ports []hostPort
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				ports = append(ports, hostPort{protocol: port.Protocol, number: port.HostPort})
			}
		}
	}
	return ports
}

// choose returns the best node for a Pod, or else why there is none. A Pod that prefers the company of other Pods, as
// a Packed one does, gets the fullest node, and any other the emptiest.
func (c *cluster) choose(pod *corev1.Pod) (best, whyNone string) {
	packed := pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAffinity != nil
	ports, affinity := hostPorts(pod), nodeaffinity.GetRequiredNodeAffinity(pod)
	refusals := map[string]int{}
	for name, node := range c.nodes {
		if reason := c.refusal(pod, ports, affinity, node); reason != "" {
			refusals[reason]++
			continue
		}
		lead := c.podCount[best] - c.podCount[name]
		if packed {
			lead = -lead
		}
		if best == "" || lead > 0 || lead == 0 && name < best {
			best = name
		}
	}
	if best != "" {
		return best, ""
	}
	return "", explain(len(c.nodes), refusals)
}

func (c *cluster) refusal(pod *corev1.Pod, ports []hostPort, affinity nodeaffinity.RequiredNodeAffinity, node *corev1.Node) string {
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!schedulinghelpers.TolerationsTolerateTaint(klog.Background(), pod.Spec.Tolerations, &taint, false)
	}
	matches, _ := affinity.Match(node)
	limit, limited := node.Status.Allocatable[corev1.ResourcePods]
	switch {
	case node.Spec.Unschedulable && repels(noSchedule(corev1.TaintNodeUnschedulable)):
		return reasonCordoned
	case slices.ContainsFunc(node.Spec.Taints, repels), isNotReady(node) && repels(noSchedule(corev1.TaintNodeNotReady)):
		return reasonTaint
	case !matches:
		return reasonAffinity
	case slices.ContainsFunc(ports, func(port hostPort) bool { return c.portUsers[c.on(node.Name, port)] > 0 }):
		return reasonPorts
	case limited && int64(c.podCount[node.Name]) >= limit.Value():
		return reasonFull
	}
	return ""
}

func noSchedule(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
}

// isNotReady stands in for the node controller, which would taint such a node.
func isNotReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue
	})
}

func explain(nodes int, refusals map[string]int) string {
	if nodes == 0 {
		return reasonNoNodes
	}
	var parts []string
	for reason, count := range refusals {
		parts = append(parts, fmt.Sprintf("%d %s", count, reason))
	}
	slices.Sort(parts)
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, strings.Join(parts, ", "))
}
