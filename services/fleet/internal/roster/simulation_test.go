package roster_test

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

const (
	histories     = 10_000
	historyLength = 120
)

// TestRandomHistoriesKeepTheInvariants drives the roster and its planner through edits, allocations, endings, crashes,
// drains, autoscalers' decisions, lost requests, restarts and lagging watches. STADION_SEED replays one history.
func TestRandomHistoriesKeepTheInvariants(t *testing.T) {
	first, last := uint64(1), uint64(histories)
	if seed, err := strconv.ParseUint(os.Getenv("STADION_SEED"), 10, 64); err == nil {
		first, last = seed, seed
	}
	var seed uint64
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("replay with STADION_SEED=%d", seed)
		}
	})
	causes := map[string]int{}
	for seed = first; seed <= last; seed++ {
		h := history{Rand: rand.New(rand.NewPCG(seed, 0)), asked: map[string]bool{}, reused: map[string]bool{}}
		h.world = newWorld(t, h.Int32N(13), h.strategy())
		h.settle()
		for range historyLength {
			h.step()
		}
		h.checkConvergence()
		for _, retirement := range h.retired {
			causes[retirement.Cause]++
		}
	}
	if first != last {
		for _, cause := range []string{names.CauseScaleDown, names.CauseRollout, names.CauseNodeDrain} {
			require.Greater(t, causes[cause], histories/2, "the histories hardly ever retire a server for %s", cause)
		}
	}
}

type history struct {
	*world
	*rand.Rand
	// asked holds the servers that have been asked to retire.
	asked map[string]bool
	// reused holds the servers that have come back from a match.
	reused map[string]bool
	// decision is the autoscaler's, while it has one.
	decision *agonesv1.SizeDecision
}

// size is the size that the roster has been told.
func (h *history) size() int {
	if h.decision != nil {
		return int(h.decision.Replicas)
	}
	return int(h.seenFleet.Spec.Replicas)
}

func (h *history) autoscale() {
	if h.decision != nil && h.IntN(4) == 0 {
		h.roster.Release(fleetUID, h.decision.AutoscalerUID)
		h.roster.Mirrored(fleetUID, *h.decision, true)
		h.decision = nil
		return
	}
	tally := h.roster.Tally(fleetUID)
	h.decision = &agonesv1.SizeDecision{Autoscaler: "buffer", AutoscalerUID: "scaler", Replicas: tally.Allocated + h.Int32N(6)}
	h.roster.Decide(fleetUID, *h.decision, oneOf(h, tally.Revision, tally.Revision, 0), "")
}

func markOverflow(f *agonesv1.Fleet) {
	f.Spec.AllocationOverflow = &agonesv1.AllocationOverflow{Labels: map[string]string{"leaving": "soon"}}
}

