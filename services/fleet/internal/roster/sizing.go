package roster

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

const (
	// FieldManager is the name under which this service writes.
	FieldManager = "stadion-fleet"

	// answerPatience is how long news waits for an autoscaler that has promised to answer.
	answerPatience = time.Second
	// restorePatience is how long a stored decision waits to be renewed: the last leader may have had a later one.
	restorePatience = 3 * time.Second
)

type matchNews int

const (
	matchBegan matchNews = iota
	matchEnded
)

// news is a change that may lead an autoscaler to another size.
type news struct {
	what     matchNews
	revision uint64
	at       time.Time
}

// sizing is who decides a Fleet's size.
type sizing struct {
	decision *agonesv1.SizeDecision
	// origin is the traceparent of the call that first gave the decision's size, if that was traced.
	origin string
	// answered is the tally that the decision was made from, or 0 if its autoscaler does not follow tallies.
	answered   uint64
	unanswered []news
	heldUntil  time.Time
	// mirrored is the size that spec.replicas was last given or found to have; -1 before the first.
	mirrored int32
	// released is set while a withdrawn decision stays in force, until spec.replicas has taken it over.
	released bool
}

// Decide puts an autoscaler's decision in force, and reports whether the Fleet exists.
func (r *Roster) Decide(uid types.UID, decision agonesv1.SizeDecision, answers uint64, origin string) bool {
	f := r.managed(uid)
	if f == nil || f.object == nil {
		return false
	}
	renewed := f.decision != nil && f.decision.AutoscalerUID == decision.AutoscalerUID && !f.released
	if renewed && answers != 0 && answers < f.answered {
		return true
	}
	if !renewed {
		f.mirrored = -1
	}
	resized := !renewed || f.decision.Replicas != decision.Replicas
	waited := len(f.unanswered) > 0 || !f.heldUntil.IsZero()

	f.decision, f.answered, f.released, f.heldUntil = &decision, answers, false, time.Time{}
	f.unanswered = slices.DeleteFunc(f.unanswered, func(n news) bool { return n.revision <= answers })
	switch {
	case resized:
		f.origin = origin
		r.touch(f, Makeup)
	case waited:
		// The tally stays as it is: a new one would be answered in turn, for ever.
		r.changed(uid, Makeup)
	}
	return true
}

// Origin returns the traceparent of the decision that gave a Fleet its present size, or "".
func (r *Roster) Origin(uid types.UID) string {
	if f := r.managed(uid); f != nil {
		return f.origin
	}
	return ""
}

// Release withdraws an autoscaler's decision, if it is the one in force.
func (r *Roster) Release(uid, autoscaler types.UID) {
	if f := r.managed(uid); f != nil && f.decision != nil && f.decision.AutoscalerUID == autoscaler && !f.released {
		f.released, f.answered, f.heldUntil = true, 0, time.Time{}
		r.touch(f, Makeup)
	}
}

// DecidedBy lists the Fleets that have a decision of this autoscaler's.
func (r *Roster) DecidedBy(autoscaler types.UID) (fleets []types.UID) {
	for uid, f := range r.fleets {
		if f.decision != nil && f.decision.AutoscalerUID == autoscaler {
			fleets = append(fleets, uid)
		}
	}
	return fleets
}

// Mirror is a decision, and what is left to do to spec.replicas about it.
type Mirror struct {
	Fleet    *agonesv1.Fleet
	Decision agonesv1.SizeDecision
	// Pending says that the size has changed since it was last mirrored.
	Pending bool
	// Overridden says that somebody has written another number since.
	Overridden bool
	Released   bool
}

// Mirror returns a Fleet's decision, if it has one.
func (r *Roster) Mirror(uid types.UID) (Mirror, bool) {
	f := r.managed(uid)
	if f == nil || f.decision == nil {
		return Mirror{}, false
	}
	return Mirror{
		Fleet: f.object, Decision: *f.decision,
		Pending: f.mirrored != f.decision.Replicas, Overridden: f.isOverridden(), Released: f.released,
	}, true
}

