package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"stadion.dev/stadion/api/internal/lenient"
)

// Rollout strategies.
const (
	RollingUpdate = "RollingUpdate"
	Recreate      = "Recreate"
)

// Fleet keeps a number of servers running, and rolls them to a new template without ending a match.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:resource:shortName=flt
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.labelSelector
// +kubebuilder:printcolumn:name=Scheduling,type=string,JSONPath=.spec.scheduling
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=.spec.replicas
// +kubebuilder:printcolumn:name=Current,type=integer,JSONPath=.status.replicas
// +kubebuilder:printcolumn:name=Allocated,type=integer,JSONPath=.status.allocatedReplicas
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=.status.readyReplicas
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type Fleet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec   FleetSpec   `json:"spec"`
	Status FleetStatus `json:"status,omitzero"`

	// DecodeError is set if the stored object could be read only in part. Never write its spec back.
	DecodeError string `json:"-"`
}

// FleetSpec describes the servers of a Fleet.
type FleetSpec struct {
	// Replicas is how many servers to keep, Allocated and Reserved ones included.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	Replicas           int32               `json:"replicas"`
	AllocationOverflow *AllocationOverflow `json:"allocationOverflow,omitempty"`
	Strategy           Strategy            `json:"strategy"`
	// Scheduling is Packed (the default), to fill few nodes, or Distributed, to spread over many.
	// +kubebuilder:validation:Enum=Packed;Distributed
	Scheduling string `json:"scheduling,omitempty"`
	// Priorities decide which servers go first in a scale-down.
	Priorities []Priority `json:"priorities,omitempty"`
	// +required
	Template GameServerTemplateSpec `json:"template"`
}

// Strategy says how servers move to a new template.
type Strategy struct {
	// Type is RollingUpdate (the default) or Recreate.
	// +kubebuilder:validation:Enum=RollingUpdate;Recreate
	Type          string               `json:"type,omitempty"`
	RollingUpdate *RollingUpdateBounds `json:"rollingUpdate,omitempty"`
}

// RollingUpdateBounds limit the pace of a rollout. Each is a number or a percentage, and 25% by default.
type RollingUpdateBounds struct {
	// MaxSurge is how many servers there may be beyond the Fleet's size.
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// MaxUnavailable is how many of the servers that hold no match may be missing or not yet Ready.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// FleetStatus sums up the servers of a Fleet.
type FleetStatus struct {
	Replicas          int32 `json:"replicas"`
	ReadyReplicas     int32 `json:"readyReplicas"`
	ReservedReplicas  int32 `json:"reservedReplicas"`
	AllocatedReplicas int32 `json:"allocatedReplicas"`
	// UpdatedReplicas counts the servers that have the current template.
	UpdatedReplicas int32 `json:"updatedReplicas"`
	// UpdatedReadyReplicas counts the Ready servers that have the current template.
	UpdatedReadyReplicas int32 `json:"updatedReadyReplicas"`
	// Allocations is the running total of allocations.
	Allocations int64                       `json:"allocations"`
	Players     *AggregatedPlayerStatus     `json:"players,omitempty"`
	Counters    map[string]AggregatedStatus `json:"counters,omitempty"`
	Lists       map[string]AggregatedStatus `json:"lists,omitempty"`
	// Revision numbers the current template. Each rollout raises it, an undo too.
	Revision int64 `json:"revision,omitempty"`
	// Decision is the size that a FleetAutoscaler has chosen. While there is one, spec.replicas only mirrors it.
	Decision *SizeDecision `json:"decision,omitempty"`
	// LabelSelector selects the servers, for the scale subresource.
	LabelSelector string `json:"labelSelector,omitempty"`
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SizeDecision is a FleetAutoscaler's choice of a Fleet's size.
type SizeDecision struct {
	// Autoscaler is the name of a FleetAutoscaler in the Fleet's namespace.
	Autoscaler    string    `json:"autoscaler"`
	AutoscalerUID types.UID `json:"autoscalerUID"`
	Replicas      int32     `json:"replicas"`
	// Reason says how the autoscaler came to this size.
	Reason string `json:"reason,omitempty"`
}

// UnmarshalJSON never fails: what does not fit is left out, and DecodeError says why.
func (f *Fleet) UnmarshalJSON(data []byte) error {
	type plain Fleet
	f.DecodeError = lenient.Decode(data, (*plain)(f))
	return nil
}

// FleetList is a page of Fleets.
//
// +kubebuilder:object:root=true
type FleetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Fleet `json:"items"`
}
