package policy

import (
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/labels"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	allocatorv1 "stadion.dev/stadion/gen/go/stadion/allocator/v1"
)

// Demand is what the requests that found no server ask of one Fleet.
type Demand struct {
	// Servers is how many new servers the waiting requests would take.
	Servers int64
	// Unmet is set if a request is waiting, or was lately refused. Refusals add no servers, since one caller that
	// retries looks like many.
	Unmet bool
}

func (d Demand) note() string {
	if d.Servers == 0 {
		return ""
	}
	return fmt.Sprintf(" + %d for waiting requests", d.Servers)
}

// Attribute gives each demand to the first of the Fleets whose new servers could serve its earliest selector. All are
// of one namespace. The result is by the Fleet's name.
func Attribute(demands []*allocatorv1.Demand, fleets []*agonesv1.Fleet) map[string]Demand {
	all, byName := make([]candidate, len(fleets)), make(map[string][]candidate, len(fleets))
	for i, fleet := range fleets {
		all[i] = candidate{fleet, labels.Merge(fleet.Spec.Template.Labels, labels.Set{names.FleetLabel: fleet.Name})}
		byName[fleet.Name] = all[i : i+1]
	}
	// Requests that reach different allocators share servers too, so fractions are summed before they are rounded.
	servers := map[string]float64{}
	for _, demand := range demands {
		if demand.Waiting <= 0 && demand.Missed <= 0 {
			continue
		}
		if fleet := chooseFleet(demand, all, byName); fleet != nil {
			servers[fleet.Name] += float64(max(demand.Waiting, 0)) / float64(requestsPerServer(demand, &fleet.Spec.Template.Spec))
		}
	}
	result := make(map[string]Demand, len(servers))
	for name, fraction := range servers {
		const roundingError = 1 - 1e-12
		result[name] = Demand{Servers: int64(math.Ceil(fraction * roundingError)), Unmet: true}
	}
	return result
}

// candidate is a Fleet, and the labels that its new servers have.
type candidate struct {
	fleet  *agonesv1.Fleet
	labels labels.Set
}

func chooseFleet(demand *allocatorv1.Demand, all []candidate, byName map[string][]candidate) *agonesv1.Fleet {
	for _, text := range demand.LabelSelectors {
		selector, err := labels.Parse(text)
		if err != nil {
			continue
		}
		candidates := all
		if name, exact := selector.RequiresExactMatch(names.FleetLabel); exact {
			candidates = byName[name]
		}
		for _, c := range candidates {
			if selector.Matches(c.labels) && requestsPerServer(demand, &c.fleet.Spec.Template.Spec) > 0 {
				return c.fleet
			}
		}
	}
	return nil
}

// requestsPerServer returns how many of the requests one new server can take.
func requestsPerServer(demand *allocatorv1.Demand, server *agonesv1.GameServerSpec) int64 {
	requests := int64(1)
	if demand.Shared {
		requests = math.MaxInt32
	}
	for key, places := range demand.CounterPlaces {
		if counter, found := server.Counters[key]; found && places > 0 {
			requests = min(requests, (counter.Capacity-counter.Count)/places)
		}
	}
	for key, places := range demand.ListPlaces {
		if list, found := server.Lists[key]; found && places > 0 {
			requests = min(requests, (list.Capacity-int64(len(list.Values)))/places)
		}
	}
	return requests
}
