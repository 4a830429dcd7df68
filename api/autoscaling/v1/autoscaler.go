package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/api/internal/lenient"
)

// FixedInterval is the only type of Sync.
const FixedInterval = "FixedInterval"

// ReadyCondition is true while an autoscaler works as it should. If it is false, its reason and message say why.
const ReadyCondition = "Ready"

// FleetAutoscaler sets the size of a Fleet by a policy.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:resource:shortName=fas
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=.spec.fleetName
// +kubebuilder:printcolumn:name=Fleet,type=string,JSONPath=.spec.fleetName
// +kubebuilder:printcolumn:name=Policy,type=string,JSONPath=.spec.policy.type
// +kubebuilder:printcolumn:name=Current,type=integer,JSONPath=.status.currentReplicas
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=.status.desiredReplicas
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type FleetAutoscaler struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec   FleetAutoscalerSpec   `json:"spec"`
	Status FleetAutoscalerStatus `json:"status,omitzero"`

	// DecodeError is set if the stored object could be read only in part. Never write its spec back.
	DecodeError string `json:"-"`
}

// FleetAutoscalerSpec names a Fleet and says how to size it.
type FleetAutoscalerSpec struct {
	// FleetName names a Fleet in the same namespace. It need not exist yet.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	FleetName string `json:"fleetName"`
	// +required
	Policy Policy `json:"policy"`
	Sync   *Sync  `json:"sync,omitempty"`
	// ScaleDownDelaySeconds keeps the Fleet at the largest size that the policy has asked for in this time.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=86400
	ScaleDownDelaySeconds *int32 `json:"scaleDownDelaySeconds,omitempty"`
	// ScaleToZeroAfterSeconds empties the Fleet, whatever the policy says, once no server has been in use and no
	// allocation has asked for one for this long. The next allocation wakes it.
	// +kubebuilder:validation:Minimum=1
	ScaleToZeroAfterSeconds *int32 `json:"scaleToZeroAfterSeconds,omitempty"`
}

// Sync says how often a Webhook or Wasm policy is asked. The other policies follow each change at once.
type Sync struct {
	// +kubebuilder:validation:Enum=FixedInterval
	Type          string            `json:"type,omitempty"`
	FixedInterval FixedIntervalSync `json:"fixedInterval"`
}

// FixedIntervalSync is the time between two questions.
type FixedIntervalSync struct {
	// Seconds is 30 by default.
	Seconds int32 `json:"seconds,omitempty"`
}

// FleetAutoscalerStatus is the outcome of the latest decision.
type FleetAutoscalerStatus struct {
	// CurrentReplicas is how many servers the Fleet had.
	CurrentReplicas int32 `json:"currentReplicas"`
	// DesiredReplicas is how many it should have.
	DesiredReplicas int32 `json:"desiredReplicas"`
	// LastScaleTime is when the autoscaler last changed the Fleet's size.
	// +nullable
	LastScaleTime *metav1.Time `json:"lastScaleTime"`
	// AbleToScale is false if no size could be worked out or set. The Ready condition says why.
	AbleToScale bool `json:"ableToScale"`
	// ScalingLimited is true if the policy's minimum or maximum decided the size.
	ScalingLimited bool `json:"scalingLimited"`
	// LastAppliedPolicy is the policy's type or, for a Chain, "Chain:<id>:<type>" of the entry that applied.
	LastAppliedPolicy string `json:"lastAppliedPolicy"`
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// UnmarshalJSON never fails: what does not fit is left out, and DecodeError says why.
func (a *FleetAutoscaler) UnmarshalJSON(data []byte) error {
	type plain FleetAutoscaler
	a.DecodeError = lenient.Decode(data, (*plain)(a))
	return nil
}

// FleetAutoscalerList is a page of FleetAutoscalers.
//
// +kubebuilder:object:root=true
type FleetAutoscalerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []FleetAutoscaler `json:"items"`
}
