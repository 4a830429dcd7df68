package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/services/autoscaler/internal/policy"
	"stadion.dev/stadion/services/autoscaler/internal/remote"
)

// run is one version of one autoscaler's spec, in charge of one Fleet.
type run struct {
	autoscaler autoscaler
	fleet      types.UID
	sizer      *policy.Sizer

	pollers   map[*autoscalingv1.SizingPolicy]*remote.Poller
	newPoller func(*autoscalingv1.SizingPolicy) *remote.Poller
	cancel    context.CancelFunc

	// deciding is set while size, the last one that the fleet service took from this run, is in force.
	deciding bool
	size     int32
}

func newRun(ctx context.Context, a autoscaler, situation situation, reach remote.Reach, wake func()) *run {
	ctx, cancel := context.WithCancel(ctx)
	interval := time.Duration(a.Spec.Sync.FixedInterval.Seconds) * time.Second
	return &run{
		autoscaler: a,
		fleet:      situation.fleet.UID,
		sizer:      policy.NewSizer(&a.Spec, situation.tally),
		pollers:    map[*autoscalingv1.SizingPolicy]*remote.Poller{},
		newPoller: func(spec *autoscalingv1.SizingPolicy) *remote.Poller {
			return remote.NewPoller(ctx, a.Namespace, spec, reach, interval, wake)
		},
		cancel: cancel,
	}
}

func (r *run) decide(situation situation, now time.Time) policy.Verdict {
	return r.sizer.Decide(policy.Facts{
		Now:      now,
		Tally:    situation.tally,
		Template: &situation.fleet.Spec.Template.Spec,
		Demand:   situation.demand,
		Ask: func(spec *autoscalingv1.SizingPolicy) policy.Verdict {
			if r.pollers[spec] == nil {
				r.pollers[spec] = r.newPoller(spec)
			}
			return r.pollers[spec].Latest(remote.Question{Fleet: situation.fleet, Tally: situation.tally, Demand: situation.demand}, now)
		},
	})
}

// stop ends the run's calls and modules. A nil run has none.
func (r *run) stop() {
	if r != nil {
		r.cancel()
	}
}

// chooseOwner returns the oldest valid autoscaler, and the names of the other valid ones. Creation times are whole
// seconds, so the one in charge wins a tie.
func chooseOwner(autoscalers []autoscaler, incumbent types.UID) (owner *autoscaler, rivals []string) {
	valid := slices.DeleteFunc(slices.Clone(autoscalers), func(a autoscaler) bool { return a.fault != nil })
	if len(valid) == 0 {
		return nil, nil
	}
	tieBreak := func(a autoscaler) string {
		if a.UID == incumbent {
			return ""
		}
		return a.Name
	}
	slices.SortFunc(valid, func(a, b autoscaler) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(tieBreak(a), tieBreak(b)))
	})
	for _, rival := range valid[1:] {
		rivals = append(rivals, rival.Name)
	}
	return &valid[0], rivals
}
