package stored

import (
	"encoding/json"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// transition is a stored format: fields may be added, never renamed.
type transition struct {
	State   string    `json:"state"`
	At      time.Time `json:"at"`
	Cause   string    `json:"cause"`
	Message string    `json:"message,omitempty"`
}

// History reads the transitions, oldest first, from the annotations of a server or of its closing Event. A history
// that somebody has damaged reads as none.
func History(annotations map[string]string) []*healthv1.Transition {
	var history []transition
	if json.Unmarshal([]byte(annotations[names.HistoryAnnotation]), &history) != nil {
		return nil
	}
	history = slices.DeleteFunc(history, func(t transition) bool { return timestamppb.New(t.At).CheckValid() != nil })
	return mapSlice(history, func(t transition) *healthv1.Transition {
		return &healthv1.Transition{State: t.State, At: timestamppb.New(t.At), Cause: t.Cause, Message: t.Message}
	})
}

// EncodeHistory returns the value of the history annotation.
func EncodeHistory(history []*healthv1.Transition) string {
	return encode(mapSlice(history, func(t *healthv1.Transition) transition {
		return transition{State: t.State, At: t.At.AsTime().Truncate(time.Millisecond), Cause: t.Cause, Message: t.Message}
	}))
}

// encode gives an empty text for a time outside the years 0 to 9999, the only value that has no JSON form here.
func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
