// Package kube reads what Kubernetes' own objects say, for the services that must agree on it.
package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// removalTaints are put on a node that is about to be scaled down, preempted or shut down.
var removalTaints = []string{
	corev1.TaintNodeUnschedulable,
	corev1.TaintNodeOutOfService,
	"ToBeDeletedByClusterAutoscaler",
	"karpenter.sh/disrupted",
	"karpenter.sh/disruption",
	"node.cloudprovider.kubernetes.io/shutdown",
	"cloud.google.com/impending-node-termination",
	"aws-node-termination-handler/spot-itn",
	"aws-node-termination-handler/asg-lifecycle-termination",
	"aws-node-termination-handler/scheduled-maintenance",
	"aws-node-termination-handler/rebalance-recommendation",
}

// IsDraining reports whether a node is cordoned, being deleted, or tainted for removal or preemption.
func IsDraining(node *corev1.Node) bool {
	return node.Spec.Unschedulable || node.DeletionTimestamp != nil ||
		slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(removalTaints, taint.Key) })
}

// IsReady reports whether a node's kubelet is known to be well.
func IsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}
