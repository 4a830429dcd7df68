package life

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/term"
	"stadion.dev/stadion/internal/telemetry"
)

// Story is a server with the answer to "why?".
type Story struct {
	*Server
	// Cause is why the server ended, or else why it is in its state.
	Cause   string `json:"cause"`
	Verdict string `json:"verdict"`
	Advice  string `json:"advice,omitempty"`
	TraceID string `json:"traceID"`
	// TraceURL leads to the trace, if the caller has said where traces are.
	TraceURL string `json:"traceURL,omitempty"`
	// Warnings are those that Kubernetes has recorded about the server and its Pod.
	Warnings []string `json:"warnings,omitempty"`
}

// TraceIDPlaceholder stands for the id in the pattern of a trace's URL.
const TraceIDPlaceholder = "{traceID}"

// Tell sums a server up.
func Tell(s *Server, now time.Time, traceURLPattern string) Story {
	last := s.Last()
	id := telemetry.Life(s.UID).TraceID().String()
	return Story{
		Server: s, Cause: last.Cause, Verdict: verdict(s, now), Advice: causes[last.Cause].advice,
		TraceID: id, TraceURL: strings.ReplaceAll(traceURLPattern, TraceIDPlaceholder, id),
	}
}

func verdict(s *Server, now time.Time) string {
	last := s.Last()
	age := term.Age(last.At, now)
	if s.Phase != Over {
		sentence := fmt.Sprintf("%s for %s: %s.", s.State, age, last.Reason())
		if s.State == names.Scheduled {
			sentence += " The game has not called Ready yet."
		}
		return sentence
	}
	while := ""
	if n := len(s.Steps); n > 1 && !strings.Contains(last.Message, " while it was ") {
		while = " while " + s.Steps[n-2].State
	}
	return fmt.Sprintf("Ended %s ago%s: %s.", age, while, last.Reason())
}

// Reason is the cause in words, with the step's own message where that says more.
func (s Step) Reason() string {
	message := strings.TrimSuffix(s.Message, ".")
	saysItAll := strings.Contains(message, s.Meaning) || strings.HasPrefix(message, "the game ")
	if message == "" || saysItAll {
		return cmp.Or(message, s.Meaning, "no cause was recorded")
	}
	return s.Meaning + " (" + message + ")"
}
