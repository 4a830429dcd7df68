package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/cmd/stadion/internal/doctor"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/life"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

func TestEveryViewShowsUsersTextAsText(t *testing.T) {
	// It would retitle the window, clear the screen, forge a line and turn the rest round.
	const text, shown = "\x1b]0;x\a\u009b2J\r\n\u202e", `\x1b]0;x\a\u009b2J\r\n\u202e`
	step := life.Step{State: text, Cause: text, Meaning: text, Message: text}
	server := &life.Server{
		Namespace: text, Name: text, Fleet: text, Node: text, Address: text, State: text,
		Steps: []life.Step{step, step}, Places: []life.Places{{Name: text}},
	}
	story := life.Tell(server, time.Now(), text)
	story.Warnings = []string{text}
	summary := fleets.Summary{Namespace: text, Name: text, Autoscaler: text, Decision: text, Status: text, Message: text, Warnings: []string{text}}
	explanation := fleets.Explanation{Summary: summary, Verdict: text, Endings: life.ByCause([]*life.Server{server})}
	allocated := &allocationv1.GameServerAllocationStatus{
		GameServerName: text, Address: text, Source: text, Ports: []agonesv1.GameServerStatusPort{{Name: text}, {Name: text}},
		Counters: map[string]agonesv1.CounterStatus{text: {}},
	}

	for name, view := range map[string]func(*term.Printer){
		"get fleets":  func(p *term.Printer) { p.Table("", fleetTable([]fleets.Summary{summary}, true)) },
		"get servers": func(p *term.Printer) { p.Table("", serverTable([]*life.Server{server}, true)) },
		"get endings": func(p *term.Printer) { p.Table("", endingTable([]*life.Server{server}, true)) },
		"why server":  func(p *term.Printer) { printStory(p, story) },
		"why fleet":   func(p *term.Printer) { printExplanation(p, explanation) },
		"allocate":    func(p *term.Printer) { printAllocation(p, allocated) },
		"rollout":     func(p *term.Printer) { p.Progress(true, progressLine(summary)...); printDone(p, summary) },
		"doctor":      func(p *term.Printer) { printFindings(p, []doctor.Finding{{Check: text, Message: text, Fix: text}}) },
	} {
		var out strings.Builder
		view(term.NewPrinter(&out))
		assert.Contains(t, out.String(), shown, name)
		assert.NotRegexp(t, "[\x1b\a\u009b\r\u202e]", out.String(), name)
	}
}

func TestABareGetShowsTwentyServers(t *testing.T) {
	for count, more := range map[int]bool{20: false, 21: true} {
		servers := make([]*life.Server, count)
		for i := range servers {
			servers[i] = life.Of(&agonesv1.GameServer{})
		}
		var out strings.Builder
		printOverview(term.NewPrinter(&out), nil, servers, false)
		assert.Equal(t, 20, strings.Count(out.String(), "Creating"))
		assert.Equal(t, more, strings.Contains(out.String(), "and 1 more"))
	}
}
