package roster

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/internal/stored"
	"stadion.dev/stadion/services/fleet/internal/plan"
)

const defaultProgressDeadline = 5 * time.Minute

var defaultShare = plan.Share{Value: 25, Percent: true}

// fleet is a Fleet and its sets. A set that belongs to no Fleet is planned as a Fleet with that one set.
type fleet struct {
	ref Ref
	// object is nil for a set on its own.
	object *agonesv1.Fleet
	// spec is nil until the Fleet has been seen, and after it has gone.
	spec *spec
	// sets are in order of age, oldest first.
	sets []*set
	// current is the set with the Fleet's template, if there is one yet.
	current *set

	revision    uint64
	allocations int64
	// blockedOnWatch is set when a server that should go has not been seen yet.
	blockedOnWatch bool
	// setFault is why the set for the template could not be created.
	setFault string
	// retryRollout is when a rollout that could not be begun is tried again.
	retryRollout time.Time
	// giveWayAt is when the last old Ready server is due to make room for the current set.
	giveWayAt time.Time
	// lastRevision is the highest revision number that any of its sets has had.
	lastRevision int64
	sizing
}

// spec is what a plan needs of a Fleet or set, with the defaults applied.
type spec struct {
	kind       string
	replicas   int
	template   string
	strategy   plan.Strategy
	scheduling string
	priorities []agonesv1.Priority
	overflow   *agonesv1.AllocationOverflow
	deadline   time.Duration
	deleting   bool
	// fault says why the object could not be read in full. Nothing is created or removed on a guess.
	fault string
}

// SeeFleet takes in a Fleet from the watch.
func (r *Roster) SeeFleet(object *agonesv1.Fleet, now time.Time) {
	f := r.fleetOf(object.UID)
	before := f.object
	if before != nil && stored.Version(object) <= stored.Version(before) {
		if object.ResourceVersion == before.ResourceVersion {
			f.object = object // The cache holds this copy anyway, so ours can go.
		}
		return
	}
	var hash string
	if before != nil && reflect.DeepEqual(before.Spec.Template, object.Spec.Template) {
		hash = f.spec.template
	} else {
		hash, f.setFault, f.retryRollout = object.Spec.Template.Hash(), "", time.Time{}
	}
	f.ref, f.object, f.spec = RefOf(object), object, specOfFleet(object, hash)
	if before == nil {
		f.allocations += object.Status.Allocations
		f.lastRevision = object.Status.Revision
		f.restore(object, now)
	}
	r.review(f, now)
}

// WroteFleet takes in the result of our own update, ahead of the watch.
func (r *Roster) WroteFleet(object *agonesv1.Fleet, now time.Time) {
	if f := r.fleets[object.UID]; f != nil && f.object != nil && stored.Version(object) > stored.Version(f.object) {
		r.SeeFleet(object, now)
	}
}

// ForgetFleet takes in a Fleet's disappearance.
func (r *Roster) ForgetFleet(uid types.UID, now time.Time) {
	if f := r.fleets[uid]; f != nil {
		f.object, f.spec = nil, nil
		r.review(f, now)
	}
}

// NamespaceOf returns the namespace of a Fleet, or "" if it is not known.
func (r *Roster) NamespaceOf(uid types.UID) string {
	if f := r.fleets[uid]; f != nil {
		return f.ref.Namespace
	}
	return ""
}

func (r *Roster) fleetOf(uid types.UID) *fleet {
	if r.fleets[uid] == nil {
		r.fleets[uid] = &fleet{ref: Ref{UID: uid}}
	}
	return r.fleets[uid]
}

// managed returns a Fleet that exists and is not being deleted.
func (r *Roster) managed(uid types.UID) *fleet {
	if f := r.fleets[uid]; f != nil && f.spec != nil && !f.spec.deleting {
		return f
	}
	return nil
}

