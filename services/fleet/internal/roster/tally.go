package roster

import (
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
)

// maxRuns bounds the runs of a tally, over all its keys. A policy removes no more servers than the runs show, and is
// shown the next ones after that.
const maxRuns = 8192

// Fleets lists the Fleets, without the sets that have none.
func (r *Roster) Fleets() []types.UID {
	var uids []types.UID
	for uid, f := range r.fleets {
		if f.object != nil {
			uids = append(uids, uid)
		}
	}
	return uids
}

// Tally returns a Fleet's live counts; nil if it is gone or being deleted, or is a set.
func (r *Roster) Tally(uid types.UID) *fleetv1.Tally {
	f := r.managed(uid)
	if f == nil || f.object == nil {
		return nil
	}
	t := &fleetv1.Tally{
		Fleet:    &fleetv1.FleetRef{Namespace: f.ref.Namespace, Name: f.ref.Name, Uid: string(uid)},
		Revision: f.revision, Size: int32(f.size()), Allocations: f.allocations,
		Counters: map[string]*fleetv1.Total{}, Lists: map[string]*fleetv1.Total{},
	}
	if f.decision != nil && !f.released {
		t.DecidedBy = &fleetv1.AutoscalerRef{Name: f.decision.Autoscaler, Uid: string(f.decision.AutoscalerUID)}
	}
	sets := f.liveSets()
	idle := 0
	for _, s := range sets {
		idle += s.idle()
		t.Ready += int32(s.size(ready, displacedReady))
		t.Reserved += int32(s.size(reserved))
		t.Allocated += int32(s.size(allocated))
	}
	t.Replicas = int32(idle) + t.Reserved + t.Allocated

	var ordered []*server
	sums := f.sumValues()
	for key, sum := range sums {
		total := &fleetv1.Total{Count: sum.Count, Capacity: sum.Capacity}
		if key.Kind == Players {
			t.Players = total
			continue
		}
		total.AllocatedCount, total.AllocatedCapacity = sum.AllocatedCount, sum.AllocatedCapacity
		if amount, ok := soleIdleAmount(sets, key, idle); ok {
			total.Removable = []*fleetv1.Run{{Servers: int32(idle), Count: amount.Count, Capacity: amount.Capacity}}
		} else {
			if ordered == nil {
				ordered = f.removable()
			}
			total.Removable = runsOf(ordered, key, max(1, maxRuns/len(sums)))
		}
		if key.Kind == Counter {
			t.Counters[key.Name] = total
		} else {
			t.Lists[key.Name] = total
		}
	}
	return t
}

// soleIdleAmount finds the usual case, in which all idle servers are as their template made them and need no sorting.
func soleIdleAmount(sets []*set, key ValueKey, idle int) (sole Amount, ok bool) {
	servers := 0
	for _, s := range sets {
		if s.totals[key] == nil {
			continue
		}
		for amount, n := range s.totals[key].idle {
			if servers > 0 && amount != sole {
				return sole, false
			}
			sole, servers = amount, servers+n
		}
	}
	return sole, servers == idle && idle > 0
}

// removable lists the idle servers in the order in which a shrinking size would take them.
func (f *fleet) removable() []*server {
	var old, current []*set
	for _, s := range f.liveSets() {
		if s == f.current {
			current = append(current, s)
		} else {
			old = append(old, s)
		}
	}
	var ordered []*server
	for _, group := range [][]*server{
		gather(f.liveSets(), displacedStarting), gather(f.liveSets(), displacedReady),
		gather(old, starting), gather(old, ready), gather(current, starting), gather(current, ready),
	} {
		ordered = append(ordered, first(len(group), group, f.spec)...)
	}
	return ordered
}

func runsOf(servers []*server, key ValueKey, limit int) []*fleetv1.Run {
	var runs []*fleetv1.Run
	var last Amount
	for _, s := range servers {
		amount, _ := s.Amount(key)
		if len(runs) == 0 || amount != last {
			if len(runs) == limit {
				break
			}
			runs, last = append(runs, &fleetv1.Run{Count: amount.Count, Capacity: amount.Capacity}), amount
		}
		runs[len(runs)-1].Servers++
	}
	return runs
}
