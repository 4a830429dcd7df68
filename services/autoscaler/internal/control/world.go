package control

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	allocatorv1 "stadion.dev/stadion/gen/go/stadion/allocator/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
	"stadion.dev/stadion/internal/follow"
	"stadion.dev/stadion/services/autoscaler/internal/policy"
)

type key = types.NamespacedName

// autoscaler is a defaulted FleetAutoscaler.
type autoscaler struct {
	*autoscalingv1.FleetAutoscaler
	// fault is why its spec cannot be used, if it cannot.
	fault error
}

func (a autoscaler) fleetKey() key { return key{Namespace: a.Namespace, Name: a.Spec.FleetName} }

// situation is all that is known about one Fleet. Each part may be missing, and none is ever modified.
type situation struct {
	autoscalers []autoscaler
	fleet       *agonesv1.Fleet
	tally       *fleetv1.Tally
	// source is the replica of the fleet service that sent the tally.
	source fleetv1.SizeServiceClient
	demand policy.Demand
}

type sourcedTally struct {
	*fleetv1.Tally
	source fleetv1.SizeServiceClient
}

// world gathers what the watches and streams say, and names each Fleet whose situation has changed.
type world struct {
	changed func(fleet key)
	// unshared is raised when the demand must be shared out again.
	unshared follow.Signal

	mu          sync.Mutex
	autoscalers map[key]autoscaler
	byFleet     map[key][]autoscaler
	fleets      map[key]*agonesv1.Fleet
	tallies     map[key]sourcedTally
	demands     map[string][]*allocatorv1.Demand // By the allocator's address.
	shares      map[key]policy.Demand
}

func newWorld(changed func(fleet key)) *world {
	return &world{
		changed:     changed,
		unshared:    follow.NewSignal(),
		autoscalers: map[key]autoscaler{},
		byFleet:     map[key][]autoscaler{},
		fleets:      map[key]*agonesv1.Fleet{},
		tallies:     map[key]sourcedTally{},
		demands:     map[string][]*allocatorv1.Demand{},
	}
}

func (w *world) situationOf(fleet key) situation {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := situation{autoscalers: slices.Clone(w.byFleet[fleet]), fleet: w.fleets[fleet], demand: w.shares[fleet]}
	if tally, found := w.tallies[fleet]; found && s.fleet != nil && tally.Fleet.Uid == string(s.fleet.UID) {
		s.tally, s.source = tally.Tally, tally.source
	}
	return s
}

// isCurrent reports whether this is the latest spec of an autoscaler that still exists.
func (w *world) isCurrent(a autoscaler) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	latest, found := w.autoscalers[client.ObjectKeyFromObject(a)]
	return found && latest.UID == a.UID && latest.Generation == a.Generation
}

func (w *world) learnAutoscaler(object *autoscalingv1.FleetAutoscaler, gone bool) {
	gone = gone || object.DeletionTimestamp != nil
	if !gone && w.isCurrent(autoscaler{FleetAutoscaler: object}) {
		return
	}
	a := autoscaler{FleetAutoscaler: object.DeepCopy()}
	a.Default()
	a.fault = a.ValidateStored().ToAggregate()

	w.mu.Lock()
	defer w.mu.Unlock()
	name := client.ObjectKeyFromObject(a)
	if old, found := w.autoscalers[name]; found {
		fleet := old.fleetKey()
		delete(w.autoscalers, name)
		if w.byFleet[fleet] = slices.DeleteFunc(w.byFleet[fleet], func(other autoscaler) bool { return other.Name == a.Name }); len(w.byFleet[fleet]) == 0 {
			delete(w.byFleet, fleet)
		}
		w.changed(fleet)
	}
	if !gone {
		w.autoscalers[name] = a
		w.byFleet[a.fleetKey()] = append(w.byFleet[a.fleetKey()], a)
		w.changed(a.fleetKey())
	}
	w.unshared.Raise()
}

func (w *world) learnFleet(fleet *agonesv1.Fleet, gone bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := client.ObjectKeyFromObject(fleet)
	old := w.fleets[name]
	w.fleets[name] = fleet
	if gone || fleet.DeletionTimestamp != nil {
		delete(w.fleets, name)
	} else if old != nil && old.Generation == fleet.Generation {
		return
	}
	w.changed(name)
	w.unshared.Raise()
}

func (w *world) learnTallies(source fleetv1.SizeServiceClient, news *fleetv1.WatchTalliesResponse) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, fleet := range news.Gone {
		// The tally of a new Fleet of the same name may have come first.
		if name := (key{Namespace: fleet.Namespace, Name: fleet.Name}); w.tallies[name].GetFleet().GetUid() == fleet.Uid {
			delete(w.tallies, name)
		}
	}
	for _, tally := range news.Tallies {
		name := key{Namespace: tally.Fleet.GetNamespace(), Name: tally.Fleet.GetName()}
		w.tallies[name] = sourcedTally{Tally: tally, source: source}
		w.changed(name)
	}
}

// forgetTallies drops what a replica has said, for nothing may be decided from numbers that are no longer kept up.
func (w *world) forgetTallies(source fleetv1.SizeServiceClient) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, tally := range w.tallies {
		if tally.source == source {
			delete(w.tallies, name)
			w.changed(name)
		}
	}
}

func (w *world) learnDemand(allocator string, demands []*allocatorv1.Demand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.demands[allocator] = demands; len(demands) == 0 {
		delete(w.demands, allocator)
	}
	w.unshared.Raise()
}

// shareDemand works out each autoscaled Fleet's part of the demand. The matching is done outside the lock, so that a
// flood of odd requests delays no tally.
func (w *world) shareDemand() {
	shares := map[key]policy.Demand{}
	demands, fleets := w.demandByNamespace()
	for namespace, candidates := range fleets {
		slices.SortFunc(candidates, func(a, b *agonesv1.Fleet) int { return cmp.Compare(a.Name, b.Name) })
		for name, share := range policy.Attribute(demands[namespace], candidates) {
			shares[key{Namespace: namespace, Name: name}] = share
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, fleet := range slices.AppendSeq(slices.Collect(maps.Keys(shares)), maps.Keys(w.shares)) {
		if shares[fleet] != w.shares[fleet] {
			w.changed(fleet)
		}
	}
	w.shares = shares
}

func (w *world) demandByNamespace() (map[string][]*allocatorv1.Demand, map[string][]*agonesv1.Fleet) {
	w.mu.Lock()
	defer w.mu.Unlock()
	demands, fleets := map[string][]*allocatorv1.Demand{}, map[string][]*agonesv1.Fleet{}
	for _, list := range w.demands {
		for _, demand := range list {
			demands[demand.Namespace] = append(demands[demand.Namespace], demand)
		}
	}
	for name, autoscalers := range w.byFleet {
		usable := slices.ContainsFunc(autoscalers, func(a autoscaler) bool { return a.fault == nil })
		if fleet := w.fleets[name]; usable && fleet != nil && demands[name.Namespace] != nil {
			fleets[name.Namespace] = append(fleets[name.Namespace], fleet)
		}
	}
	return demands, fleets
}
