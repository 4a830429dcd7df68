package roster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
)

// answer decides as a Buffer autoscaler of 2 would.
func (w *world) answer(tally *fleetv1.Tally) {
	decision := agonesv1.SizeDecision{Autoscaler: "buffer", AutoscalerUID: "scaler", Replicas: tally.Allocated + 2, Reason: "a buffer of 2"}
	require.True(w.t, w.roster.Decide(fleetUID, decision, tally.Revision, ""))
	w.work()
}

func (w *world) tally() *fleetv1.Tally {
	w.work()
	return w.roster.Tally(fleetUID)
}

func buffered(t *testing.T) *world {
	w := settled(t, 12)
	w.allocate(10)
	w.answer(w.tally())
	return w
}

func (w *world) endMatch() {
	w.enter(w.list(in(names.Allocated))[0], names.Shutdown, names.CauseSDKShutdown)
}

func TestAMatchThatEndsUnderAFullBufferStartsNoServer(t *testing.T) {
	w := buffered(t)
	warm := w.list(in(names.Ready))
	// Each answer is one ending late, and is followed by a repeat of an older one.
	first := w.tally()
	late := first
	for range 10 {
		w.endMatch()
		next := w.tally()
		w.answer(late)
		w.answer(first)
		late = next
	}
	w.answer(late)
	w.settle()
	assert.Zero(t, w.created)
	assert.Equal(t, warm, w.list(anyServer))
}

func TestAnAllocationIsNotHeldUpByAnUnansweredEnding(t *testing.T) {
	w := buffered(t)
	w.allocate(2)
	emptied := w.tally()
	w.endMatch()
	w.work()
	w.answer(emptied)
	assert.Equal(t, 2, w.count(isStarting))
}

func TestALateAnswerRemovesNoServerThatANewAllocationNeeds(t *testing.T) {
	w := buffered(t)
	w.enter(w.list(in(names.Allocated))[0], names.Ready, "")
	oneTooMany := w.tally()
	w.allocate(1)
	latest := w.tally()
	w.answer(oneTooMany)
	w.answer(latest)
	assert.Empty(t, w.retired)
	assert.Zero(t, w.created)
}

func requireReplacedAfter(w *world, wait time.Duration) {
	w.work()
	w.now, w.changed = w.now.Add(wait-1), true
	w.work()
	require.Zero(w.t, w.created)
	w.now = w.now.Add(1)
	w.work()
	require.Equal(w.t, 1, w.created)
}

func TestASilentAutoscalerDelaysAReplacementByASecond(t *testing.T) {
	w := buffered(t)
	w.endMatch()
	requireReplacedAfter(w, time.Second)
}

func TestANewLeaderWaitsThreeSecondsForAStoredDecisionToBeRenewed(t *testing.T) {
	w := buffered(t)
	decision := w.status().Decision
	w.edit(func(f *agonesv1.Fleet) { f.Status.Decision = decision })
	w.endMatch()
	w.restart()
	requireReplacedAfter(w, 3*time.Second)
}

func TestAnAnswerThatChangesNothingRaisesNoNewTally(t *testing.T) {
	w := buffered(t)
	tally := w.tally()
	w.answer(tally)
	assert.Equal(t, tally.Revision, w.tally().Revision)
}

func TestADecisionOutranksSpecReplicasAcrossARestartUntilItIsReleased(t *testing.T) {
	w := buffered(t)
	decision := w.status().Decision
	w.edit(replicas(1), func(f *agonesv1.Fleet) { f.Status.Decision = decision })
	w.restart()
	w.settle()
	assert.Equal(t, 12, w.count(anyServer))
	assert.Equal(t, agonesv1.ReasonOtherWriter, w.condition(agonesv1.ConditionReplicasOverridden).Reason)

	w.roster.Release(fleetUID, "another")
	require.NotNil(t, w.tally().DecidedBy)
	w.roster.Release(fleetUID, decision.AutoscalerUID)
	assert.Nil(t, w.tally().DecidedBy)
	assert.Equal(t, 12, w.count(anyServer), "until spec.replicas has been dealt with")

	w.roster.Mirrored(fleetUID, *decision, true)
	w.settle()
	assert.Equal(t, 10, w.count(anyServer))
}

func TestARemovalNamesTheAutoscaler(t *testing.T) {
	w := settled(t, 3)
	w.answer(w.tally())
	require.Len(t, w.retired, 1)
	assert.Equal(t, "FleetAutoscaler buffer sized Fleet arena at 2 (a buffer of 2)", w.retired[0].Message)
}

// BenchmarkAMatchInALargeFleet is all that the start and the end of one match cost the roster.
func BenchmarkAMatchInALargeFleet(b *testing.B) {
	w := newWorld(b, 10_000, withRooms(10))
	w.settle()
	servers := w.list(anyServer)
	for i := 0; b.Loop(); i++ {
		s := servers[i%len(servers)]
		for _, state := range []string{names.Allocated, names.Ready} {
			w.enter(s, state, "")
			w.deliverAll()
			w.roster.Tally(fleetUID)
			w.grow()
			w.shrink()
		}
		w.now = w.now.Add(10 * time.Millisecond)
	}
}

func TestTheOriginOfASizeIsTheDecisionThatFirstGaveIt(t *testing.T) {
	w := settled(t, 2)
	decision := agonesv1.SizeDecision{Autoscaler: "buffer", AutoscalerUID: "scaler", Replicas: 3}
	w.roster.Decide(fleetUID, decision, 0, "first")
	w.roster.Decide(fleetUID, decision, 0, "renewal")
	assert.Equal(t, "first", w.roster.Origin(fleetUID))

	decision.Replicas = 4
	w.roster.Decide(fleetUID, decision, 0, "second")
	assert.Equal(t, "second", w.roster.Origin(fleetUID))

	w.roster.Release(fleetUID, decision.AutoscalerUID)
	w.roster.Mirrored(fleetUID, decision, true)
	assert.Empty(t, w.roster.Origin(fleetUID))
}