// review follows each change to a Fleet or to its sets.
func (r *Roster) review(f *fleet, now time.Time) {
	defer r.touch(f, Makeup)
	if f.spec == nil {
		if f.current = nil; len(f.sets) == 0 {
			delete(r.fleets, f.ref.UID)
		}
		return
	}

	for _, s := range f.sets {
		if s.namespace != f.ref.Namespace {
			s.fleet = nil
		}
	}
	f.sets = slices.DeleteFunc(f.sets, func(s *set) bool { return s.fleet != f })
	slices.SortStableFunc(f.sets, func(a, b *set) int {
		return cmp.Or(a.object.CreationTimestamp.Compare(b.object.CreationTimestamp.Time),
			cmp.Compare(agonesv1.RevisionOf(a.object), agonesv1.RevisionOf(b.object)))
	})
	serves := func(s *set) bool { return s.fleet == f && s.serves(f.spec.template) }
	if f.current == nil || !serves(f.current) {
		f.current, f.giveWayAt = nil, time.Time{}
		if i := slices.IndexFunc(f.sets, serves); i >= 0 {
			f.current, f.setFault = f.sets[i], ""
			r.reclassifyMatches(f.current, now)
		}
	}
	for _, s := range f.sets {
		f.lastRevision = max(f.lastRevision, agonesv1.RevisionOf(s.object))
		r.remark(s, f.spec.overflow, now)
	}
}

func (f *fleet) liveSets() []*set {
	return slices.DeleteFunc(slices.Clone(f.sets), func(s *set) bool { return !s.isLive() })
}

func (f *fleet) awaitsWatch() bool { return f != nil && f.blockedOnWatch }

func specOfFleet(object *agonesv1.Fleet, hash string) *spec {
	defaulted := object.DeepCopy()
	defaulted.Default()
	from := &defaulted.Spec
	s := newSpec("Fleet", object.ObjectMeta, from.AllocationOverflow)
	s.replicas, s.template, s.fault = max(0, int(from.Replicas)), hash, object.DecodeError
	s.scheduling, s.priorities = from.Scheduling, from.Priorities
	s.strategy.Recreate = from.Strategy.Type == agonesv1.Recreate
	if bounds := from.Strategy.RollingUpdate; bounds != nil {
		s.strategy.MaxSurge, s.strategy.MaxUnavailable = shareOf(bounds.MaxSurge), shareOf(bounds.MaxUnavailable)
	}
	return s
}

func specOfSet(object *agonesv1.GameServerSet, hash string) *spec {
	from := &object.Spec
	s := newSpec("GameServerSet", object.ObjectMeta, from.AllocationOverflow)
	s.replicas, s.template, s.fault = max(0, int(from.Replicas)), hash, object.DecodeError
	s.scheduling, s.priorities = from.Scheduling, from.Priorities
	return s
}

func newSpec(kind string, meta metav1.ObjectMeta, overflow *agonesv1.AllocationOverflow) *spec {
	s := &spec{
		kind: kind, deleting: meta.DeletionTimestamp != nil, deadline: defaultProgressDeadline,
		strategy: plan.Strategy{MaxSurge: defaultShare, MaxUnavailable: defaultShare},
	}
	if overflow != nil && len(overflow.Labels)+len(overflow.Annotations) > 0 {
		s.overflow = overflow
	}
	if deadline, err := time.ParseDuration(meta.Annotations[agonesv1.ProgressDeadlineAnnotation]); err == nil && deadline > 0 {
		s.deadline = deadline
	}
	return s
}

// shareOf falls back on the default for what admission would have refused.
func shareOf(value *intstr.IntOrString) plan.Share {
	if value == nil {
		return defaultShare
	}
	if value.Type == intstr.Int {
		return plan.Share{Value: int(value.IntVal)}
	}
	percent, err := strconv.Atoi(strings.TrimSuffix(value.StrVal, "%"))
	if err != nil {
		return defaultShare
	}
	return plan.Share{Value: min(percent, 100), Percent: true}
}
