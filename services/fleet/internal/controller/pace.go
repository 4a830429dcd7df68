package controller

import (
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	"stadion.dev/stadion/internal/turns"
)

const (
	// gatherTime lets the changes of one moment share a write.
	gatherTime = 100 * time.Millisecond
	// A quiet Fleet is published publishBurst times in quick succession, and a busy one each publishInterval.
	publishBurst    = 4
	publishInterval = time.Second
	// All Fleets together are held to this many publications a second, of up to four writes each, after a burst.
	// Answers to edits have a second budget of the same size, since someone may be waiting for them.
	totalPublishRate  = 20
	totalPublishBurst = 500
)

// pace says when each Fleet's status is next written. Nothing but people and tools waits for these writes, so they must
// not compete with allocations for the API server.
type pace struct {
	scheduled map[types.UID]bool
	// paidUntil is when a Fleet's past publications will have been earned back.
	paidUntil map[types.UID]time.Time
	// turns holds the publications that are booked in the total.
	turns        map[types.UID]turns.Turn
	total, edits *rate.Limiter
}

func newPace() pace {
	return pace{
		scheduled: map[types.UID]bool{}, paidUntil: map[types.UID]time.Time{}, turns: map[types.UID]turns.Turn{},
		total: rate.NewLimiter(totalPublishRate, totalPublishBurst), edits: rate.NewLimiter(totalPublishRate, totalPublishBurst),
	}
}

// schedule returns the delay before a changed Fleet is published, unless that is arranged already.
func (p *pace) schedule(fleet types.UID, now time.Time) (time.Duration, bool) {
	if p.scheduled[fleet] {
		return 0, false
	}
	p.scheduled[fleet] = true
	if turn := p.turns[fleet]; turn.IsAhead(now) {
		return publishInterval, true // Only to see whether the change is an edit.
	}
	return max(gatherTime, p.paidUntil[fleet].Add(-(publishBurst-1)*publishInterval).Sub(now)), true
}

// begin is called before a Fleet is read for publication.
func (p *pace) begin(fleet types.UID) { delete(p.scheduled, fleet) }

// charge books a publication that has something to write, and returns how long it must wait for its turn. One that must
// wait is charged again then, and keeps its turn if it asks sooner.
func (p *pace) charge(fleet types.UID, edited bool, now time.Time) time.Duration {
	if !edited || !p.edits.AllowN(now, 1) {
		turn := p.turns[fleet]
		if wait := turn.Wait(p.total, now); wait > 0 {
			p.turns[fleet] = turn
			return wait
		}
	}
	delete(p.turns, fleet)
	from := p.paidUntil[fleet]
	if from.Before(now) {
		from = now
	}
	p.paidUntil[fleet] = from.Add(publishInterval)
	return 0
}

// pass gives up the turn of a Fleet that has nothing to write.
func (p *pace) pass(fleet types.UID) { delete(p.turns, fleet) }

func (p *pace) forget(fleet types.UID) { delete(p.paidUntil, fleet) }
