package session

import (
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// delivery says what a call waits for before the game gets its answer.
type delivery int

const (
	// judged calls can take a place that an allocation also wants, so they wait for the holder's verdict.
	judged delivery = iota
	// checked calls can be judged as well by our own copy as by the holder's.
	checked
	// insistent calls wait briefly for their write, and stay queued for as long as it takes.
	insistent
	// confirmed calls promise the game that the server is its own, so they fail unless stored.
	confirmed
)

func deliveryOf(change *healthv1.Change) delivery {
	switch change.GetKind().(type) {
	case *healthv1.Change_SetLabel, *healthv1.Change_SetAnnotation:
		return checked
	case *healthv1.Change_Ready_, *healthv1.Change_Shutdown_, *healthv1.Change_MissedPings_:
		return insistent
	case *healthv1.Change_Reserve_, *healthv1.Change_Allocate_:
		return confirmed
	default:
		return judged
	}
}

func changesState(change *healthv1.Change) bool {
	delivery := deliveryOf(change)
	return delivery == insistent || delivery == confirmed
}

// subject is the one thing that a change sets.
type subject struct{ kind, key string }

// subjectOf returns the zero subject for a change that is never merged.
func subjectOf(change *healthv1.Change) subject {
	switch kind := change.GetKind().(type) {
	case *healthv1.Change_SetLabel:
		return subject{"label", kind.SetLabel.GetKey()}
	case *healthv1.Change_SetAnnotation:
		return subject{"annotation", kind.SetAnnotation.GetKey()}
	case *healthv1.Change_UpdateCounter_:
		return subject{"counter", kind.UpdateCounter.GetName()}
	default:
		return subject{}
	}
}

// merge returns one change that does what two accepted changes of one subject do, or nil if there is none.
func merge(earlier, later *healthv1.Change) *healthv1.Change {
	first, second := earlier.GetUpdateCounter(), later.GetUpdateCounter()
	switch {
	case first == nil:
		return later
	case first.Capacity != nil || second.Capacity != nil:
		return nil
	case second.Count != nil:
		return later
	}
	sum := &healthv1.Change_UpdateCounter{Name: first.GetName(), Count: first.Count, CountDiff: first.GetCountDiff() + second.GetCountDiff()}
	return &healthv1.Change{Kind: &healthv1.Change_UpdateCounter_{UpdateCounter: sum}}
}

// isVoid reports whether a merge left nothing to do, as when a counter went up and down again.
func isVoid(change *healthv1.Change) bool {
	update := change.GetUpdateCounter()
	return update != nil && update.Capacity == nil && update.Count == nil && update.GetCountDiff() == 0
}