// Mirrored records that spec.replicas has been dealt with. If the decision is over, spec.replicas rules from now on.
func (r *Roster) Mirrored(uid types.UID, decision agonesv1.SizeDecision, over bool) {
	f := r.managed(uid)
	if f == nil || f.decision == nil || f.decision.AutoscalerUID != decision.AutoscalerUID {
		return
	}
	f.mirrored = decision.Replicas
	if over && f.released {
		f.sizing = sizing{}
		r.touch(f, Makeup)
	}
}

func (f *fleet) restore(object *agonesv1.Fleet, now time.Time) {
	if object.Status.Decision == nil {
		return
	}
	decision := *object.Status.Decision
	// The mirror is written before the status, so it can be the later of the two.
	if replicasWriter(object) == FieldManager {
		decision.Replicas = object.Spec.Replicas
	}
	f.sizing = sizing{decision: &decision, mirrored: decision.Replicas, heldUntil: now.Add(restorePatience)}
}

func (f *fleet) hear(revision uint64, what matchNews, now time.Time) {
	if f != nil {
		f.expireNews(now)
		f.unanswered = append(f.unanswered, news{what, revision, now})
	}
}

func (f *fleet) expireNews(now time.Time) {
	for len(f.unanswered) > 0 && now.Sub(f.unanswered[0].at) >= answerPatience {
		f.unanswered = f.unanswered[1:]
	}
}

func (f *fleet) size() int {
	if f.decision != nil {
		return int(f.decision.Replicas)
	}
	return f.spec.replicas
}

// sizeRange spans the sizes that the autoscaler may come to once it has heard all the news.
func (f *fleet) sizeRange(alarm *Alarm, now time.Time) (low, high int) {
	low, high = f.size(), f.size()
	if f.answered == 0 {
		return low, high
	}
	f.expireNews(now)
	for _, n := range f.unanswered {
		alarm.passed(n.at.Add(answerPatience), now)
		if n.what == matchEnded {
			low--
		} else {
			high++
		}
	}
	return max(0, low), high
}

func (f *fleet) isOverridden() bool {
	return f.decision != nil && f.mirrored >= 0 &&
		f.object.Spec.Replicas != f.mirrored && f.object.Spec.Replicas != f.decision.Replicas
}

// whoSized says who chose the size, for a person to read.
func (f *fleet) whoSized() string {
	switch {
	case f.decision != nil && f.decision.Reason != "":
		return fmt.Sprintf("FleetAutoscaler %s sized Fleet %s at %d (%s)", f.decision.Autoscaler, f.ref.Name, f.size(), f.decision.Reason)
	case f.decision != nil:
		return fmt.Sprintf("FleetAutoscaler %s sized Fleet %s at %d", f.decision.Autoscaler, f.ref.Name, f.size())
	case f.object != nil && replicasWriter(f.object) != "":
		return fmt.Sprintf("%s set spec.replicas of Fleet %s to %d", replicasWriter(f.object), f.ref.Name, f.size())
	default:
		return fmt.Sprintf("spec.replicas of %s %s is %d", f.spec.kind, f.ref.Name, f.size())
	}
}

// replicasWriter names the field manager that last wrote spec.replicas, if Kubernetes has recorded one.
func replicasWriter(object *agonesv1.Fleet) (writer string) {
	var latest time.Time
	for _, entry := range object.ManagedFields {
		// No other field of a Fleet's spec has this name.
		if entry.Subresource == "status" || entry.FieldsV1 == nil || !bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:replicas"`)) {
			continue
		}
		if entry.Time == nil && writer == "" {
			writer = entry.Manager
		} else if entry.Time != nil && !entry.Time.Time.Before(latest) {
			writer, latest = entry.Manager, entry.Time.Time
		}
	}
	return writer
}
