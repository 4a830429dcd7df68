package plan

import (
	"math"
	"time"
)

const (
	// failuresToBackOff must come in a row, so that a large set with a few bad servers is not slowed.
	failuresToBackOff = 3
	// successesToRecover must come in a row, too.
	successesToRecover = 8
	// creditPerSuccess makes recovery quick, while one lucky server cannot set off a storm.
	creditPerSuccess = 4

	firstProbeDelay = time.Second
	maxProbeDelay   = 12 * time.Second
)

// Backoff paces the creations of a set whose servers keep failing: single probes, further and further apart, and then
// a few more creations for each server that works. The zero value limits nothing.
type Backoff struct {
	failures, successes int
	limited             bool
	credit              int
	delay               time.Duration
	nextProbe           time.Time
}

// Failing reports whether the latest servers have all failed.
func (b *Backoff) Failing() bool { return b.failures >= failuresToBackOff }

// Failed records a server that did not work.
func (b *Backoff) Failed(now time.Time) {
	b.failures++
	b.successes = 0
	if !b.Failing() {
		return
	}
	b.credit = 0
	if !b.limited {
		b.limited, b.delay, b.nextProbe = true, firstProbeDelay, now.Add(firstProbeDelay)
	}
}

// Succeeded records a server that worked.
func (b *Backoff) Succeeded() {
	b.failures = 0
	if !b.limited {
		return
	}
	b.credit += creditPerSuccess
	if b.successes++; b.successes >= successesToRecover {
		*b = Backoff{}
	}
}

// Take grants up to the wanted number of creations. If it grants fewer, it says when to ask again.
func (b *Backoff) Take(wanted int, now time.Time) (granted int, retry time.Time) {
	granted = min(wanted, b.allowance(now))
	if b.limited && granted > 0 {
		if b.credit == 0 {
			b.delay = min(2*b.delay, maxProbeDelay)
		}
		b.credit = max(0, b.credit-granted)
		b.nextProbe = now.Add(b.delay)
	}
	if granted < wanted {
		retry = b.nextProbe
	}
	return granted, retry
}

func (b *Backoff) allowance(now time.Time) int {
	switch {
	case !b.limited:
		return math.MaxInt
	case b.credit > 0:
		return b.credit
	case now.Before(b.nextProbe):
		return 0
	default:
		return 1
	}
}
