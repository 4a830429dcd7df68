package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"time"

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
	Fleets    []fleet      `json:"fleets"`
	Nodes     []node       `json:"nodes"`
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

func (w world) overview(window time.Duration, now time.Time) overview {
	o := overview{Now: now, Loading: w.loading, Problems: w.problems, Times: sampleTimes(window, now), Fleets: []fleet{}, Nodes: w.busiestNodes()}
	members := map[[2]string][]*life.Server{}
	for _, s := range w.servers {
		o.Counts.Add(s.Phase, 1)
		key := [2]string{s.Namespace, s.Fleet}
		members[key] = append(members[key], s)
	}
	for _, summary := range w.fleets {
		f := fleet{summary, series(members[[2]string{summary.Namespace, summary.Name}], o.Times)}
		// The servers themselves are fresher than the Fleet's status, and must agree with the rest of the page.
		f.Counts = f.Series[len(f.Series)-1]
		f.Warnings = slices.Clone(f.Warnings)
		f.Consider(w.autoscalers)
		o.Fleets = append(o.Fleets, f)
	}
	slices.SortFunc(o.Fleets, stalledFirst)

	ended := life.Where(w.servers, func(s *life.Server) bool { return endedSince(s, now.Add(-window)) })
	failed := life.Where(ended, func(s *life.Server) bool { return s.Last().Failure })
	slices.SortFunc(failed, life.NewestFirst)
	o.Causes, o.Failures = life.ByCause(ended), append([]*life.Server{}, failed[:min(len(failed), maxFailures)]...)
	return o
}

// stalledFirst keeps trouble in sight when the page shows only the first few fleets.
func stalledFirst(a, b fleet) int {
	rank := map[string]int{fleets.Stalled: -1}
	return cmp.Or(rank[a.Status]-rank[b.Status], cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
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
	nodes := slices.AppendSeq([]node{}, maps.Values(byName))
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
