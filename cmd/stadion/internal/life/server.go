// Package life tells what has happened to a server, from the server itself or, once it is gone, from its closing Event.
package life

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/stored"
)

// Deleted is the last state of a server that was deleted before it had ended. No GameServer's status has it.
const Deleted = "Deleted"

// Server is what people want to know of a GameServer. Its JSON is the CLI's output: fields may be added, not renamed.
type Server struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       string    `json:"uid"`
	Fleet     string    `json:"fleet,omitempty"`
	Node      string    `json:"node,omitempty"`
	Address   string    `json:"address,omitempty"`
	State     string    `json:"state"`
	Phase     Phase     `json:"phase"`
	Gone      bool      `json:"gone"`
	Created   time.Time `json:"created"`
	// Steps are the recent transitions, oldest first. There is at least one.
	Steps  []Step            `json:"steps"`
	Labels map[string]string `json:"labels,omitempty"`
	Places []Places          `json:"places,omitempty"`
}

// Step is the entry into a state.
type Step struct {
	State   string    `json:"state"`
	Phase   Phase     `json:"phase"`
	At      time.Time `json:"at"`
	Cause   string    `json:"cause"`
	Meaning string    `json:"meaning"`
	Failure bool      `json:"failure"`
	Message string    `json:"message,omitempty"`
}

// Places is how full a counter or list is.
type Places struct {
	Name     string `json:"name"`
	Used     int64  `json:"used"`
	Capacity int64  `json:"capacity"`
}

// Of reads a server that exists.
func Of(gs *agonesv1.GameServer) *Server {
	s := &Server{
		Namespace: gs.Namespace, Name: gs.Name, UID: string(gs.UID), Fleet: gs.Labels[names.FleetLabel],
		Node: gs.Status.NodeName, Address: Address(gs.Status.Address, gs.Status.Ports), Created: gs.CreationTimestamp.Time,
		Labels: gs.Labels, Places: PlacesOf(gs.Status.Counters, gs.Status.Lists),
	}
	s.readHistory(gs.Annotations)
	state := cmp.Or(gs.Status.State, names.Creating)
	switch {
	case len(s.Steps) == 0 && names.IsStarting(state):
		s.add(state, s.Created, names.CauseCreated, "")
	case s.State != state:
		// It was edited a moment ago, or is older than Stadion's install.
		s.add(state, s.Created, "Unrecorded", "")
	}
	if gs.DeletionTimestamp != nil {
		s.add(Deleted, gs.DeletionTimestamp.Time, "Terminating", "it was deleted, and its Pod is stopping")
	}
	return s
}

// OfEvent reads the closing Event of a server.
func OfEvent(event *corev1.Event) *Server {
	s := &Server{
		Namespace: event.Namespace, Name: event.InvolvedObject.Name, UID: string(event.InvolvedObject.UID),
		Fleet: event.Labels[names.FleetLabel], Node: event.Source.Host, Gone: true,
	}
	s.readHistory(event.Annotations)
	// This counts only if the history is damaged, and so has no ending.
	s.add(Deleted, EventTime(event), event.Reason, event.Message)
	s.Created = s.Steps[0].At
	return s
}

// EventTime is when an Event last happened, whichever of its fields says so.
func EventTime(event *corev1.Event) time.Time {
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
}

func (s *Server) readHistory(annotations map[string]string) {
	for _, t := range stored.History(annotations) {
		s.add(t.GetState(), t.GetAt().AsTime(), t.GetCause(), t.GetMessage())
	}
}

// add keeps the steps in order, although their times come from several clocks, and some are whole seconds. It leaves
// out what follows an ending and only clears the server away, so that the last step says why it ended.
func (s *Server) add(state string, at time.Time, cause, message string) {
	if state == names.Gone {
		state = Deleted
	}
	if s.Phase == Over && PhaseOf(state) == Over {
		return
	}
	if len(s.Steps) > 0 && at.Before(s.Last().At) {
		at = s.Last().At
	}
	if cause == names.CauseAllocation && message != "" {
		message = "asked for by " + message
	}
	known := causes[cause]
	s.State, s.Phase = state, PhaseOf(state)
	s.Steps = append(s.Steps, Step{
		State: state, Phase: s.Phase, At: at.UTC(), Cause: cause, Meaning: known.meaning, Message: message,
		Failure: known.failure || state == names.Unhealthy || state == names.Error,
	})
}

// Last is the step into the server's present or final state.
func (s *Server) Last() Step { return s.Steps[len(s.Steps)-1] }

// NewestFirst orders servers by their last step.
func NewestFirst(a, b *Server) int {
	if order := b.Last().At.Compare(a.Last().At); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
}

// Address is where players connect: the host, with the first port if there is one.
func Address(host string, ports []agonesv1.GameServerStatusPort) string {
	if host == "" || len(ports) == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(ports[0].Port)))
}

// PlacesOf lists counters and then lists, each by name.
func PlacesOf(counters map[string]agonesv1.CounterStatus, lists map[string]agonesv1.ListStatus) (places []Places) {
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		places = append(places, Places{name, counters[name].Count, counters[name].Capacity})
	}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		places = append(places, Places{name, int64(len(lists[name].Values)), lists[name].Capacity})
	}
	return places
}
