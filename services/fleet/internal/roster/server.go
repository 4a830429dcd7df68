package roster

import (
	"slices"
	"time"

	"stadion.dev/stadion/api/names"
)

// phase is what a server is to a plan.
type phase int

const (
	starting phase = iota
	ready
	// A displaced server is idle and must be replaced: its node is being drained, or its sidecar is out of date.
	displacedStarting
	displacedReady
	reserved
	allocated
	// leaving has been asked to retire, with no answer yet.
	leaving
	// failed is Unhealthy or Error, and waits to be cleared away.
	failed
	ending
	phases
)

func (p phase) isStarting() bool       { return p == starting || p == displacedStarting }
func (p phase) isIdle() bool           { return p <= displacedReady }
func (p phase) isInUse() bool          { return p == reserved || p == allocated }
func (p phase) countsTowardSize() bool { return p <= allocated }

// assumption is what we know of a server that the watch has not shown yet.
type assumption int

const (
	nothing assumption = iota
	isCreated
	isRetired
	isInUse
	isMarked
)

// assumptionLife is how long the watch gets to show what we know, before we look again.
const assumptionLife = 30 * time.Second

type server struct {
	*Facts
	set *set
	// asked is a retirement whose outcome is not known.
	asked   *Retirement
	assumed assumption
	due     time.Time
	// doubt is the error of a creation that may have been stored nonetheless.
	doubt   string
	stage   stage
	readyAt time.Time
	// cameBack is set once it has returned from a match while due to be replaced. It is likely to do so again.
	cameBack bool

	// These follow from the rest, and say where the server has been counted.
	phase  phase
	marked bool
	// node is nil until the server has one.
	node *node
}

// SeeServer takes in a GameServer from the watch. It is news unless it comes from the first listing.
func (r *Roster) SeeServer(facts *Facts, news bool, now time.Time) {
	key := RefOf(facts).NamespacedName
	s := r.servers[key]
	if s != nil && s.UID != "" && s.UID != facts.UID {
		r.remove(s, now)
		s = nil
	}
	if s == nil {
		s = r.insert(facts, nothing, now)
		r.judge(s, &Facts{}, news, now)
		return
	}

	before := s.Facts
	r.update(s, now, func() {
		s.Facts = facts
		s.cameBack = s.cameBack || (names.IsInUse(before.State) && !names.IsInUse(facts.State))
		if s.set == nil || before.Set != facts.Set {
			s.set = r.setOf(facts.Namespace, facts.Set)
		}
		if s.assumed == isCreated || s.assumed == isInUse || facts.DeletionTimestamp != nil ||
			(s.assumed == isMarked && facts.State != names.Allocated) {
			s.assumed = nothing
		}
	})
	r.judge(s, before, news, now)
}

// ForgetServer takes in a GameServer's disappearance.
func (r *Roster) ForgetServer(ref Ref, now time.Time) {
	if s := r.find(ref); s != nil {
		r.remove(s, now)
	}
}

func (r *Roster) find(ref Ref) *server {
	s := r.servers[ref.NamespacedName]
	if s == nil || (s.UID != "" && ref.UID != "" && s.UID != ref.UID) {
		return nil
	}
	return s
}

func (r *Roster) insert(facts *Facts, assumed assumption, now time.Time) *server {
	s := &server{Facts: facts, set: r.setOf(facts.Namespace, facts.Set), assumed: assumed, due: now.Add(assumptionLife)}
	r.servers[RefOf(facts).NamespacedName] = s
	r.classify(s)
	r.count(s, 1)
	r.settle(s.set, Makeup, now)
	return s
}

func (r *Roster) remove(s *server, now time.Time) {
	r.count(s, -1)
	delete(r.servers, RefOf(s).NamespacedName)
	if s.phase == allocated {
		s.set.owner().hear(r.revision+1, matchEnded, now)
	}
	s.phase = ending
	r.settle(s.set, Makeup, now)
	r.pruneNode(s.Node)
}

// update is the only way in which a server changes, so that it is always counted as what it is.
func (r *Roster) update(s *server, now time.Time, change func()) {
	before := *s
	r.count(s, -1)
	change()
	r.classify(s)
	r.count(s, 1)

	switch {
	case before.phase == allocated && s.phase != allocated:
		before.set.owner().hear(r.revision+1, matchEnded, now)
	case before.phase != allocated && s.phase == allocated:
		s.set.owner().hear(r.revision+1, matchBegan, now)
	}
	switch {
	case before.set != s.set:
		r.settle(before.set, Makeup, now)
		r.settle(s.set, Makeup, now)
	case before.phase != s.phase || before.marked != s.marked || before.Cause != s.Cause ||
		(before.assumed == isCreated && s.assumed != isCreated && s.set.owner().awaitsWatch()):
		r.settle(s.set, Makeup, now)
	case !slices.Equal(before.Values, s.Values):
		r.settle(s.set, Values, now)
	}
	if before.Node != s.Node {
		r.pruneNode(before.Node)
	}
}

func (r *Roster) assume(s *server, assumed assumption, until, now time.Time) {
	r.update(s, now, func() { s.assumed, s.due = assumed, until })
}

func (r *Roster) classify(s *server) {
	displaced := r.nodes[s.Node].displaces(s) || s.Outdated
	s.phase = s.phaseWhen(displaced)
	s.cameBack = s.cameBack && (displaced || s.set.isOld())
	s.marked = false
	if s.phase == allocated && s.set != nil && s.set.marks != nil {
		carries := s.carries(s.set.marks)
		if carries && s.assumed == isMarked {
			s.assumed = nothing
		}
		s.marked = carries || s.assumed == isMarked
	}
}

func (s *server) phaseWhen(displaced bool) phase {
	switch {
	case s.DeletionTimestamp != nil || s.State == names.Shutdown || s.assumed == isRetired:
		return ending
	case names.IsOver(s.State):
		return failed
	case s.State == names.Allocated:
		return allocated
	case s.State == names.Reserved || s.assumed == isInUse:
		return reserved
	case s.asked != nil:
		return leaving
	case s.State == names.Ready && displaced:
		return displacedReady
	case s.State == names.Ready:
		return ready
	case displaced:
		return displacedStarting
	default:
		return starting
	}
}

// count puts a server into every count that it belongs in, with sign 1, or takes it out, with sign -1.
func (r *Roster) count(s *server, sign int) {
	in := sign > 0
	s.node = nil
	if s.Node != "" {
		n := r.nodeNamed(s.Node)
		s.node = n
		n.servers.put(s, in)
		if s.phase == ready || s.phase == displacedReady || s.phase == allocated {
			n.load += sign
		}
	}
	set := s.set
	if set == nil {
		return
	}
	set.members[s.phase].put(s, in)
	set.totals.add(s, sign)
	if s.assumed != nothing {
		set.assumed.put(s, in)
	}
	if s.phase == starting && s.Cause == names.CauseUnschedulable {
		set.unschedulable.put(s, in)
	}
	if s.marked {
		set.marked += sign
	}
	if s.cameBack && s.phase.isInUse() {
		set.returning += sign
	}
}
