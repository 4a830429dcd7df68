package v1

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Fleet keeps its recent templates as ControllerRevisions that it controls, labelled with its name. The data of each
// is a spec.template, and writing one back to the Fleet undoes a rollout.
const (
	// RevisionHistoryLimit is how many revisions are kept.
	RevisionHistoryLimit = 10
	// RevisionAnnotation, on a GameServerSet, is the number of its revision.
	RevisionAnnotation = "stadion.dev/revision"
	// ChangeCauseAnnotation is copied from a Fleet to the revision that it rolls out.
	ChangeCauseAnnotation = "kubernetes.io/change-cause"
	// ProgressDeadlineAnnotation, on a Fleet or a set without one, is how long it may wait for its next Ready server
	// before it is Stalled, as a Go duration.
	ProgressDeadlineAnnotation = "stadion.dev/progress-deadline"
)

// The conditions of a Fleet, and of a GameServerSet that belongs to none.
const (
	// ConditionAvailable is true while enough of the servers that hold no match are Ready.
	ConditionAvailable = "Available"
	// ConditionProgressing is true while servers are being added, removed or replaced.
	ConditionProgressing = "Progressing"
	// ConditionStalled is true while new servers do not become Ready. The message has the cause.
	ConditionStalled = "Stalled"
	// ConditionReplicasOverridden is true while an autoscaler's decision outranks what somebody wrote to spec.replicas.
	ConditionReplicasOverridden = "ReplicasOverridden"
)

// The reasons of those conditions.
const (
	ReasonEnoughReady = "EnoughReady"
	ReasonTooFewReady = "TooFewReady"

	ReasonRollingOut = "RollingOut"
	ReasonScaling    = "Scaling"
	ReasonDraining   = "Draining"
	// ReasonMatchesFinishing means that a rollout has done all it can: only matches still run an old revision.
	ReasonMatchesFinishing = "MatchesFinishing"
	ReasonSettled          = "Settled"

	ReasonPodRefused               = "PodRefused"
	ReasonCreateRefused            = "CreateRefused"
	ReasonCrashLoop                = "CrashLoop"
	ReasonUnschedulable            = "Unschedulable"
	ReasonProgressDeadlineExceeded = "ProgressDeadlineExceeded"
	ReasonInvalidSpec              = "InvalidSpec"
	ReasonNoFault                  = "NoFault"

	ReasonOtherWriter   = "OtherWriter"
	ReasonNoOtherWriter = "NoOtherWriter"
)

// RevisionOf returns the number of a GameServerSet's revision, or 0 if it has none.
func RevisionOf(set metav1.Object) int64 {
	// The bound leaves room to count on from any number that somebody has written there.
	revision, err := strconv.ParseUint(set.GetAnnotations()[RevisionAnnotation], 10, 62)
	if err != nil {
		return 0
	}
	return int64(revision)
}
