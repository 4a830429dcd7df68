package control

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/internal/clip"
	"stadion.dev/stadion/services/autoscaler/internal/policy"
)

// The reasons of the Ready condition.
const (
	reasonScaling  = "Scaling"
	reasonFallback = "Fallback"
	reasonInactive = "Inactive"

	reasonInvalidSpec      = "InvalidSpec"
	reasonPolicyFailed     = "PolicyFailed"
	reasonConflict         = "Conflict"
	reasonFleetNotFound    = "FleetNotFound"
	reasonFleetUnreadable  = "FleetUnreadable"
	reasonFleetServiceDown = "FleetServiceUnavailable"
)

const maxMessageBytes = 1024

// outcome is how a turn went for one autoscaler.
type outcome struct {
	able             bool
	reason, message  string
	current, desired int32
	limited          bool
	applied          string
	// scaled is set if the turn changed the Fleet's size.
	scaled bool
	// why explains the size. It changes with every allocation, so it goes into Events, but not into the status.
	why string
}

func unable(reason, message string, situation situation) outcome {
	return outcome{reason: reason, message: message, current: situation.tally.GetReplicas(), desired: situation.tally.GetSize()}
}

// outranked has no counts, so that an autoscaler that does nothing costs no writes.
func outranked(owner string, s situation) outcome {
	return outcome{reason: reasonConflict, message: fmt.Sprintf(
		"the older FleetAutoscaler %q scales Fleet %q, so this one does nothing; delete one of them", owner, s.autoscalers[0].Spec.FleetName)}
}

func decided(verdict policy.Verdict, scaled bool, rivals []string, situation situation) outcome {
	if verdict.Outcome == policy.Failed {
		return unable(reasonPolicyFailed, verdict.Err.Error(), situation)
	}
	o := outcome{
		able: true, reason: reasonScaling, message: "the policy sets the Fleet's size",
		current: situation.tally.Replicas, desired: verdict.Size,
		limited: verdict.Limited, applied: verdict.Applied, scaled: scaled, why: verdict.Reason,
	}
	if verdict.Outcome == policy.Inactive {
		o.reason, o.message = reasonInactive, "no schedule is active, so the Fleet keeps its size"
	} else if verdict.Err != nil {
		o.reason, o.message = reasonFallback, verdict.Err.Error()
	}
	if len(rivals) > 0 {
		o.message += "; these FleetAutoscalers name the same Fleet, and are ignored: " + strings.Join(rivals, ", ")
	}
	return o
}

// apply returns the status that follows from an outcome.
func (o outcome) apply(old autoscalingv1.FleetAutoscalerStatus, generation int64) autoscalingv1.FleetAutoscalerStatus {
	status := *old.DeepCopy()
	status.CurrentReplicas, status.DesiredReplicas = o.current, o.desired
	status.AbleToScale, status.ScalingLimited, status.LastAppliedPolicy = o.able, o.limited, o.applied
	status.ObservedGeneration = generation
	if o.scaled {
		status.LastScaleTime = new(metav1.Now().Rfc3339Copy())
	}
	ready := metav1.Condition{
		Type:               autoscalingv1.ReadyCondition,
		Status:             metav1.ConditionFalse,
		ObservedGeneration: generation,
		Reason:             o.reason,
		Message:            clip.Text(o.message, maxMessageBytes),
	}
	if o.able {
		ready.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	return status
}

func readyOf(status autoscalingv1.FleetAutoscalerStatus) metav1.Condition {
	if ready := meta.FindStatusCondition(status.Conditions, autoscalingv1.ReadyCondition); ready != nil {
		return *ready
	}
	return metav1.Condition{}
}

type event struct{ sort, reason, message string }

// eventsBetween says what is new in a status, other than the size. The reasons are those of Agones.
func eventsBetween(name string, old, status autoscalingv1.FleetAutoscalerStatus, why string) (events []event) {
	warn := func(reason, message string) { events = append(events, event{corev1.EventTypeWarning, reason, message}) }
	if before, ready := readyOf(old), readyOf(status); before.Reason != ready.Reason || before.Message != ready.Message {
		switch ready.Reason {
		case reasonInvalidSpec, reasonPolicyFailed, reasonFallback:
			warn("FleetAutoscaler", fmt.Sprintf("Error calculating desired fleet size on FleetAutoscaler %s: %s", name, ready.Message))
		case reasonFleetNotFound, reasonFleetUnreadable:
			warn("FailedGetFleet", ready.Message)
		case reasonFleetServiceDown:
			warn("AutoScalingFleetError", ready.Message)
		case reasonConflict:
			warn(reasonConflict, ready.Message)
		}
	}
	if status.ScalingLimited && !old.ScalingLimited {
		warn("ScalingLimited", "A minimum or maximum decides the size: "+why)
	}
	if applied := status.LastAppliedPolicy; applied != old.LastAppliedPolicy && strings.HasPrefix(applied, autoscalingv1.Chain) {
		events = append(events, event{corev1.EventTypeNormal, "ChainPolicy", "Now applying " + applied})
	}
	return events
}
