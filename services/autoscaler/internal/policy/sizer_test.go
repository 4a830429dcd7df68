package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
)

const bufferOfTwo = "policy: {type: Buffer, buffer: {bufferSize: 2, maxReplicas: 99}}\n"

// story is a Fleet that follows each verdict at once.
type story struct {
	sizer  *Sizer
	now    time.Time
	tally  *fleetv1.Tally
	demand Demand
	hook   Verdict
	next   time.Time
}

func newStory(t *testing.T, spec string, size, allocated int32) *story {
	tally := &fleetv1.Tally{Size: size, Replicas: size, Allocated: allocated}
	return &story{sizer: NewSizer(parse[autoscalingv1.FleetAutoscalerSpec](t, spec), tally), now: noon, tally: tally}
}

func (s *story) after(pause time.Duration) int32 {
	s.now = s.now.Add(pause)
	verdict := s.sizer.Decide(Facts{Now: s.now, Tally: s.tally, Demand: s.demand, Ask: func(*autoscalingv1.SizingPolicy) Verdict { return s.hook }})
	s.tally.Size, s.tally.Replicas, s.next = verdict.Size, verdict.Size, verdict.Next
	return verdict.Size
}

func (s *story) allocate(n int32) {
	s.tally.Allocated += n
	s.tally.Allocations += int64(n)
}

func (s *story) endMatches(n int32) {
	s.tally.Allocated -= n
	s.tally.Replicas -= n
}

func TestAMatchThatEndsUnderAFullBufferIsNotReplaced(t *testing.T) {
	s := newStory(t, bufferOfTwo, 12, 10)
	for size := int32(12); size > 2; size-- {
		assert.Equal(t, size, s.after(time.Second))
		s.endMatches(1)
	}
	assert.EqualValues(t, 2, s.after(0))
}

func TestAServerThatIsOneTooManyForAMomentIsKept(t *testing.T) {
	s := newStory(t, bufferOfTwo, 3, 1)
	s.after(0)
	for range 5 {
		s.tally.Allocated-- // The game calls Ready again.
		assert.EqualValues(t, 3, s.after(time.Hour))
		s.allocate(1)
		assert.EqualValues(t, 3, s.after(Settle-1))
	}
	s.tally.Allocated--
	s.after(0)
	assert.Equal(t, s.now.Add(Settle), s.next)
	assert.EqualValues(t, 2, s.after(Settle))
}

func TestTheScaleDownDelayHoldsEachSizeForItsOwnTime(t *testing.T) {
	s := newStory(t, bufferOfTwo+"scaleDownDelaySeconds: 60", 12, 10)
	s.after(0)
	s.endMatches(5)
	assert.EqualValues(t, 12, s.after(time.Hour))
	s.endMatches(5)
	assert.EqualValues(t, 12, s.after(40*time.Second))
	assert.WithinRange(t, s.next, s.now, s.now.Add(20*time.Second))
	assert.EqualValues(t, 7, s.after(20*time.Second))
	assert.EqualValues(t, 2, s.after(40*time.Second))
	s.allocate(2)
	assert.EqualValues(t, 4, s.after(0), "a rise is never delayed")
}

func TestARestartCutsNoDelayShortAndWakesNoFleet(t *testing.T) {
	const spec = bufferOfTwo + "scaleDownDelaySeconds: 60\nscaleToZeroAfterSeconds: 600"
	held, asleep := newStory(t, spec, 12, 0), newStory(t, spec, 0, 0)
	held.sizer.Resume()
	asleep.sizer.Resume()
	assert.EqualValues(t, 12, held.after(0))
	assert.EqualValues(t, 2, held.after(time.Minute))
	assert.Zero(t, asleep.after(0))
}

func TestAnIdleFleetGoesToZeroUntilARequestWakesIt(t *testing.T) {
	s := newStory(t, bufferOfTwo+"scaleToZeroAfterSeconds: 60", 0, 0)
	assert.EqualValues(t, 2, s.after(0))
	assert.Equal(t, noon.Add(time.Minute), s.next)
	assert.Zero(t, s.after(time.Minute))

	s.demand = Demand{Servers: 1, Unmet: true}
	assert.EqualValues(t, 3, s.after(time.Hour))
	s.demand = Demand{}
	s.allocate(1)
	assert.EqualValues(t, 3, s.after(time.Hour))
	s.endMatches(1)
	assert.EqualValues(t, 2, s.after(time.Hour), "idleness counts from the end of the match")

	s.tally.Allocations++ // A match too short for any tally to show.
	assert.EqualValues(t, 2, s.after(time.Minute))
	assert.Zero(t, s.after(time.Minute))
}

func TestAFleetWakesEvenIfItsWebhookAsksForNoChange(t *testing.T) {
	s := newStory(t, "policy: {type: Webhook, webhook: {url: 'http://hook.example'}}\nscaleToZeroAfterSeconds: 60", 4, 0)
	s.hook = Verdict{Outcome: Unchanged}
	assert.EqualValues(t, 4, s.after(0))
	assert.Zero(t, s.after(time.Minute))
	s.demand = Demand{Unmet: true}
	assert.EqualValues(t, 1, s.after(0))
}

func TestServingWaitersChangesNoSizeWhicheverNewsComesFirst(t *testing.T) {
	for _, demandFirst := range []bool{false, true} {
		s := newStory(t, bufferOfTwo, 2, 0)
		s.demand = Demand{Servers: 20, Unmet: true}
		assert.EqualValues(t, 22, s.after(0))
		s.now = s.now.Add(time.Minute)
		for range 4 {
			news := []func(){func() { s.allocate(5) }, func() { s.demand.Servers -= 5 }}
			if demandFirst {
				news[0], news[1] = news[1], news[0]
			}
			for _, arrive := range news {
				arrive()
				assert.EqualValues(t, 22, s.after(10*time.Millisecond))
			}
		}
		assert.EqualValues(t, 22, s.after(time.Minute))
	}
}

func TestWaitersThatOthersGotAheadOfAreCountedAgain(t *testing.T) {
	s := newStory(t, bufferOfTwo, 2, 0)
	s.demand = Demand{Servers: 3, Unmet: true}
	s.after(0)
	s.allocate(2)
	assert.EqualValues(t, 5, s.after(0))
	assert.EqualValues(t, 7, s.after(s.next.Sub(s.now)))
}
