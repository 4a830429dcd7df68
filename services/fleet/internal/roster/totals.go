package roster

import (
	"math"
	"math/bits"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

// The kinds of value that a server holds.
const (
	Counter = agonesv1.PriorityCounter
	List    = agonesv1.PriorityList
	Players = "Players"
)

// ValueKey names a counter, a list, or the players.
type ValueKey struct {
	Kind, Name string
}

// Amount is how full something is. Neither number is negative.
type Amount struct {
	Count, Capacity int64
}

// Value is a server's counter, list or players.
type Value struct {
	ValueKey
	Amount
}

// total sums one value over servers.
type total struct {
	servers                                            int
	count, capacity, allocatedCount, allocatedCapacity sum
	// idle counts the idle servers by their amount.
	idle map[Amount]int
}

// totals holds a total for each key that any server has.
type totals map[ValueKey]*total

// add counts a server's values in, with sign 1, or out, with sign -1.
func (ts totals) add(s *server, sign int) {
	for _, value := range s.Values {
		if !s.phase.countsTowardSize() || (value.Kind == Players && s.phase.isStarting()) {
			continue
		}
		t := ts[value.ValueKey]
		if t == nil {
			t = &total{idle: map[Amount]int{}}
			ts[value.ValueKey] = t
		}
		if t.servers += sign; t.servers == 0 {
			delete(ts, value.ValueKey)
			continue
		}
		t.count.add(value.Count, sign)
		t.capacity.add(value.Capacity, sign)
		if s.phase == allocated {
			t.allocatedCount.add(value.Count, sign)
			t.allocatedCapacity.add(value.Capacity, sign)
		}
		if s.phase.isIdle() {
			if t.idle[value.Amount] += sign; t.idle[value.Amount] == 0 {
				delete(t.idle, value.Amount)
			}
		}
	}
}

// sumValues adds up the sets' values. Every key of their templates is present.
func sumValues(sets ...*set) map[ValueKey]agonesv1.AggregatedStatus {
	sums := map[ValueKey]agonesv1.AggregatedStatus{}
	for _, s := range sets {
		for _, value := range s.prototype.Values {
			sums[value.ValueKey] = sums[value.ValueKey] //nolint:staticcheck // Adds the key if it is missing.
		}
		for key, t := range s.totals {
			before := sums[key]
			sums[key] = agonesv1.AggregatedStatus{
				Count:             t.count.plus(before.Count),
				Capacity:          t.capacity.plus(before.Capacity),
				AllocatedCount:    t.allocatedCount.plus(before.AllocatedCount),
				AllocatedCapacity: t.allocatedCapacity.plus(before.AllocatedCapacity),
			}
		}
	}
	return sums
}

// sum is 128 bits wide: games use the largest int64 for "no limit", and a sum that had been cut off at that could not
// be taken apart again.
type sum struct {
	high, low uint64
}

func (s *sum) add(n int64, sign int) {
	var carry uint64
	if sign > 0 {
		s.low, carry = bits.Add64(s.low, uint64(n), 0)
		s.high += carry
	} else {
		s.low, carry = bits.Sub64(s.low, uint64(n), 0)
		s.high -= carry
	}
}

// plus returns the sum and n together, cut off at the largest int64.
func (s *sum) plus(n int64) int64 {
	both := *s
	if both.add(n, 1); both.high > 0 || both.low > math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(both.low)
}
