package policy

import (
	"fmt"
	"time"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
)

const (
	// Settle is how long a server must have been one too many before it is removed. Without it, a player who leaves
	// and comes back would stop one server and start another.
	Settle = 5 * time.Second
	// demandLag bounds how long an allocator still reports a request as waiting after the tally shows it served.
	demandLag = time.Second
)

// Sizer follows one version of one autoscaler's spec through time.
type Sizer struct {
	rules     []rule
	zeroAfter time.Duration

	// size is the size in force, which the tally shows only a moment later.
	size    int32
	settled peak
	delayed peak

	busy        bool
	lastBusy    time.Time
	allocations int64

	// reported is the latest demand, and allocationsThen the Fleet's total of allocations when it was reported.
	reported        int64
	allocationsThen int64
	discountEnds    time.Time
}

// NewSizer starts to follow a valid spec, with no memory, so that a new or edited one takes effect at once.
func NewSizer(spec *autoscalingv1.FleetAutoscalerSpec, tally *fleetv1.Tally) *Sizer {
	return &Sizer{
		rules:       rulesOf(&spec.Policy),
		zeroAfter:   seconds(spec.ScaleToZeroAfterSeconds),
		size:        tally.Size,
		settled:     peak{span: Settle},
		delayed:     peak{span: seconds(spec.ScaleDownDelaySeconds)},
		busy:        true,
		allocations: tally.Allocations,
	}
}

// Resume takes over the size in force from an earlier process: its delays start again, and an empty Fleet stays asleep.
func (s *Sizer) Resume() {
	s.settled.current, s.delayed.current = s.size, s.size
	s.busy = s.size > 0
}

func seconds(value *int32) time.Duration {
	if value == nil {
		return 0
	}
	return time.Duration(*value) * time.Second
}

// Decide gives the verdict for this moment. Call it whenever the facts change, and at the verdict's Next.
func (s *Sizer) Decide(facts Facts) Verdict {
	recheck := s.discountServed(&facts)
	asleep, bedtime := s.trackIdleness(facts)
	verdict := evaluate(s.rules, facts)
	verdict.Next = Earliest(verdict.Next, Earliest(recheck, bedtime))

	if verdict.Outcome != Sized && facts.Tally.DecidedBy == nil {
		s.size = facts.Tally.Size
	}
	switch {
	case verdict.Outcome != Sized && verdict.Outcome != Unchanged:
		// Whatever was wanted before is not wanted now, and must not be held once a policy applies again.
		s.settled.observe(0, facts.Now)
		s.delayed.observe(0, facts.Now)
		verdict.Size = s.size
	case asleep:
		verdict.Outcome, verdict.Size, verdict.Limited = Sized, 0, false
		verdict.Reason = fmt.Sprintf("scaled to zero after %s without an allocation", s.zeroAfter)
		s.settled, s.delayed = peak{span: s.settled.span}, peak{span: s.delayed.span}
	default:
		s.smooth(&verdict, facts)
	}
	s.size = verdict.Size
	return verdict
}

// discountServed takes from the demand the servers that were allocated since it was reported, which would otherwise be
// counted twice. It returns when to look again.
func (s *Sizer) discountServed(facts *Facts) time.Time {
	if facts.Demand.Servers != s.reported || !s.discountEnds.IsZero() && !facts.Now.Before(s.discountEnds) {
		s.reported, s.allocationsThen, s.discountEnds = facts.Demand.Servers, facts.Tally.Allocations, time.Time{}
	}
	served := min(facts.Tally.Allocations-s.allocationsThen, facts.Demand.Servers)
	if served <= 0 {
		return time.Time{}
	}
	facts.Demand.Servers -= served
	s.discountEnds = Earliest(s.discountEnds, facts.Now.Add(demandLag))
	return s.discountEnds
}

// trackIdleness reports whether the Fleet has been idle long enough to be emptied and, if not yet, when it will have.
func (s *Sizer) trackIdleness(facts Facts) (asleep bool, bedtime time.Time) {
	tally := facts.Tally
	busy := tally.Allocated > 0 || tally.Reserved > 0 || facts.Demand.Unmet
	if busy || s.busy || tally.Allocations > s.allocations {
		s.lastBusy = facts.Now
	}
	s.busy, s.allocations = busy, tally.Allocations
	if s.zeroAfter == 0 || busy {
		return false, time.Time{}
	}
	if bedtime = s.lastBusy.Add(s.zeroAfter); bedtime.After(facts.Now) {
		return false, bedtime
	}
	return true, time.Time{}
}

// smooth holds back a fall in size. It never holds back a rise.
func (s *Sizer) smooth(verdict *Verdict, facts Facts) {
	wanted := verdict.Size
	if verdict.Outcome == Unchanged {
		wanted = s.size
	}
	if wanted == 0 && s.zeroAfter > 0 && facts.Demand.Unmet {
		// A webhook cannot be relied on to wake a Fleet that it did not empty.
		verdict.Outcome, verdict.Reason, wanted = Sized, "woken by an allocation", 1
	}
	verdict.Size = wanted

	// Settling keeps servers that exist, but starts none in the place of a match that has ended.
	recent, expires := s.settled.observe(wanted, facts.Now)
	if kept := min(recent, facts.Tally.Replicas, s.size); verdict.Reactive && kept > wanted {
		verdict.Size, verdict.Next = kept, Earliest(verdict.Next, expires)
	}
	recent, expires = s.delayed.observe(wanted, facts.Now)
	if recent > verdict.Size {
		verdict.Size, verdict.Next = recent, Earliest(verdict.Next, expires)
	}
	if verdict.Size > wanted {
		verdict.Reason += fmt.Sprintf("; %d more kept for now", verdict.Size-wanted)
	}
}
