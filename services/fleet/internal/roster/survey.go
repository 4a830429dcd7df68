package roster

import (
	"time"

	"stadion.dev/stadion/services/fleet/internal/plan"
)

// survey is a Fleet's sets sorted into the pools of a plan.
type survey struct {
	plan.Fleet
	old []*set
	// standIn is the newest old set that is known to work.
	standIn *set
	// giveWayDue says that the time to give way has come, and is yet to be recorded.
	giveWayDue bool
}

func (f *fleet) survey(alarm *Alarm, now time.Time) survey {
	var v survey
	v.MinSize, v.MaxSize = f.sizeRange(alarm, now)
	v.Strategy = f.spec.strategy
	for _, s := range f.liveSets() {
		v.InUse += s.inUse()
		v.Returning += s.returning
		v.Leaving += s.size(leaving)
		if s == f.current {
			continue
		}
		v.old = append(v.old, s)
		if s.proven && !s.backoff.Failing() && s.object.DecodeError == "" && !v.Strategy.Recreate {
			v.standIn = s
		}
	}
	for _, s := range v.old {
		v.Old.Ready += s.size(ready)
		v.Draining = v.Draining.Plus(s.displaced())
		if s == v.standIn {
			v.Old.Starting += s.size(starting)
		} else {
			v.Leaving += s.size(starting) // Nothing says that they will ever be Ready, so they go at once.
		}
	}
	if v.Strategy.Recreate {
		v.Old, v.Draining = v.Old.Plus(v.Draining), plan.Pool{}
	}
	v.HasStandIn = v.standIn != nil

	switch s := f.current; {
	case s != nil:
		v.Current, v.Draining = s.pool(), v.Draining.Plus(s.displaced())
		v.Standing = s.standing(alarm, now)
		v.Cramped = len(s.unschedulable) > 0 || s.isOverQuota()
		v.GiveWay, v.giveWayDue = f.givesWay(v, alarm, now)
	case f.setFault != "":
		v.Standing = plan.Doubted
	}
	return v
}

// mayAct is false while we cannot be sure what the Fleet's size or template is.
func (f *fleet) mayAct(alarm *Alarm, now time.Time) bool {
	return f.spec.fault == "" && alarm.passed(f.heldUntil, now)
}

// setSizes gives each set its part of a size. These are outputs: they are written to the sets, and nothing is planned
// from them but the overflow.
func (f *fleet) setSizes(size int) map[*set]int {
	sizes := map[*set]int{}
	rest, rolling := size, false
	for _, s := range f.liveSets() {
		if s == f.current {
			continue
		}
		rest -= s.inUse()
		if sizes[s] = 0; s.idle() > 0 {
			sizes[s], rolling = s.idle()+s.inUse(), true
		}
	}
	if s := f.current; s != nil {
		if sizes[s] = max(0, rest); rolling {
			sizes[s] = min(sizes[s], s.pool().Total()+s.inUse())
		}
	}
	return sizes
}
