package roster

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
)

// Report is what the stored objects of a Fleet should say.
type Report struct {
	Alarm
	// Fleet is as last seen, and nil for a set on its own.
	Fleet  *agonesv1.Fleet
	Status agonesv1.FleetStatus
	Sets   []SetReport
}

// SetReport is what a stored set should say.
type SetReport struct {
	// Set is as last seen.
	Set *agonesv1.GameServerSet
	// Current is set if it has the Fleet's template.
	Current     bool
	Annotations map[string]string
	Spec        agonesv1.GameServerSetSpec
	Status      agonesv1.GameServerSetStatus
}

// Report sums up a Fleet. It is empty for one that is gone.
func (r *Roster) Report(uid types.UID, now time.Time) (report Report) {
	f := r.fleets[uid]
	if f == nil || f.spec == nil {
		return report
	}
	sizes := f.setSizes(f.size())
	status := &report.Status
	for _, s := range f.sets {
		if s.doomed {
			continue
		}
		set := SetReport{Set: s.object, Current: s == f.current, Annotations: s.object.Annotations, Spec: s.object.Spec, Status: s.status()}
		if f.object == nil {
			set.Status.Conditions = f.conditions(s.object.Status.Conditions, s.object.Generation, &report.Alarm, now)
		} else if size, live := sizes[s]; live && f.current != nil && f.spec.fault == "" && !f.spec.deleting {
			set.Spec.Replicas, set.Spec.AllocationOverflow = int32(size), f.object.Spec.AllocationOverflow
			set.Spec.Scheduling, set.Spec.Priorities = f.spec.scheduling, f.spec.priorities
			set.Annotations = f.annotations(s, &report.Alarm, now)
		}
		report.Sets = append(report.Sets, set)

		status.Replicas += set.Status.Replicas
		status.ReadyReplicas += set.Status.ReadyReplicas
		status.ReservedReplicas += set.Status.ReservedReplicas
		status.AllocatedReplicas += set.Status.AllocatedReplicas
		if set.Current {
			status.UpdatedReplicas, status.UpdatedReadyReplicas = set.Status.Replicas, set.Status.ReadyReplicas
			status.Revision = agonesv1.RevisionOf(s.object)
		}
	}
	if report.Fleet = f.object; f.object == nil {
		return report
	}

	status.Counters, status.Lists, status.Players = byKind(f.sumValues())
	status.Allocations, status.ObservedGeneration = f.allocations, f.object.Generation
	status.LabelSelector = names.FleetLabel + "=" + f.ref.Name
	status.Conditions = f.conditions(f.object.Status.Conditions, f.object.Generation, &report.Alarm, now)
	if !f.released {
		status.Decision = f.decision
	}
	return report
}

func (s *set) status() agonesv1.GameServerSetStatus {
	status := agonesv1.GameServerSetStatus{
		Replicas:           int32(s.idle() + s.inUse() + s.size(leaving, failed)),
		ReadyReplicas:      int32(s.size(ready, displacedReady)),
		ReservedReplicas:   int32(s.size(reserved)),
		AllocatedReplicas:  int32(s.size(allocated)),
		ShutdownReplicas:   int32(s.size(ending)),
		LabelSelector:      names.GameServerSetLabel + "=" + s.object.Name,
		ObservedGeneration: s.object.Generation,
	}
	status.Counters, status.Lists, status.Players = byKind(sumValues(s))
	return status
}

// sumValues has the keys of the Fleet's template even before there is a set for it.
func (f *fleet) sumValues() map[ValueKey]agonesv1.AggregatedStatus {
	sets := f.liveSets()
	if f.current == nil {
		blank := agonesv1.GameServerSet{Spec: agonesv1.GameServerSetSpec{Template: f.object.Spec.Template}}
		sets = append(sets, &set{prototype: FactsOf(blank.NewGameServer())})
	}
	return sumValues(sets...)
}

func byKind(sums map[ValueKey]agonesv1.AggregatedStatus) (counters, lists map[string]agonesv1.AggregatedStatus, players *agonesv1.AggregatedPlayerStatus) {
	counters, lists = map[string]agonesv1.AggregatedStatus{}, map[string]agonesv1.AggregatedStatus{}
	for key, sum := range sums {
		switch key.Kind {
		case Counter:
			counters[key.Name] = sum
		case List:
			lists[key.Name] = sum
		case Players:
			players = &agonesv1.AggregatedPlayerStatus{Count: sum.Count, Capacity: sum.Capacity}
		}
	}
	return counters, lists, players
}

// Census is everything that is counted for metrics.
type Census struct {
	Fleets  []Report
	Servers []*Facts
	// Nodes holds the number of servers on each node that is not set aside for the system.
	Nodes []int
}

// Census takes stock. What it returns is never changed.
func (r *Roster) Census(now time.Time) Census {
	census := Census{Servers: make([]*Facts, 0, len(r.servers))}
	for _, uid := range r.Fleets() {
		census.Fleets = append(census.Fleets, r.Report(uid, now))
	}
	for _, s := range r.servers {
		if s.assumed != isCreated {
			census.Servers = append(census.Servers, s.Facts)
		}
	}
	for _, n := range r.nodes {
		if n.exists && !n.System {
			census.Nodes = append(census.Nodes, len(n.servers))
		}
	}
	return census
}
