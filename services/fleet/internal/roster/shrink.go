package roster

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/fleet/internal/plan"
)

// Shrinkage is the work that takes from a Fleet. Finish one before asking for the next.
type Shrinkage struct {
	Alarm
	Fleet Ref
	// Retire is booked already. Report each outcome to Retired. One without an outcome is handed out again.
	Retire []Retirement
	// Mark lists the matches beyond the size. Report each answer to Marked.
	Mark  []Ref
	Marks *agonesv1.AllocationOverflow
	// DeleteSets look empty, and get no more servers. Report those that could not be deleted to SetKept.
	DeleteSets []Ref
}

// Retirement is a server that should go unless it holds a match, and why.
type Retirement struct {
	Ref
	Cause, Message string
}

// Shrink hands out a Fleet's next removals.
func (r *Roster) Shrink(uid types.UID, now time.Time) Shrinkage {
	f := r.managed(uid)
	if f == nil {
		return Shrinkage{}
	}
	w := shrinker{Shrinkage: Shrinkage{Fleet: f.ref, Marks: f.spec.overflow}, r: r, f: f, now: now}
	f.blockedOnWatch = false
	w.repeatUnanswered()
	if f.mayAct(&w.Alarm, now) && (f.current != nil || f.setFault != "") {
		v := f.survey(&w.Alarm, now)
		w.retire(v, plan.Next(v.Fleet))
		w.markOverflow(v.MaxSize)
		w.dropEmptySets(v)
	}
	w.clearFailed()
	return w.Shrinkage
}

type shrinker struct {
	Shrinkage
	r   *Roster
	f   *fleet
	now time.Time
}

func (w *shrinker) room() int { return max(0, batchSize-len(w.Retire)) }

func (w *shrinker) repeatUnanswered() {
	for _, set := range w.f.liveSets() {
		for s := range set.members[leaving] {
			w.Retire = append(w.Retire, *s.asked)
		}
	}
}

// clearFailed has a batch of its own, so that a storm of failures does not hold up a scale-down, nor the reverse.
func (w *shrinker) clearFailed() {
	limit := len(w.Retire) + batchSize
	for _, set := range w.f.liveSets() {
		for s := range set.members[failed] {
			if len(w.Retire) == limit {
				return
			}
			w.Retire = append(w.Retire, Retirement{RefOf(s), names.CauseDeleted, "cleared away by its GameServerSet"})
		}
	}
}

func (w *shrinker) retire(v survey, steps plan.Steps) {
	current, all := []*set{w.f.current}, w.f.liveSets()
	rollout := func(s *server) (string, string) { return names.CauseRollout, w.f.whyRollout(s.set) }
	scaleDown := func(*server) (string, string) { return names.CauseScaleDown, w.f.whoSized() }

	for _, old := range v.old {
		if old != v.standIn {
			w.pick([]*set{old}, starting, old.size(starting), rollout)
		}
	}
	if v.Strategy.Recreate {
		for _, p := range []phase{displacedStarting, displacedReady, ready} {
			w.pick(v.old, p, batchSize, rollout)
		}
	} else {
		w.pick(v.old, starting, steps.RetireOld.Starting, rollout)
		w.pick(v.old, ready, steps.RetireOld.Ready, rollout)
	}
	w.pick(all, displacedStarting, steps.RetireDraining.Starting, w.whyDisplaced)
	w.pick(all, displacedReady, steps.RetireDraining.Ready, w.whyDisplaced)
	w.pick(current, starting, steps.RetireCurrent.Starting, scaleDown)
	w.pick(current, ready, steps.RetireCurrent.Ready, scaleDown)

	for _, s := range gather(all, displacedReady) {
		if n := s.node; n.displaces(s) && w.passed(n.drainingSince.Add(drainPatience), w.now) && w.room() > 0 {
			w.ask(s, names.CauseNodeDrain, fmt.Sprintf("node %s has been draining for %s, and no replacement is Ready", n.name, drainPatience))
		}
	}
}

