package lifecycle

import (
	"math"
	"slices"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// The rules of counters, lists and players. Games tell these refusals apart by their text, so it is fixed.

func breaksRule(format string, args ...any) *healthv1.Refusal {
	return refuse(healthv1.Refusal_REASON_RULE, format, args...)
}

// FindCounter returns a server's counter, or the refusal that a game gets for an unknown one.
func FindCounter(s *healthv1.Server, name string) (*healthv1.Counter, *healthv1.Refusal) {
	if counter, ok := s.GetCounters()[name]; ok {
		return counter, nil
	}
	return nil, breaksRule("counter not found: %.253s", name)
}

// FindList returns a server's list, or the refusal that a game gets for an unknown one.
func FindList(s *healthv1.Server, name string) (*healthv1.List, *healthv1.Refusal) {
	if list, ok := s.GetLists()[name]; ok {
		return list, nil
	}
	return nil, breaksRule("list not found: %.253s", name)
}

func (d *draft) updateCounter(update *healthv1.Change_UpdateCounter) *healthv1.Refusal {
	if update.Capacity == nil && update.Count == nil && update.CountDiff == 0 {
		return breaksRule("invalid argument. The update of counter %.253s sets no count, capacity or difference", update.Name)
	}
	old, refusal := FindCounter(d.Server, update.Name)
	if refusal != nil {
		return refusal
	}
	if update.GetCapacity() < 0 {
		return refuseNegativeCapacity(update.GetCapacity())
	}

	counter := resizedCounter(old, update.Capacity)
	if update.Count != nil {
		if counter.Count = *update.Count; !inRange(counter) {
			return refuseCount(counter)
		}
	}
	if update.CountDiff != 0 {
		if counter.Count = saturatingAdd(counter.Count, update.CountDiff); !inRange(counter) {
			return refuseCount(counter)
		}
	}
	d.setCounter(update.Name, counter)
	return nil
}

func refuseNegativeCapacity(capacity int64) *healthv1.Refusal {
	return breaksRule("out of range. Capacity must be greater than or equal to 0. Found Capacity: %d", capacity)
}

func refuseCount(c *healthv1.Counter) *healthv1.Refusal {
	return breaksRule("out of range. Count must be within range [0,Capacity]. Found Count: %d, Capacity: %d", c.Count, c.Capacity)
}

func inRange(c *healthv1.Counter) bool { return 0 <= c.Count && c.Count <= c.Capacity }

// saturatingAdd gives a sum that overflows as the lowest number, which is out of every counter's range.
func saturatingAdd(count, diff int64) int64 {
	if diff > 0 && count > math.MaxInt64-diff {
		return math.MinInt64
	}
	return count + diff
}

// resizedCounter returns a copy that has the capacity, if one is given, and no more than that count.
func resizedCounter(old *healthv1.Counter, capacity *int64) *healthv1.Counter {
	if capacity == nil {
		return &healthv1.Counter{Count: old.Count, Capacity: old.Capacity}
	}
	return &healthv1.Counter{Count: min(old.Count, *capacity), Capacity: *capacity}
}

func (d *draft) setCounter(name string, counter *healthv1.Counter) {
	if old := d.Server.Counters[name]; old.Count != counter.Count || old.Capacity != counter.Capacity {
		d.Server.Counters = with(d.Server.Counters, name, counter)
		d.Changed = true
	}
}

func (d *draft) updateList(update *healthv1.Change_UpdateList) *healthv1.Refusal {
	if capacity := update.GetCapacity(); !isListCapacity(capacity) {
		return breaksRule("out of range. Capacity must be within range [0,%d]. Found Capacity: %d", names.MaxListCapacity, capacity)
	}
	old, refusal := FindList(d.Server, update.Name)
	if refusal != nil {
		return refusal
	}
	list := &healthv1.List{Capacity: old.Capacity, Values: old.Values}
	if update.SetValues {
		wanted := setOf(update.Values)
		survivors := slices.DeleteFunc(slices.Clone(old.Values), func(value string) bool { return !wanted[value] })
		list.Values = appendNew(survivors, update.Values)
	}
	capacity := old.Capacity
	if update.Capacity != nil {
		capacity = *update.Capacity
	}
	return d.setList(update.Name, resizedList(list, &capacity))
}

func (d *draft) addListValue(add *healthv1.Change_ListValue) *healthv1.Refusal {
	list, refusal := FindList(d.Server, add.Name)
	switch {
	case refusal != nil:
		return refusal
	case ListAvailable(list) <= 0:
		return breaksRule("out of range. No available capacity. Current Capacity: %d, List Size: %d", list.Capacity, len(list.Values))
	case slices.Contains(list.Values, add.Value):
		return breaksRule("already exists. Value: %.253s already in List: %s", add.Value, add.Name)
	}
	return d.setList(add.Name, &healthv1.List{Capacity: list.Capacity, Values: append(slices.Clip(list.Values), add.Value)})
}

func (d *draft) removeListValue(remove *healthv1.Change_ListValue) *healthv1.Refusal {
	list, refusal := FindList(d.Server, remove.Name)
	if refusal != nil {
		return refusal
	}
	if !slices.Contains(list.Values, remove.Value) {
		return breaksRule("not found: value %.253s not in list %s", remove.Value, remove.Name)
	}
	return d.setList(remove.Name, &healthv1.List{Capacity: list.Capacity, Values: without(list.Values, remove.Value)})
}

func isListCapacity(capacity int64) bool { return 0 <= capacity && capacity <= names.MaxListCapacity }

// resizedList returns a copy that has the capacity, if one is given, with any excess cut from the tail.
func resizedList(old *healthv1.List, capacity *int64) *healthv1.List {
	if capacity == nil {
		return &healthv1.List{Capacity: old.Capacity, Values: old.Values}
	}
	return &healthv1.List{Capacity: *capacity, Values: old.Values[:min(int64(len(old.Values)), *capacity)]}
}

func (d *draft) setList(name string, list *healthv1.List) *healthv1.Refusal {
	old := d.Server.Lists[name]
	if old.Capacity == list.Capacity && slices.Equal(old.Values, list.Values) {
		return nil
	}
	d.Server.Lists = with(d.Server.Lists, name, list)
	d.Changed = true
	if jsonSize(list.Values...) <= jsonSize(old.Values...) {
		return nil
	}
	return checkSize(d.Server)
}

func (d *draft) connectPlayer(id string) *healthv1.Refusal {
	players := d.Server.Players
	if slices.Contains(players.GetIds(), id) {
		return nil
	}
	if int64(len(players.GetIds())) >= players.GetCapacity() {
		return breaksRule("players are already at capacity")
	}
	d.setPlayers(players.Capacity, append(slices.Clip(players.Ids), id))
	return checkSize(d.Server)
}

func (d *draft) disconnectPlayer(id string) {
	if players := d.Server.Players; slices.Contains(players.GetIds(), id) {
		d.setPlayers(players.Capacity, without(players.Ids, id))
	}
}

func (d *draft) setPlayerCapacity(capacity int64) *healthv1.Refusal {
	if capacity < 0 {
		return refuseNegativeCapacity(capacity)
	}
	if capacity != d.Server.Players.GetCapacity() {
		d.setPlayers(capacity, d.Server.Players.GetIds())
	}
	return nil
}

func (d *draft) setPlayers(capacity int64, ids []string) {
	d.Server.Players = &healthv1.Players{Capacity: capacity, Ids: ids}
	d.Changed = true
}

// appendNew returns the values, followed by those additions that are not among them yet.
func appendNew(values, additions []string) []string {
	unseen := setOf(additions)
	for _, value := range values {
		delete(unseen, value)
	}
	values = slices.Clip(values)
	for _, value := range additions {
		if unseen[value] {
			delete(unseen, value)
			values = append(values, value)
		}
	}
	return values
}

func without(values []string, unwanted ...string) []string {
	if len(unwanted) == 0 {
		return values
	}
	drop := setOf(unwanted)
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return drop[value] })
}

func setOf(values []string) map[string]bool {
	set := make(map[string]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}
