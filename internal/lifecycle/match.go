package lifecycle

import (
	"slices"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// Matches reports whether a server passes every part of a selector.
func Matches(selector *healthv1.Selector, s *healthv1.Server) bool {
	return s.GetState() == selector.GetState() && s.GetDeletedAt() == nil &&
		MatchesLabels(selector, s.GetLabels()) && MatchesValues(selector, s)
}

// MatchesLabels reports whether labels pass a selector's labels and expressions.
func MatchesLabels(selector *healthv1.Selector, labels map[string]string) bool {
	if !holdsAll(labels, selector.GetMatchLabels()) {
		return false
	}
	for _, expression := range selector.GetMatchExpressions() {
		value, exists := labels[expression.Key]
		var holds bool
		switch expression.Operator {
		case "In":
			holds = exists && slices.Contains(expression.Values, value)
		case "NotIn":
			holds = !exists || !slices.Contains(expression.Values, value)
		case "Exists":
			holds = exists
		case "DoesNotExist":
			holds = !exists
		}
		if !holds {
			return false
		}
	}
	return true
}

// MatchesValues reports whether a server's counters and lists pass a selector's.
func MatchesValues(selector *healthv1.Selector, s *healthv1.Server) bool {
	for name, bounds := range selector.GetCounters() {
		counter, ok := s.GetCounters()[name]
		if !ok || !within(counter.Count, bounds.GetMinCount(), bounds.GetMaxCount()) ||
			!within(CounterAvailable(counter), bounds.GetMinAvailable(), bounds.GetMaxAvailable()) {
			return false
		}
	}
	for name, bounds := range selector.GetLists() {
		list, ok := s.GetLists()[name]
		if !ok || !within(ListAvailable(list), bounds.GetMinAvailable(), bounds.GetMaxAvailable()) ||
			bounds.GetContainsValue() != "" && !slices.Contains(list.Values, bounds.ContainsValue) {
			return false
		}
	}
	return true
}

// CounterAvailable is the room left in a counter.
func CounterAvailable(c *healthv1.Counter) int64 { return c.GetCapacity() - c.GetCount() }

// ListAvailable is the room left in a list.
func ListAvailable(l *healthv1.List) int64 { return l.GetCapacity() - int64(len(l.GetValues())) }

func within(value, least, most int64) bool { return value >= least && (most == 0 || value <= most) }