func oneOf[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

func (h *history) strategy() func(*agonesv1.Fleet) {
	if h.IntN(5) == 0 {
		return recreate
	}
	return rolling(oneOf(h, "1", "3", "10%", "25%", "99%"), oneOf(h, "1", "20", "10%", "25%", "99%"))
}

func (h *history) fate() fate {
	if h.IntN(8) > 0 {
		return answered
	}
	return oneOf(h, replyLost, requestLost, refused)
}

func (h *history) withOne(test func(*roster.Facts) bool, act func(*roster.Facts)) {
	if servers := h.list(test); len(servers) > 0 {
		act(oneOf(h, servers...))
	}
}

func (h *history) step() {
	switch n := h.IntN(100); {
	case n < 3:
		h.edit(replicas(h.Int32N(16)))
	case n < 7:
		h.edit(build(oneOf(h, "v1", "v2", "v3", "crashes", "hangs", "refused")), replicas(oneOf(h, h.fleet.Spec.Replicas, h.fleet.Spec.Replicas, h.Int32N(16))))
	case n < 8:
		h.edit(oneOf(h, h.strategy(), markOverflow))
	case n < 10:
		h.drain(oneOf(h, "a", "b"), h.IntN(3) > 0)
	case n < 18:
		h.withOne(in(names.Ready), func(s *roster.Facts) { h.enter(s, oneOf(h, names.Allocated, names.Allocated, names.Reserved), "") })
	case n < 23:
		h.withOne(isInUse, func(s *roster.Facts) {
			h.reused[s.Name] = true
			h.enter(s, oneOf(h, names.Shutdown, names.Shutdown, names.Ready), names.CauseSDKShutdown)
		})
	case n < 25:
		h.withOne(isLive, func(s *roster.Facts) { h.enter(s, names.Unhealthy, names.CauseCrash) })
	case n < 37:
		for _, s := range h.list(isStarting) {
			h.boot(s)
		}
	case n < 41:
		for _, s := range h.list(in(names.Shutdown)) {
			h.remove(s)
		}
	case n < 43:
		h.autoscale()
	case n < 57:
		h.deliver(h.IntN(len(h.watches)), 1+h.IntN(8))
	case n < 65:
		h.deliverAll()
	case n < 80:
		h.finishCreations(h.fate)
		if h.grow() > 0 {
			h.checkSurge()
		}
	case n < 95:
		h.finishRetirements(h.fate)
		h.shrink()
		h.checkRetirements()
	case n < 99:
		h.finishCreations(h.fate) // A request has a deadline.
		h.now = h.now.Add(oneOf(h, time.Second, 6*time.Second, 40*time.Second))
	default:
		h.finishCreations(h.fate)
		h.finishRetirements(h.fate)
		h.restart()
		h.decision = nil
	}
}

func (h *history) boot(s *roster.Facts) {
	switch {
	case h.IntN(4) == 0 || of("hangs")(s):
	case of("crashes")(s):
		h.enter(s, names.Unhealthy, names.CauseCrash)
	case of("refused")(s):
		h.enter(s, names.Error, names.CausePodRefused)
	default:
		h.start(s)
	}
}

// bounds works the limits out anew, from the Fleet as the roster has seen it.
func (h *history) bounds(idle int) (surge, floor int) {
	limits := h.seenFleet.Spec.Strategy.RollingUpdate
	if limits == nil {
		return 0, 0
	}
	surge, _ = intstr.GetScaledValueFromIntOrPercent(limits.MaxSurge, h.size(), true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(limits.MaxUnavailable, idle, false)
	return max(1, surge), max(idle-max(1, unavailable), min(1, idle))
}

// checkSurge holds new creations against the servers that really exist, whatever the watch has shown.
func (h *history) checkSurge() {
	current := of(h.seenFleet.Spec.Template.Labels["build"])
	live, rollout := len(h.creating), false
	for _, s := range h.list(isLive) {
		if !h.seenDraining[s.Node] {
			live++
		}
	}
	for _, s := range h.creating {
		rollout = rollout || !current(s)
	}
	for _, set := range h.sets {
		rollout = rollout || set.Spec.Template.Labels["build"] != h.seenFleet.Spec.Template.Labels["build"]
	}
	limit := h.size()
	if surge, _ := h.bounds(0); rollout {
		limit += surge
	}
	require.LessOrEqual(h.t, live, limit, "more servers than the size and the surge allow")
}

// checkRetirements holds new retirements against what the watch has shown.
func (h *history) checkRetirements() {
	tookReady := false
	for _, retirement := range h.retiring {
		if seen := h.seenServers[retirement.Name]; !h.asked[seen.Name] {
			require.False(h.t, isInUse(seen), "a match was asked to retire")
			tookReady = tookReady || (seen.State == names.Ready && !strings.Contains(retirement.Message, "has been draining"))
		}
		h.asked[retirement.Name] = true
	}
	if !tookReady {
		return
	}
	status := h.status()
	ready := 0
	for _, s := range h.seenServers {
		// One that was asked before has either gone, or turned out to hold a match and may be Ready again.
		if s.State == names.Ready && (!h.asked[s.Name] || (h.servers[s.Name] != nil && isLive(h.servers[s.Name]) && !h.isRetiring(s))) {
			ready++
		}
	}
	_, floor := h.bounds(max(0, h.size()-int(status.AllocatedReplicas+status.ReservedReplicas)))
	require.GreaterOrEqual(h.t, min(ready, int(status.ReadyReplicas)), floor, "too few Ready servers are left")
}

func (h *history) isRetiring(s *roster.Facts) bool {
	for _, retirement := range h.retiring {
		if retirement.Name == s.Name {
			return true
		}
	}
	return false
}

// checkConvergence lets every fault pass, with no edit and no restart: the rollout must end, first around the matches
// and then without them.
func (h *history) checkConvergence() {
	matches := h.count(isInUse)
	h.changed = true // The steps before took work without heeding its alarms.
	h.settle()
	require.Equal(h.t, matches, h.count(isInUse))
	h.checkSettled()

	for _, s := range h.list(isInUse) {
		h.enter(s, oneOf(h, names.Shutdown, names.Ready), "")
	}
	h.settle()
	h.checkSettled()
	require.Len(h.t, h.sets, 1)
}

func (h *history) checkSettled() {
	inUse := h.count(isInUse)
	idle := max(0, h.size()-inUse)
	if returning := h.count(isInUse, func(s *roster.Facts) bool { return h.reused[s.Name] }); returning > 0 {
		require.GreaterOrEqual(h.t, len(h.servers)-inUse, idle)
		idle = min(len(h.servers)-inUse, max(0, h.size()-inUse+returning))
	}
	require.Len(h.t, h.servers, idle+inUse)
	require.Equal(h.t, idle, h.count(in(names.Ready), of(h.fleet.Spec.Template.Labels["build"])))

	if h.fleet.Spec.AllocationOverflow != nil {
		unmarked := func(s *roster.Facts) bool { return s.State == names.Allocated && s.Labels["leaving"] == "" }
		require.Equal(h.t, h.count(unmarked), h.count(unmarked, of(h.fleet.Spec.Template.Labels["build"])), "unmarked matches of an old revision")
		require.LessOrEqual(h.t, h.count(unmarked), h.size(), "unmarked matches beyond the size")
	}

	status := h.status()
	require.Equal(h.t, []int{idle + inUse, idle, h.count(in(names.Allocated))},
		[]int{int(status.Replicas), int(status.UpdatedReadyReplicas), int(status.AllocatedReplicas)})
	require.True(h.t, meta.IsStatusConditionTrue(status.Conditions, agonesv1.ConditionAvailable))
	require.True(h.t, meta.IsStatusConditionFalse(status.Conditions, agonesv1.ConditionProgressing))
	require.True(h.t, meta.IsStatusConditionFalse(status.Conditions, agonesv1.ConditionStalled))
	require.Zero(h.t, h.count(in(names.Ready), func(s *roster.Facts) bool { return h.draining[s.Node] }), "idle servers on a draining node")
}
