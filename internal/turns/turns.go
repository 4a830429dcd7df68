// Package turns shares a budget of writes among many objects, in the order in which they ask.
package turns

import (
	"time"

	"golang.org/x/time/rate"
)

// Turn is one object's place in the queue for a budget. The zero Turn has none.
type Turn struct{ at time.Time }

// Wait takes a place unless it has one, and returns how long it is until then. Asking again costs nothing.
func (t *Turn) Wait(budget *rate.Limiter, now time.Time) time.Duration {
	if t.at.IsZero() {
		t.at = now.Add(budget.ReserveN(now, 1).DelayFrom(now))
	}
	return max(0, t.at.Sub(now))
}

// IsAhead reports whether it has a place whose time has not come.
func (t *Turn) IsAhead(now time.Time) bool { return t.at.After(now) }
