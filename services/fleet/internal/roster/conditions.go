package roster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/internal/clip"
)

const maxMessageBytes = 1024

// conditions brings the stored conditions up to date, and leaves those of other controllers alone.
func (f *fleet) conditions(stored []metav1.Condition, generation int64, alarm *Alarm, now time.Time) []metav1.Condition {
	v := f.survey(&Alarm{}, now)
	idle := max(0, f.size()-v.InUse)
	ours := []metav1.Condition{available(v, idle), f.progressing(v, idle), f.stalled(v, idle, alarm, now)}
	if f.object != nil {
		ours = append(ours, f.overridden())
	}
	conditions := slices.Clone(stored)
	for _, c := range ours {
		c.ObservedGeneration, c.LastTransitionTime = generation, metav1.NewTime(now.Truncate(time.Second))
		c.Message = clip.Text(c.Message, maxMessageBytes)
		meta.SetStatusCondition(&conditions, c)
	}
	return conditions
}

func condition(kind string, holds bool, reason, format string, args ...any) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func available(v survey, idle int) metav1.Condition {
	ready, floor := v.Current.Ready+v.Old.Ready+v.Draining.Ready, v.Strategy.Floor(idle)
	if ready < floor {
		return condition(agonesv1.ConditionAvailable, false, agonesv1.ReasonTooFewReady, "%d Ready, of at least %d needed", ready, floor)
	}
	return condition(agonesv1.ConditionAvailable, true, agonesv1.ReasonEnoughReady, "")
}

func (f *fleet) progressing(v survey, idle int) metav1.Condition {
	const kind = agonesv1.ConditionProgressing
	oldIdle, oldMatches := 0, 0
	for _, s := range v.old {
		oldIdle, oldMatches = oldIdle+s.idle()+s.size(leaving), oldMatches+s.inUse()
	}
	progress := fmt.Sprintf("%d of %d Ready", v.Current.Ready, idle)
	if why := f.current.whyUnschedulable(); why != "" {
		progress += "; " + why
	}

	switch {
	case f.current == nil:
		return condition(kind, true, agonesv1.ReasonRollingOut, "no GameServerSet has the template yet")
	// Once the template has been rolled out in full, a shortfall is a matter of size.
	case oldIdle > 0 || (v.Current.Ready < idle && f.wasRollingOut()):
		return condition(kind, true, agonesv1.ReasonRollingOut, "%s: %s; %d old idle servers left", f.current.describe(), progress, oldIdle)
	case v.Draining.Total() > 0:
		return condition(kind, true, agonesv1.ReasonDraining, "%d idle servers to replace; %s", v.Draining.Total(), progress)
	case v.Current.Ready < idle || v.Current.Ready > max(idle, f.size()-v.InUse+v.Returning) || v.Current.Starting > 0 || v.Leaving > 0:
		return condition(kind, true, agonesv1.ReasonScaling, "%s", progress)
	case oldMatches > 0:
		return condition(kind, false, agonesv1.ReasonMatchesFinishing, "%d matches still run an old revision", oldMatches)
	default:
		return condition(kind, false, agonesv1.ReasonSettled, "")
	}
}

// wasRollingOut holds from a change of template until the new revision has filled the idle pool, or has shown that it
// works in a Fleet whose pool is never full because matches keep taking from it.
func (f *fleet) wasRollingOut() bool {
	if f.object == nil {
		return false
	}
	last := meta.FindStatusCondition(f.object.Status.Conditions, agonesv1.ConditionProgressing)
	unreported := last == nil || f.object.Status.Revision != agonesv1.RevisionOf(f.current.object)
	return (unreported || last.Reason == agonesv1.ReasonRollingOut) && f.current.inUse() == 0
}

func (f *fleet) stalled(v survey, idle int, alarm *Alarm, now time.Time) metav1.Condition {
	const kind = agonesv1.ConditionStalled
	switch s := f.current; {
	case f.spec.fault != "":
		return condition(kind, true, agonesv1.ReasonInvalidSpec, "the %s cannot be read, so its servers are left as they are: %s", f.spec.kind, f.spec.fault)
	case s == nil && f.setFault != "":
		return condition(kind, true, agonesv1.ReasonCreateRefused, "%s", f.setFault)
	case s == nil || v.Current.Ready >= idle:
	case s.backoff.Failing():
		return condition(kind, true, s.reason, "new servers keep failing, and are tried one at a time: %s", s.message)
	case !s.waitingSince.IsZero() && alarm.passed(s.waitingSince.Add(f.spec.deadline), now):
		if why := s.whyUnschedulable(); why != "" {
			return condition(kind, true, agonesv1.ReasonUnschedulable, "%s", why)
		}
		return condition(kind, true, agonesv1.ReasonProgressDeadlineExceeded,
			"no server of GameServerSet %s has become Ready for %s", s.object.Name, f.spec.deadline)
	}
	return condition(kind, false, agonesv1.ReasonNoFault, "")
}

func (s *set) whyUnschedulable() string {
	if s == nil || len(s.unschedulable) == 0 {
		return ""
	}
	// Always the same one, or the status would change each time that it is worked out.
	first := slices.MinFunc(s.unschedulable.list(), func(a, b *server) int { return cmp.Compare(a.Name, b.Name) })
	return fmt.Sprintf("%d cannot be scheduled: %s", len(s.unschedulable), first.Message)
}

func (f *fleet) overridden() metav1.Condition {
	const kind = agonesv1.ConditionReplicasOverridden
	if !f.isOverridden() {
		return condition(kind, false, agonesv1.ReasonNoOtherWriter, "")
	}
	return condition(kind, true, agonesv1.ReasonOtherWriter,
		"%s wrote %d to spec.replicas, which has no effect while FleetAutoscaler %s decides the size; leave the field out of what it applies",
		cmp.Or(replicasWriter(f.object), "another writer"), f.object.Spec.Replicas, f.decision.Autoscaler)
}
