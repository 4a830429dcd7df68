package main

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/life"
	"stadion.dev/stadion/cmd/stadion/internal/term"
	"stadion.dev/stadion/internal/fuzzcap"
)

// FuzzHistoriesAndEvents reads what anybody who may write a GameServer or an Event can put there, and prints it.
func FuzzHistoriesAndEvents(f *testing.F) {
	const played = `{"state":"Creating","at":"2026-06-01T11:00:00Z","cause":"Created"},{"state":"Allocated","at":"2026-06-01T10:50:00Z","cause":"Allocation","message":"\u001b[2J"}`
	f.Add("["+played+"]", names.Allocated, "BackOff", "\x9b2J\r", true)
	f.Add("["+played+`,{"state":"Gone","at":"9999-12-31T23:59:59-23:00"},{"state":"Ready","at":"9999-12-31T23:59:59Z"}]`, names.Shutdown, names.CauseCrash, "", false)
	f.Add("[null,{}]", "", "", "", true)
	f.Add("damaged", names.Gone, "\u202e", "the game exited while it was Ready.", false)
	f.Fuzz(func(t *testing.T, history, state, reason, message string, deleted bool) {
		now := metav1.Now()
		meta := metav1.ObjectMeta{
			UID: "present", Labels: map[string]string{names.EndingLabel: reason}, Annotations: map[string]string{names.HistoryAnnotation: history},
		}
		if deleted {
			meta.DeletionTimestamp = &now
		}
		closing := &corev1.Event{ObjectMeta: meta, Reason: reason, Message: message}
		warning := &corev1.Event{Type: corev1.EventTypeWarning, InvolvedObject: corev1.ObjectReference{Kind: "Pod"}, Reason: reason, Message: message, LastTimestamp: now}
		fuzzcap.Run(t, func() {
			var out strings.Builder
			p := term.NewPrinter(&out)
			present := []*life.Server{life.Of(&agonesv1.GameServer{ObjectMeta: meta, Status: agonesv1.GameServerStatus{State: state}})}
			for _, present := range [][]*life.Server{present, nil} {
				server, warnings := life.Latest(present, []*corev1.Event{closing, warning})
				story := life.Tell(server, time.Now(), "")
				story.Warnings = warnings
				require.NotEmpty(t, story.Verdict)
				printStory(p, story)
				require.NoError(t, term.JSON(&out, story), "one such server would spoil a whole list")
			}
			all := life.Merge(present, []*life.Server{life.OfEvent(closing)})
			p.Table("", append(serverTable(all, true), endingTable(all, true)...))
			printExplanation(p, fleets.Explain(fleets.Summary{}, all))
			require.False(t, strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }), "%q", out.String())
		})
	})
}
