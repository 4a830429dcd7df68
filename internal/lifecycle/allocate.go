package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// Allocate is an allocator's request for the server, or for a place on it.
type Allocate struct {
	Allocation *healthv1.Allocation
}

func (input Allocate) apply(d *draft) *healthv1.Refusal {
	a, s := input.Allocation, d.Server
	if repeated, refusal := findRepeat(a, s, d.now); repeated || refusal != nil {
		d.Repeated = repeated
		return refusal
	}
	if s.State != names.Ready && s.State != names.Allocated ||
		!slices.ContainsFunc(a.Selectors, func(selector *healthv1.Selector) bool { return Matches(selector, s) }) {
		return refuse(healthv1.Refusal_REASON_MISMATCH, "the server is %s, and matches no selector", s.State)
	}
	if !Fits(a, s) {
		return refuse(healthv1.Refusal_REASON_MISMATCH, "the server has no room")
	}
	if refusal := d.setMetadata(a.Labels, a.Annotations); refusal != nil {
		return refusal
	}
	if refusal := d.applyActions(a); refusal != nil {
		return refusal
	}

	d.enter(names.Allocated, names.CauseAllocation, a.Requester)
	d.stampAllocation()
	s.Ledger.Allocations++
	receipt := &healthv1.Receipt{Id: a.Id, Number: s.Ledger.Allocations, Digest: a.Digest}
	if a.Digest != "" {
		receipt.At = timestamppb.New(d.now.Truncate(time.Second))
	}
	s.Ledger.Receipts = appendRecent(s.Ledger.Receipts, MaxReceipts, receipt)
	return nil
}

// findRepeat looks for the allocation among those that have been applied.
func findRepeat(a *healthv1.Allocation, s *healthv1.Server, now time.Time) (bool, *healthv1.Refusal) {
	ledger := s.Ledger
	for _, receipt := range slices.Backward(ledger.Receipts) {
		if receipt.Id != a.Id || receipt.At != nil && now.Sub(receipt.At.AsTime()) > KeyLifetime+time.Second {
			continue
		}
		if receipt.Digest != a.Digest {
			return false, refuse(healthv1.Refusal_REASON_KEY_REUSED, "the key was used for a different request")
		}
		if receipt.Number <= ledger.Released || s.State != names.Allocated || s.DeletedAt != nil {
			return false, refuse(healthv1.Refusal_REASON_ENDED, "the request was given %s, and that match has ended", s.Name)
		}
		return true, nil
	}
	if forgotten := ledger.Allocations - uint64(len(ledger.Receipts)); a.RepeatSince != nil && *a.RepeatSince < forgotten {
		return false, refuse(healthv1.Refusal_REASON_FORGOTTEN,
			"%s has had more than %d allocations since the first attempt, and no longer knows whether it succeeded", s.Name, MaxReceipts)
	}
	return false, nil
}

// Fits reports whether a server has room for all that an allocation adds to its counters and lists.
func Fits(a *healthv1.Allocation, s *healthv1.Server) bool {
	for name, action := range a.GetCounters() {
		if counter, ok := s.GetCounters()[name]; ok && action.GetCountDiff() > 0 &&
			action.CountDiff > CounterAvailable(resizedCounter(counter, action.Capacity)) {
			return false
		}
	}
	for name, action := range a.GetLists() {
		list, ok := s.GetLists()[name]
		if !ok || action.GetCapacity() < 0 || len(action.GetAddValues()) == 0 ||
			action.Capacity == nil && int64(len(action.AddValues)) <= ListAvailable(list) {
			continue
		}
		if ListAvailable(listAfter(list, action)) < 0 {
			return false
		}
	}
	return true
}

func listAfter(old *healthv1.List, action *healthv1.ListAction) *healthv1.List {
	list := resizedList(old, action.Capacity)
	list.Values = without(appendNew(list.Values, action.AddValues), action.DeleteValues...)
	return list
}

func (d *draft) applyActions(a *healthv1.Allocation) *healthv1.Refusal {
	for name, action := range a.Counters {
		old, ok := d.Server.Counters[name]
		switch {
		case !ok:
			d.warnOfUnknown("CounterActionError", "counter", name)
		case action.GetCapacity() < 0:
			return refuse(healthv1.Refusal_REASON_INVALID, "the capacity of counter %q must not be negative", name)
		default:
			counter := resizedCounter(old, action.Capacity)
			counter.Count = max(0, counter.Count+action.CountDiff)
			d.setCounter(name, counter)
		}
	}
	for name, action := range a.Lists {
		old, ok := d.Server.Lists[name]
		switch {
		case !ok:
			d.warnOfUnknown("ListActionError", "list", name)
		case !isListCapacity(action.GetCapacity()):
			return refuse(healthv1.Refusal_REASON_INVALID, "the capacity of list %q must be from 0 to %d", name, names.MaxListCapacity)
		default:
			if refusal := d.setList(name, listAfter(old, action)); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

func (d *draft) warnOfUnknown(reason, kind, name string) {
	d.Warnings = append(d.Warnings, Warning{reason, fmt.Sprintf(
		"An allocation's action on %s %.253q was skipped, because the server has none of that name. "+
			"Declare it under spec.%ss, or correct the request.", kind, name, kind)})
}

// stampAllocation changes the annotation by which a game tells one allocation from the next.
func (d *draft) stampAllocation() {
	d.Server.Annotations = with(d.Server.Annotations, names.LastAllocatedAnnotation, d.now.UTC().Format(time.RFC3339Nano))
	d.hurry()
}
