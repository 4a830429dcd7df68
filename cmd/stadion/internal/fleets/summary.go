// Package fleets tells how a Fleet is doing, and changes its size or its revision.
package fleets

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/cmd/stadion/internal/life"
)

// The statuses of a Fleet that are not reasons of its Progressing condition.
const (
	// Pending means that the fleet service has not yet seen the latest spec.
	Pending  = "Pending"
	Stalled  = "Stalled"
	Deleting = "Deleting"
)

const pendingMessage = "the fleet service has not yet seen the latest change"

// Summary is what people want to know of a Fleet. Its JSON is the CLI's output: fields may be added, not renamed.
type Summary struct {
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	Created   time.Time   `json:"created"`
	Desired   int         `json:"desired"`
	Counts    life.Counts `json:"counts"`
	// Autoscaler names the FleetAutoscaler that has decided the size, and Decision says how.
	Autoscaler string `json:"autoscaler,omitempty"`
	Decision   string `json:"decision,omitempty"`
	Revision   int64  `json:"revision"`
	// Updated and Old count the servers that have, and do not have, the current template.
	Updated int `json:"updated"`
	Old     int `json:"old"`
	// Status is Pending, Stalled, Deleting, or the reason of the Progressing condition. Message says more.
	Status    string   `json:"status"`
	Message   string   `json:"message,omitempty"`
	Available bool     `json:"available"`
	Warnings  []string `json:"warnings,omitempty"`
}

// Summarize reads a Fleet's status.
func Summarize(fleet *agonesv1.Fleet) Summary {
	status := fleet.Status
	s := Summary{
		Namespace: fleet.Namespace, Name: fleet.Name, Created: fleet.CreationTimestamp.Time, Desired: int(fleet.Spec.Replicas),
		Counts:   life.Counts{Ready: int(status.ReadyReplicas), Reserved: int(status.ReservedReplicas), Allocated: int(status.AllocatedReplicas)},
		Revision: status.Revision, Updated: int(status.UpdatedReplicas), Old: int(max(0, status.Replicas-status.UpdatedReplicas)),
		Available: meta.IsStatusConditionTrue(status.Conditions, agonesv1.ConditionAvailable),
	}
	s.Counts.Starting = max(0, int(status.Replicas)-s.Counts.Total())
	if decision := status.Decision; decision != nil {
		s.Desired, s.Autoscaler, s.Decision = int(decision.Replicas), decision.Autoscaler, decision.Reason
	}
	s.Status, s.Message = statusOf(fleet)
	if overridden := holding(status.Conditions, agonesv1.ConditionReplicasOverridden); overridden != nil {
		s.Warnings = append(s.Warnings, overridden.Message)
	}
	return s
}

func statusOf(fleet *agonesv1.Fleet) (status, message string) {
	progressing := meta.FindStatusCondition(fleet.Status.Conditions, agonesv1.ConditionProgressing)
	stalled := holding(fleet.Status.Conditions, agonesv1.ConditionStalled)
	// Each decision of an autoscaler changes the spec, so the status of a busy Fleet is often a moment behind it.
	current := fleet.Status.ObservedGeneration >= fleet.Generation || fleet.Status.Decision != nil
	switch {
	case fleet.DeletionTimestamp != nil:
		return Deleting, "the fleet is being deleted"
	case current && stalled != nil:
		return Stalled, stalled.Reason + ": " + stalled.Message
	case current && progressing != nil:
		return progressing.Reason, progressing.Message
	}
	return Pending, pendingMessage
}

func holding(conditions []metav1.Condition, kind string) *metav1.Condition {
	if !meta.IsStatusConditionTrue(conditions, kind) {
		return nil
	}
	return meta.FindStatusCondition(conditions, kind)
}

// Settled reports whether the Fleet has done all that it can without ending a match.
func (s Summary) Settled() bool {
	return s.Status == agonesv1.ReasonSettled || s.Status == agonesv1.ReasonMatchesFinishing
}

// RolledOut reports whether the current template is in service. A busy Fleet is always scaling, so that is no obstacle.
func (s Summary) RolledOut() bool {
	return s.Settled() || s.Available && (s.Status == agonesv1.ReasonScaling || s.Status == agonesv1.ReasonDraining)
}

// Key names a Fleet.
func (s Summary) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: s.Namespace, Name: s.Name}
}

// Autoscalers holds autoscalers under the Fleet that they name.
type Autoscalers map[types.NamespacedName][]*autoscalingv1.FleetAutoscaler

// ByFleet files each autoscaler under its Fleet.
func ByFleet(all []*autoscalingv1.FleetAutoscaler) Autoscalers {
	index := Autoscalers{}
	for _, a := range all {
		key := types.NamespacedName{Namespace: a.Namespace, Name: a.Spec.FleetName}
		index[key] = append(index[key], a)
	}
	return index
}

// Consider adds a warning for each of the Fleet's autoscalers that is not giving it the size that its policy wants.
func (s *Summary) Consider(autoscalers Autoscalers) {
	// Copies of a summary share their warnings.
	s.Warnings = slices.Clip(s.Warnings)
	for _, a := range autoscalers[s.Key()] {
		if trouble := troubleOf(a); trouble != "" {
			s.Warnings = append(s.Warnings, fmt.Sprintf("autoscaler %s is not in charge: %s", a.Name, trouble))
		} else if a.Status.ScalingLimited && s.Counts.Ready == 0 && s.Counts.Allocated > 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("no server is Ready, and autoscaler %s is at a limit of its policy", a.Name))
		}
	}
}

// troubleOf says why an autoscaler is not in charge of its Fleet, or is empty.
func troubleOf(a *autoscalingv1.FleetAutoscaler) string {
	ready := meta.FindStatusCondition(a.Status.Conditions, autoscalingv1.ReadyCondition)
	if ready == nil || ready.Status == metav1.ConditionTrue {
		return ""
	}
	return ready.Reason + ": " + ready.Message
}
