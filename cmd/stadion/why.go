package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/cluster"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/life"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

// maxWarnings is how many of the latest warning Events are shown with a server.
const maxWarnings = 5

func (a *app) whyCommand() *cobra.Command {
	var traces traceURL
	cmd := &cobra.Command{
		Use:   "why (NAME | server/NAME | fleet/NAME)",
		Short: "Tell what happened to a server, also after it is gone, or why a fleet is not at its size",
		Args:  cobra.ExactArgs(1), ValidArgsFunction: a.completeNames("Fleet", "GameServer"),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			kind, name, qualified := strings.Cut(args[0], "/")
			if !qualified {
				kind, name = "", kind
			}
			if !slices.Contains([]string{"", "fleet", "server", "gameserver", "gs"}, kind) {
				return exit.Errorf(exit.Usage, "%q: want NAME, server/NAME or fleet/NAME", args[0])
			}
			if kind == "" || kind == "fleet" {
				if err := whyFleet(ctx, s, name); kind == "fleet" || exit.CodeOf(err) != exit.NotFound {
					return err
				}
			}
			return whyServer(ctx, s, name, string(traces))
		}),
	}
	traces.bind(cmd)
	return a.withOutput(cmd)
}

func whyServer(ctx context.Context, s *session, name, traceURL string) error {
	if err := checkName(name); err != nil {
		return err
	}
	present, err := life.Present(ctx, s.client, s.scope(false), client.MatchingFields{"metadata.name": name})
	if err != nil {
		return err
	}
	// A server's Pod has the same name, so its Events come too.
	events, err := cluster.List(ctx, s.client, &corev1.EventList{}, cluster.Whole[*corev1.Event], s.scope(false), client.MatchingFields{"involvedObject.name": name})
	if err != nil && len(present) == 0 {
		return err
	}
	server, warnings := life.Latest(present, events)
	if server == nil {
		return exit.Errorf(exit.NotFound, "there is no server or fleet %q in namespace %s, and no record of one: "+
			"an ending is kept as long as the cluster keeps Events, an hour by default", name, s.Namespace)
	}
	story := life.Tell(server, time.Now(), traceURL)
	story.Warnings = warnings[max(0, len(warnings)-maxWarnings):]
	return s.show(story, func() { printStory(s.Printer, story) })
}

func printStory(p *term.Printer, story life.Story) {
	gone := ""
	if story.Gone {
		gone = ", gone"
	}
	p.Line(term.Bold.Of(story.Name), "  ", stepTone(story.Last()).Of(story.State+" ("+story.Cause+")"), gone)
	p.Line(story.Verdict)
	if story.Advice != "" {
		p.Line(term.Dim.Of(story.Advice))
	}

	p.Line()
	rows := []term.Row{term.Header("TIME STATE FOR CAUSE")}
	if story.Steps[0].Cause != names.CauseCreated && len(story.Steps) > 1 {
		rows = append(rows, term.Row{term.Dim.Of("…"), "", "", "", term.Dim.Of("earlier steps are only in the trace")})
	}
	for i, step := range story.Steps {
		lasted := ""
		if i+1 < len(story.Steps) {
			lasted = term.Duration(story.Steps[i+1].At.Sub(step.At))
		} else if step.Phase != life.Over {
			lasted = term.Duration(time.Since(step.At))
		}
		rows = append(rows, term.Row{clock(step.At), stepTone(step).Of(step.State), lasted, step.Cause, term.Dim.Of(cmp.Or(step.Message, step.Meaning))})
	}
	p.Table("  ", rows)
	printWarnings(p, story.Warnings)

	p.Line()
	var facts []term.Row
	for _, fact := range [][2]string{{"fleet", story.Fleet}, {"node", story.Node}, {"address", story.Address}, {"trace", cmp.Or(story.TraceURL, story.TraceID)}} {
		if fact[1] != "" {
			facts = append(facts, term.Row{term.Dim.Of(fact[0]), fact[1]})
		}
	}
	p.Table("  ", append(facts, placeRows(story.Places)...))
}

func clock(t time.Time) string { return t.Local().Format("Jan _2 15:04:05.000") }

func printWarnings(p *term.Printer, warnings []string) {
	if len(warnings) > 0 {
		p.Line()
	}
	for _, warning := range warnings {
		p.Line("  ", term.Yellow.Of("!"), " ", warning)
	}
}

func whyFleet(ctx context.Context, s *session, name string) error {
	fleet, err := s.fleet(ctx, name)
	if err != nil {
		return err
	}
	members := []client.ListOption{s.scope(false), client.MatchingLabels{names.FleetLabel: fleet.Name}}
	present, err := life.Present(ctx, s.client, members...)
	if err != nil {
		return err
	}
	// The Fleet's own status is worth telling even to someone who may not read these.
	summary := fleets.Summarize(fleet)
	endings, endingsErr := life.Endings(ctx, s.client, members...)
	autoscalers, autoscalersErr := cluster.List(ctx, s.client, &autoscalingv1.FleetAutoscalerList{}, cluster.Whole[*autoscalingv1.FleetAutoscaler], s.scope(false))
	for _, err := range []error{endingsErr, autoscalersErr} {
		if err != nil {
			summary.Warnings = append(summary.Warnings, "this answer is incomplete: "+err.Error())
		}
	}
	summary.Consider(fleets.ByFleet(autoscalers))
	explanation := fleets.Explain(summary, life.Merge(present, endings))
	return s.show(explanation, func() { printExplanation(s.Printer, explanation) })
}

func printExplanation(p *term.Printer, e fleets.Explanation) {
	p.Line(term.Bold.Of(e.Name), "  ", fleetTone(e.Summary).Of(e.Status))
	p.Line(e.Verdict)
	printWarnings(p, e.Warnings)

	source := "spec.replicas"
	if e.Autoscaler != "" {
		source = strings.TrimSuffix("autoscaler "+e.Autoscaler+": "+e.Decision, ": ")
	}
	p.Line()
	p.Table("  ", []term.Row{
		{term.Dim.Of("size"), fmt.Sprintf("%d, set by %s", e.Desired, source)},
		{term.Dim.Of("servers"), describeCounts(e.Summary)},
		{term.Dim.Of("revision"), fmt.Sprintf("%d, on %d of %d servers", e.Revision, e.Updated, e.Updated+e.Old)},
	})
	printTallies(p, "STARTING", e.Starting)
	printTallies(p, "ENDED", e.Endings)
}

func printTallies(p *term.Printer, title string, tallies []life.Tally) {
	if len(tallies) == 0 {
		return
	}
	rows := []term.Row{term.Header(title + " CAUSE LATEST")}
	for _, t := range tallies {
		rows = append(rows, term.Row{t.Count, stepTone(life.Step{Failure: t.Failure}).Of(t.Cause), t.Latest, term.Dim.Of(cmp.Or(t.Message, t.Meaning))})
	}
	p.Line()
	p.Table("  ", rows)
}
