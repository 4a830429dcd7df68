package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/api/internal/lenient"
)

// Types and orders of a Priority.
const (
	PriorityCounter = "Counter"
	PriorityList    = "List"
	Ascending       = "Ascending"
	Descending      = "Descending"
)

// GameServerSet keeps a number of servers of one template running. A Fleet has one for each revision.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:resource:shortName=gss;gsset
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.labelSelector
// +kubebuilder:printcolumn:name=Scheduling,type=string,JSONPath=.spec.scheduling
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=.spec.replicas
// +kubebuilder:printcolumn:name=Current,type=integer,JSONPath=.status.replicas
// +kubebuilder:printcolumn:name=Allocated,type=integer,JSONPath=.status.allocatedReplicas
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=.status.readyReplicas
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type GameServerSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec   GameServerSetSpec   `json:"spec"`
	Status GameServerSetStatus `json:"status,omitzero"`

	// DecodeError is set if the stored object could be read only in part. Never write its spec back.
	DecodeError string `json:"-"`
}

// GameServerSetSpec describes the servers of a set.
type GameServerSetSpec struct {
	// +required
	// +kubebuilder:validation:Minimum=0
	Replicas           int32               `json:"replicas"`
	AllocationOverflow *AllocationOverflow `json:"allocationOverflow,omitempty"`
	// +kubebuilder:validation:Enum=Packed;Distributed
	Scheduling string `json:"scheduling,omitempty"`
	// Priorities decide which servers go first in a scale-down.
	Priorities []Priority `json:"priorities,omitempty"`
	// Template cannot be changed.
	// +required
	Template GameServerTemplateSpec `json:"template"`
}

// GameServerTemplateSpec describes the servers to make.
type GameServerTemplateSpec struct {
	// +kubebuilder:pruning:PreserveUnknownFields
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec GameServerSpec `json:"spec"`
}

// AllocationOverflow is put on the Allocated servers that a scale-down or a rollout would have removed.
type AllocationOverflow struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Priority orders servers by the free room in a counter or list.
type Priority struct {
	// +kubebuilder:validation:Enum=Counter;List
	Type string `json:"type,omitempty"`
	Key  string `json:"key,omitempty"`
	// +kubebuilder:validation:Enum=Ascending;Descending
	Order string `json:"order,omitempty"`
}

// AggregatedStatus sums a counter or list over many servers.
type AggregatedStatus struct {
	AllocatedCount    int64 `json:"allocatedCount"`
	AllocatedCapacity int64 `json:"allocatedCapacity"`
	Count             int64 `json:"count"`
	Capacity          int64 `json:"capacity"`
}

// AggregatedPlayerStatus sums the players of many servers.
type AggregatedPlayerStatus struct {
	Count    int64 `json:"count"`
	Capacity int64 `json:"capacity"`
}

// GameServerSetStatus sums up the servers of a set.
type GameServerSetStatus struct {
	Replicas          int32                       `json:"replicas"`
	ReadyReplicas     int32                       `json:"readyReplicas"`
	ReservedReplicas  int32                       `json:"reservedReplicas"`
	AllocatedReplicas int32                       `json:"allocatedReplicas"`
	ShutdownReplicas  int32                       `json:"shutdownReplicas"`
	Players           *AggregatedPlayerStatus     `json:"players,omitempty"`
	Counters          map[string]AggregatedStatus `json:"counters,omitempty"`
	Lists             map[string]AggregatedStatus `json:"lists,omitempty"`
	// LabelSelector selects the servers, for the scale subresource.
	LabelSelector string `json:"labelSelector,omitempty"`
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// UnmarshalJSON never fails: what does not fit is left out, and DecodeError says why.
func (s *GameServerSet) UnmarshalJSON(data []byte) error {
	type plain GameServerSet
	s.DecodeError = lenient.Decode(data, (*plain)(s))
	return nil
}

// GameServerSetList is a page of GameServerSets.
//
// +kubebuilder:object:root=true
type GameServerSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GameServerSet `json:"items"`
}
