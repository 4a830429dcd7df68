package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/life"
)

const (
	// samples is how many steps a chart has across its window.
	samples     = 120
	maxFailures = 3
)

// overview is the top of the page. web/types.d.ts describes the same JSON.
type overview struct {
	Cluster   string       `json:"cluster"`
	Namespace string       `json:"namespace"`
	Now       time.Time    `json:"now"`
	Loading   bool         `json:"loading"`
	Problems  []string     `json:"problems"`
	Counts    life.Counts  `json:"counts"`
	Times     []int64      `json:"times"`
	Fleets    page[fleet]  `json:"fleets"`
	Nodes     page[node]   `json:"nodes"`
	Causes    []life.Tally `json:"causes"`
	// Failures are the last few servers that failed.
	Failures []*life.Server `json:"failures"`
}

type fleet struct {
	fleets.Summary
	Series []life.Counts `json:"series"`
}

type node struct {
	Name    string      `json:"name"`
	Trouble string      `json:"trouble,omitempty"`
	Counts  life.Counts `json:"counts"`
}

func (w world) overview(q query, now time.Time) overview {
	o := overview{Now: now, Loading: w.loading, Problems: w.problems, Times: sampleTimes(q.window, now)}
	for _, s := range w.servers {
		o.Counts.Add(s.Phase, 1)
	}
	offset, limit := q.part("nodes")
	o.Nodes, o.Fleets = pageOf(w.busiestNodes(), offset, limit), w.fleetsInView(q, o.Times)

	ended := life.Where(w.servers, func(s *life.Server) bool { return endedSince(s, now.Add(-q.window)) })
	failed := life.Where(ended, func(s *life.Server) bool { return s.Last().Failure })
	slices.SortFunc(failed, life.NewestFirst)
	o.Causes, o.Failures = life.ByCause(ended), pageOf(failed, 0, maxFailures).Items
	return o
}

// fleetsInView works out a chart only for the fleets that the page shows.
func (w world) fleetsInView(q query, times []int64) page[fleet] {
	all := make([]fleet, len(w.fleets))
	for i, summary := range w.fleets {
		all[i].Summary = summary
	}
	slices.SortFunc(all, stalledFirst)
	offset, limit := q.part("fleets")
	shown := pageOf(all, offset, limit)

	members, autoscalers := map[types.NamespacedName][]*life.Server{}, fleets.ByFleet(w.autoscalers)
	for _, s := range w.servers {
		key := types.NamespacedName{Namespace: s.Namespace, Name: s.Fleet}
		members[key] = append(members[key], s)
	}
	for i := range shown.Items {
		f := &shown.Items[i]
		f.Series = series(members[f.Key()], times)
		// The servers themselves are fresher than the Fleet's status, and must agree with the rest of the page.
		f.Counts = f.Series[len(f.Series)-1]
		f.Consider(autoscalers)
	}
	return shown
}

// stalledFirst keeps trouble in sight when the page shows only the first few fleets.
func stalledFirst(a, b fleet) int {
	rank := func(f fleet) int {
		if f.Status == fleets.Stalled {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func endedSince(s *life.Server, since time.Time) bool {
	return s.Phase == life.Over && !s.Last().At.Before(since)
}

// busiestNodes includes the nodes that only servers tell of, for a caller who may not list nodes.
func (w world) busiestNodes() []node {
	byName := map[string]node{}
	for _, n := range w.nodes {
		byName[n.Name] = n
	}
	for _, s := range w.servers {
		if s.Node != "" && s.Phase != life.Over {
			n := byName[s.Node]
			n.Name = s.Node
			n.Counts.Add(s.Phase, 1)
			byName[s.Node] = n
		}
	}
	nodes := slices.Collect(maps.Values(byName))
	slices.SortFunc(nodes, func(a, b node) int { return cmp.Or(b.Counts.Total()-a.Counts.Total(), cmp.Compare(a.Name, b.Name)) })
	return nodes
}

// sampleTimes fall on whole steps, so that the past keeps its shape from one frame to the next. The last is now.
func sampleTimes(window time.Duration, now time.Time) []int64 {
	step := (window / samples).Milliseconds()
	times := make([]int64, samples+1)
	for i := range samples {
		times[i] = (now.UnixMilli()/step - int64(samples-1-i)) * step
	}
	times[samples] = now.UnixMilli()
	return times
}

// series counts servers by phase at each time. It is worked out from their histories, so a page that has just been
// opened already has its past. The last count is of the present phases, whatever the cluster's clock says.
func series(servers []*life.Server, times []int64) []life.Counts {
	counts := make([]life.Counts, len(times))
	for _, s := range servers {
		for i, step := range s.Steps {
			at := step.At
			// Steps that have dropped out of the history are taken to be like the oldest one that is left.
			if i == 0 && s.Created.Before(at) {
				at = s.Created
			}
			index, _ := slices.BinarySearch(times[:len(times)-1], at.UnixMilli())
			counts[index].Add(step.Phase, 1)
			if i > 0 {
				counts[index].Add(s.Steps[i-1].Phase, -1)
			}
		}
	}
	for i := 1; i < len(counts); i++ {
		counts[i] = counts[i].Plus(counts[i-1])
	}
	return counts
}