func (w *shrinker) pick(sets []*set, p phase, n int, why func(*server) (cause, message string)) {
	if n = min(n, w.room()); n == 0 {
		return
	}
	for _, s := range first(n, gather(sets, p), w.f.spec) {
		// Only the watch tells its UID, and shows that health can know of it.
		if s.assumed == isCreated {
			w.f.blockedOnWatch = true
			continue
		}
		cause, message := why(s)
		w.ask(s, cause, message)
	}
}

func (w *shrinker) ask(s *server, cause, message string) {
	retirement := Retirement{RefOf(s), cause, message}
	w.r.update(s, w.now, func() { s.asked = &retirement })
	w.Retire = append(w.Retire, retirement)
}

func (w *shrinker) whyDisplaced(s *server) (cause, message string) {
	if s.node.displaces(s) {
		return names.CauseNodeDrain, fmt.Sprintf("node %s is being drained, so %s %s moves its idle servers", s.Node, w.f.spec.kind, w.f.ref.Name)
	}
	return names.CauseSidecarUpgrade, fmt.Sprintf("%s %s has replaced it with a server that has the current sidecar", w.f.spec.kind, w.f.ref.Name)
}

func (f *fleet) whyRollout(old *set) string {
	if f.current != nil && old.serves(f.spec.template) {
		return fmt.Sprintf("GameServerSet %s of Fleet %s is a duplicate of %s", old.object.Name, f.ref.Name, f.current.object.Name)
	}
	return fmt.Sprintf("Fleet %s is rolling out %s in place of %s", f.ref.Name, f.current.describe(), old.describe())
}

func (s *set) describe() string {
	if s == nil {
		return "a new template"
	}
	if revision := agonesv1.RevisionOf(s.object); revision > 0 {
		return fmt.Sprintf("revision %d", revision)
	}
	return "GameServerSet " + s.object.Name
}

func (w *shrinker) markOverflow(size int) {
	if w.Marks == nil {
		return
	}
	for set, share := range w.f.setSizes(size) {
		n := min(set.size(allocated)-share-set.marked, batchSize-len(w.Mark))
		if n <= 0 {
			continue
		}
		var unmarked []*server
		for s := range set.members[allocated] {
			if !s.marked {
				unmarked = append(unmarked, s)
			}
		}
		for _, s := range first(n, unmarked, w.f.spec) {
			w.Mark = append(w.Mark, RefOf(s))
		}
	}
}

func (w *shrinker) dropEmptySets(v survey) {
	// A quick rollout can be over before a build that crashes soon after Ready has shown it.
	trusted := v.Standing == plan.Proven && w.f.current.lasting
	for _, s := range v.old {
		if s.isEmpty() && (s != v.standIn || trusted || v.MaxSize == 0) {
			s.doomed = true
			w.DeleteSets = append(w.DeleteSets, RefOf(s.object))
		}
	}
}

// Outcome is health's answer to a retirement.
type Outcome int

const (
	// Unknown means that there was no answer.
	Unknown Outcome = iota
	// Done means that the server is ending or gone.
	Done
	// InUse means that a match got there first.
	InUse
)

// Retired records the outcome of a retirement.
func (r *Roster) Retired(ref Ref, outcome Outcome, now time.Time) {
	s := r.find(ref)
	if s == nil || (outcome == Unknown && !names.IsInUse(s.State)) {
		return
	}
	r.update(s, now, func() {
		if outcome == Done {
			s.assumed, s.due = isRetired, now.Add(assumptionLife)
			return
		}
		s.asked = nil
		if s.phase == leaving {
			// The watch may also be past that match already, and then has nothing more to show.
			s.assumed, s.due = isInUse, now.Add(doubtfulCreationLife)
		}
	})
}

// Marked records that health has marked a server, or has refused to.
func (r *Roster) Marked(ref Ref, now time.Time) {
	if s := r.find(ref); s != nil && s.phase == allocated && !s.marked {
		r.assume(s, isMarked, now.Add(assumptionLife), now)
	}
}

// SetKept records that a set was not deleted after all.
func (r *Roster) SetKept(ref Ref, now time.Time) {
	s := r.sets[setKey{ref.Namespace, ref.UID}]
	if s == nil {
		return
	}
	// The rollout may have been undone meanwhile.
	if s.doomed = false; s.fleet != nil && s.fleet.current == nil {
		r.review(s.fleet, now)
	}
}
