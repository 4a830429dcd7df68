package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/api/internal/lenient"
)

// Reachable is the condition that says whether a policy's cluster can be reached.
const Reachable = "Reachable"

// The reasons of the Reachable condition.
const (
	ReasonLocal             = "Local"
	ReasonConnected         = "Connected"
	ReasonDegraded          = "Degraded"
	ReasonUnreachable       = "Unreachable"
	ReasonBadConnectionInfo = "BadConnectionInfo"
	ReasonInvalid           = "Invalid"
)

// GameServerAllocationPolicy names a cluster that multi-cluster allocations may go to.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:resource:shortName=gsap
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=.spec.connectionInfo.clusterName
// +kubebuilder:printcolumn:name=Priority,type=integer,JSONPath=.spec.priority
// +kubebuilder:printcolumn:name=Weight,type=integer,JSONPath=.spec.weight
// +kubebuilder:printcolumn:name=Reachable,type=string,JSONPath=`.status.conditions[?(@.type=="Reachable")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type GameServerAllocationPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec   GameServerAllocationPolicySpec   `json:"spec"`
	Status GameServerAllocationPolicyStatus `json:"status,omitzero"`

	// DecodeError is set if the stored object could be read only in part. Never write its spec back.
	DecodeError string `json:"-"`
}

// GameServerAllocationPolicySpec says when a cluster is tried, and how it is reached.
type GameServerAllocationPolicySpec struct {
	// Priority orders the clusters: the lowest is tried first.
	// +required
	// +kubebuilder:validation:Minimum=0
	Priority int32 `json:"priority"`
	// Weight is the cluster's share among those of the same priority.
	// +required
	// +kubebuilder:validation:Minimum=0
	Weight         int64                 `json:"weight"`
	ConnectionInfo ClusterConnectionInfo `json:"connectionInfo,omitzero"`
}

// ClusterConnectionInfo says how to reach a cluster's allocator.
type ClusterConnectionInfo struct {
	// ClusterName identifies the cluster, so that it is tried only once.
	ClusterName string `json:"clusterName,omitempty"`
	// AllocationEndpoints are the addresses of the cluster's allocator. Without any, this cluster is meant.
	// +kubebuilder:validation:MinItems=1
	AllocationEndpoints []string `json:"allocationEndpoints,omitempty"`
	// SecretName names a Secret beside the policy, with tls.crt, tls.key and perhaps ca.crt.
	SecretName string `json:"secretName,omitempty"`
	// Namespace is where in that cluster to allocate.
	// +required
	Namespace string `json:"namespace"`
	// ServerCA holds the PEM certificates that the allocator's own must chain to.
	ServerCA []byte `json:"serverCa,omitempty"`
}

// GameServerAllocationPolicyStatus says whether the policy can be used.
type GameServerAllocationPolicyStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// UnmarshalJSON never fails: what does not fit is left out, and DecodeError says why.
func (p *GameServerAllocationPolicy) UnmarshalJSON(data []byte) error {
	type plain GameServerAllocationPolicy
	p.DecodeError = lenient.Decode(data, (*plain)(p))
	return nil
}

// GameServerAllocationPolicyList is a page of policies.
//
// +kubebuilder:object:root=true
type GameServerAllocationPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GameServerAllocationPolicy `json:"items"`
}
