package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// Close returns the whole history of a server that is being removed, and the transition in it that ended the server.
// disowned says that its set or Fleet is gone too.
func Close(s *healthv1.Server, disowned bool, now time.Time) (history []*healthv1.Transition, ending *healthv1.Transition) {
	deletedAt := cmp.Or(s.DeletedAt, timestamppb.New(now))
	d := newDraft(s, deletedAt.AsTime())
	if wasEdited(s) {
		Observe{}.honourEdit(d)
	}
	history = d.Server.History
	if len(history) == 0 {
		history = []*healthv1.Transition{{State: s.State, At: s.CreatedAt, Cause: names.CauseCreated}}
	}

	// The ending is the first of the final run of states that are over: what came after it only cleared up.
	for _, transition := range slices.Backward(history) {
		if !names.IsOver(transition.State) {
			break
		}
		ending = transition
	}
	gone := &healthv1.Transition{State: names.Gone, At: timestamppb.New(now)}
	switch {
	case ending != nil:
		gone.Cause = ending.Cause
	case disowned:
		gone.Cause, gone.Message = names.CauseOwnerDeleted, "its Fleet or GameServerSet was deleted while it was "+s.State
	default:
		gone.Cause, gone.Message = names.CauseDeleted, "somebody deleted it through the Kubernetes API while it was "+s.State
	}
	return append(slices.Clip(history), gone), cmp.Or(ending, gone)
}
