package lifecycle

import (
	"fmt"
	"time"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// Observe brings a server in line with the world: what others wrote to it, its Pod, and the time. It is safe to apply
// at any moment, any number of times.
type Observe struct {
	// Pod is nil if there is none, or nothing is known of it.
	Pod *Pod
	// DevPorts are the ports of a dev-address server, which has no Pod to take them from.
	DevPorts []*healthv1.Port
	// HoldTimers is set while calls that the game made in time may still be on their way.
	HoldTimers bool
}

func (o Observe) apply(d *draft) *healthv1.Refusal {
	s := d.Server
	if s.DeletedAt != nil {
		return nil
	}
	edited := wasEdited(s)
	if edited {
		o.honourEdit(d)
	}
	if !IsLive(s) {
		return nil
	}

	if address, ok := s.Annotations[names.DevAddressAnnotation]; ok {
		d.placeAtDevAddress(address, o.DevPorts)
	} else if o.Pod != nil {
		if d.judge(o.Pod); !IsLive(s) {
			return nil
		}
		d.place(o.Pod)
	}
	if s.State == names.RequestReady && s.Address != "" {
		last := s.History[len(s.History)-1]
		if edited {
			// Nobody waited in RequestReady, so the history need not show it.
			s.History = s.History[: len(s.History)-1 : len(s.History)-1]
		}
		s.State = names.Ready
		d.recordEntry(last.Cause, "")
	}
	if deadline, ok := nextDeadline(s); ok && !o.HoldTimers && !d.now.Before(deadline.at) {
		deadline.expire(d)
	}
	return nil
}

// wasEdited reports whether somebody else wrote the state: a person, a controller of theirs, or Agones.
func wasEdited(s *healthv1.Server) bool {
	if len(s.History) == 0 {
		return s.State == names.RequestReady || !names.IsStarting(s.State)
	}
	return s.History[len(s.History)-1].State != s.State
}

func (o Observe) honourEdit(d *draft) {
	s := d.Server
	if len(s.History) == 0 {
		s.History = []*healthv1.Transition{{State: names.Creating, At: s.CreatedAt, Cause: names.CauseCreated}}
	}
	d.recordEntry(names.CauseEdited, "the state was written through the Kubernetes API")
	if s.State == names.RequestReady || s.State == names.Ready || names.IsInUse(s.State) {
		var game *Container
		if o.Pod != nil {
			game = &o.Pod.Game
		}
		d.noteReady(d.now, game)
	}
}

type deadline struct {
	at     time.Time
	expire func(*draft)
}

// NextDeadline returns when a server must next be observed, even if nothing else happens to it.
func NextDeadline(s *healthv1.Server) (time.Time, bool) {
	deadline, ok := nextDeadline(s)
	return deadline.at, ok
}

func nextDeadline(s *healthv1.Server) (deadline, bool) {
	switch {
	case !IsLive(s):
	case s.State == names.Reserved && s.ReservedUntil != nil:
		return deadline{s.ReservedUntil.AsTime(), func(d *draft) { d.becomeReady(names.CauseReserveEnded, "") }}, true
	case s.State == names.Allocated && len(s.History) > 0:
		return timeLimit(s, names.AllocatedTimeoutAnnotation, s.History[len(s.History)-1].At.AsTime(),
			names.Shutdown, names.CauseAllocatedTimeout, "it was Allocated for %s, the limit set by %s")
	case names.IsStarting(s.State):
		return timeLimit(s, names.ReadyTimeoutAnnotation, s.CreatedAt.AsTime(),
			names.Unhealthy, names.CauseReadyTimeout, "it was not Ready within %s, the limit set by %s")
	}
	return deadline{}, false
}

// timeLimit reads a limit from an annotation. One that is absent or unreadable ends nothing.
func timeLimit(s *healthv1.Server, annotation string, since time.Time, state, cause, format string) (deadline, bool) {
	text, ok := s.Annotations[annotation]
	if !ok {
		return deadline{}, false
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit <= 0 {
		return deadline{}, false
	}
	return deadline{since.Add(limit), func(d *draft) { d.enter(state, cause, fmt.Sprintf(format, limit, annotation)) }}, true
}
