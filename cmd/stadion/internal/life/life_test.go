package life

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

const (
	played  = `{"state":"Creating","at":"2026-06-01T11:00:00Z","cause":"Created"},{"state":"Allocated","at":"2026-06-01T11:50:00Z","cause":"Allocation"}`
	crashed = played + `,{"state":"Unhealthy","at":"2026-06-01T11:58:00Z","cause":"Crash","message":"the game exited with code 7"}`
	cleared = crashed + `,{"state":"Shutdown","at":"2026-06-01T11:59:00Z","cause":"Deleted"},{"state":"Gone","at":"2026-06-01T11:59:01Z","cause":"Crash"}`
)

func withHistory(history string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		UID: "present", CreationTimestamp: metav1.NewTime(noon.Add(-time.Hour)),
		Annotations: map[string]string{names.HistoryAnnotation: "[" + history + "]"},
	}
}

func gameServer(state, history string) *agonesv1.GameServer {
	return &agonesv1.GameServer{ObjectMeta: withHistory(history), Status: agonesv1.GameServerStatus{State: state}}
}

func closing(uid types.UID, reason, history string) *corev1.Event {
	event := &corev1.Event{ObjectMeta: withHistory(history), Reason: reason, LastTimestamp: metav1.NewTime(noon.Add(-time.Minute))}
	event.Labels, event.InvolvedObject.UID = map[string]string{names.EndingLabel: reason}, uid
	return event
}

func TestTheVerdictSaysWhatHappened(t *testing.T) {
	terminating := gameServer(names.Allocated, played)
	terminating.DeletionTimestamp = new(metav1.NewTime(noon.Add(-5 * time.Second)))
	for want, server := range map[string]*Server{
		"Allocated for 10m: an allocator gave it out.":                           Of(gameServer(names.Allocated, played)),
		"Ended 2m ago while Allocated: the game exited with code 7.":             OfEvent(closing("a", names.CauseCrash, cleared)),
		"Ended 60s ago while Allocated: somebody deleted it.":                    OfEvent(closing("a", names.CauseDeleted, played)),
		"Ended 60s ago: a rollout replaced it.":                                  OfEvent(closing("a", names.CauseRollout, "damaged")),
		"Ended 5s ago while Allocated: it was deleted, and its Pod is stopping.": Of(terminating),
		"Creating for 60m: it was created.":                                      Of(gameServer("", "")),
		"Ready for 60m: no cause was recorded.":                                  Of(gameServer(names.Ready, "")),
	} {
		require.Equal(t, want, Tell(server, noon, "").Verdict)
	}
}

func TestAReusedNameMeansItsLastServer(t *testing.T) {
	warning := func(reason string, age time.Duration) *corev1.Event {
		return &corev1.Event{
			Type: corev1.EventTypeWarning, Reason: reason, Message: "text", InvolvedObject: corev1.ObjectReference{Kind: "Pod"},
			LastTimestamp: metav1.NewTime(noon.Add(-age)),
		}
	}
	events := []*corev1.Event{
		closing("second", names.CauseDeleted, played), closing("first", names.CauseCrash, crashed),
		warning("OfAnEarlierServer", 2*time.Hour), warning("BackOff", time.Minute),
	}
	latest, _ := Latest(nil, events)
	require.Equal(t, "second", latest.UID)
	latest, warnings := Latest([]*Server{Of(gameServer(names.Allocated, played))}, events)
	require.Equal(t, "present", latest.UID)
	require.Equal(t, []string{"Pod BackOff: text"}, warnings)
}

func TestAServerAndItsClosingEventCountOnce(t *testing.T) {
	all := Merge([]*Server{Of(gameServer(names.Unhealthy, crashed))}, []*Server{OfEvent(closing("present", names.CauseCrash, crashed))})
	require.Equal(t, []Tally{{Cause: "Crash", Meaning: "the game crashed", Failure: true, Count: 1, Message: "the game exited with code 7"}}, ByCause(all))
}
