package roster

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/internal/stored"
	"stadion.dev/stadion/services/fleet/internal/plan"
)

// TemplateAnnotation is the hash of the Fleet's template that a set was made for. It keeps a set current that
// somebody's admission webhook has altered, which would otherwise be made again and again.
const TemplateAnnotation = "stadion.dev/template"

// setKey has the namespace because an owner reference can be copied into another, where it means nothing.
type setKey struct {
	namespace string
	uid       types.UID
}

// set is a GameServerSet and its servers. Either can be seen first.
type set struct {
	setKey
	// object and fleet are nil until the set has been seen, and after it has gone.
	object *agonesv1.GameServerSet
	fleet  *fleet
	// hash and prototype are those of the template, which cannot change.
	hash      string
	prototype *Facts
	// unseenUntil is set while only our own write vouches for the set.
	unseenUntil time.Time
	// doomed is set from the moment that we mean to delete it.
	doomed bool

	members       [phases]members
	assumed       members
	nextSweep     time.Time
	unschedulable members
	totals        totals
	marks         *agonesv1.AllocationOverflow
	marked        int
	returning     int

	trial
}

// SeeSet takes in a GameServerSet from the watch.
func (r *Roster) SeeSet(object *agonesv1.GameServerSet, now time.Time) {
	s := r.setOf(object.Namespace, object.UID)
	s.unseenUntil = time.Time{}
	r.takeSet(s, object, now)
	if s.object.ResourceVersion == object.ResourceVersion {
		s.object = object // The cache holds this copy anyway, so ours can go.
	}
}

// MadeSet takes in a set that we have created or found, ahead of the watch.
func (r *Roster) MadeSet(object *agonesv1.GameServerSet, now time.Time) {
	if s := r.setOf(object.Namespace, object.UID); s.object == nil || !s.unseenUntil.IsZero() {
		s.unseenUntil = now.Add(doubtfulCreationLife)
		r.takeSet(s, object, now)
	}
}

// WroteSet takes in the result of our own update, ahead of the watch.
func (r *Roster) WroteSet(object *agonesv1.GameServerSet, now time.Time) {
	if s := r.sets[setKey{object.Namespace, object.UID}]; s != nil && s.object != nil {
		r.takeSet(s, object, now)
	}
}

func (r *Roster) takeSet(s *set, object *agonesv1.GameServerSet, now time.Time) {
	if s.object != nil && stored.Version(object) <= stored.Version(s.object) {
		return
	}
	// A template is only ever edited behind the back of admission, but then it must not be mistaken for the old one.
	if s.object == nil || !reflect.DeepEqual(s.object.Spec.Template, object.Spec.Template) {
		s.hash, s.prototype = object.Spec.Template.Hash(), FactsOf(object.NewGameServer())
	}
	s.object = object
	s.proven = s.proven || s.isStoredAsProven()

	owner := controllerOf(object, "Fleet")
	standalone := owner == ""
	if standalone {
		owner = object.UID
	}
	f := r.fleetOf(owner)
	if s.fleet != f {
		r.detach(s, now)
		s.fleet, f.sets = f, append(f.sets, s)
	}
	if standalone {
		f.ref, f.spec = RefOf(object), specOfSet(object, s.hash)
	}
	r.review(f, now)
}

// ForgetSet takes in a GameServerSet's disappearance.
func (r *Roster) ForgetSet(ref Ref, now time.Time) {
	if s := r.sets[setKey{ref.Namespace, ref.UID}]; s != nil {
		r.detach(s, now)
		s.object = nil
		r.settle(s, Makeup, now)
	}
}

func (r *Roster) detach(s *set, now time.Time) {
	f := s.fleet
	if f == nil {
		return
	}
	s.fleet, f.sets = nil, slices.DeleteFunc(f.sets, func(other *set) bool { return other == s })
	if f.ref.UID == s.uid {
		f.spec = nil
	}
	r.review(f, now)
}

func (r *Roster) setOf(namespace string, uid types.UID) *set {
	key := setKey{namespace, uid}
	if uid != "" && r.sets[key] == nil {
		r.sets[key] = &set{setKey: key, totals: totals{}, trial: trial{bar: gotReady}}
	}
	return r.sets[key]
}

// settle follows each change to a set's members.
func (r *Roster) settle(s *set, change Change, now time.Time) {
	if s == nil {
		return
	}
	switch {
	case len(s.members[starting]) == 0:
		s.waitingSince = time.Time{}
	case s.waitingSince.IsZero():
		s.waitingSince = now
	}
	if s.object == nil && s.isEmpty() {
		delete(r.sets, s.setKey)
	}
	r.touch(s.fleet, change)
}

// remark counts again which servers carry the overflow marks, if those have changed.
func (r *Roster) remark(s *set, marks *agonesv1.AllocationOverflow, now time.Time) {
	if reflect.DeepEqual(s.marks, marks) {
		return
	}
	s.marks = marks
	for _, member := range s.members[allocated].list() {
		r.update(member, now, func() {
			if member.assumed == isMarked {
				member.assumed = nothing
			}
		})
	}
}

// reclassifyMatches follows an undo, after which a set's matches are no longer due to be replaced.
func (r *Roster) reclassifyMatches(s *set, now time.Time) {
	for _, member := range slices.Concat(s.members[reserved].list(), s.members[allocated].list()) {
		r.update(member, now, func() {})
	}
}

func (s *set) owner() *fleet {
	if s == nil {
		return nil
	}
	return s.fleet
}

func (s *set) isOld() bool { return s.owner() != nil && s.fleet.current != s }

// isLive is false for a set that is on its way out, and will take any servers with it.
func (s *set) isLive() bool { return !s.doomed && s.object.DeletionTimestamp == nil }

func (s *set) isEmpty() bool {
	return !slices.ContainsFunc(s.members[:], func(m members) bool { return len(m) > 0 })
}

func (s *set) size(of ...phase) (n int) {
	for _, p := range of {
		n += len(s.members[p])
	}
	return n
}

func (s *set) inUse() int { return s.size(reserved, allocated) }

func (s *set) pool() plan.Pool { return plan.Pool{Starting: s.size(starting), Ready: s.size(ready)} }

func (s *set) displaced() plan.Pool {
	return plan.Pool{Starting: s.size(displacedStarting), Ready: s.size(displacedReady)}
}

func (s *set) idle() int { return s.pool().Total() + s.displaced().Total() }

func (s *set) serves(hash string) bool {
	return s.isLive() && s.object.DecodeError == "" && (s.hash == hash || s.object.Annotations[TemplateAnnotation] == hash)
}
