package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

// fleetCommand makes a command whose one argument names a Fleet.
func (a *app) fleetCommand(use, short string, run func(context.Context, *session, *agonesv1.Fleet) error) *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeNames("Fleet"),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			fleet, err := s.fleet(ctx, args[0])
			if err != nil {
				return err
			}
			return run(ctx, s, fleet)
		}),
	})
}

func (a *app) scaleCommand() *cobra.Command {
	var replicas int32
	var w waiting
	cmd := a.fleetCommand("scale FLEET --replicas N", "Set a fleet's size", func(ctx context.Context, s *session, fleet *agonesv1.Fleet) error {
		if replicas < 0 {
			return exit.Errorf(exit.Usage, "--replicas cannot be negative")
		}
		before := fleet.Spec.Replicas
		if err := fleets.Scale(ctx, s.client, fleet, replicas); err != nil {
			return err
		}
		return w.after(ctx, s, fleet, fleets.Summary.Settled, fmt.Sprintf("Scaled fleet %s from %d to %d.", fleet.Name, before, replicas))
	})
	cmd.Flags().Int32Var(&replicas, "replicas", 0, "The number of servers, those in use included")
	cobra.CheckErr(cmd.MarkFlagRequired("replicas"))
	w.bind(cmd, false)
	return cmd
}

func (a *app) rolloutCommand() *cobra.Command {
	var following, undoing waiting
	status := a.fleetCommand("status FLEET", "Follow a rollout until it is done", func(ctx context.Context, s *session, fleet *agonesv1.Fleet) error {
		news := "Following fleet " + fleet.Name + "."
		if summary := fleets.Summarize(fleet); !following.wait {
			news = fmt.Sprintf("Fleet %s is %s: %d new, %d old.", fleet.Name, summary.Status, summary.Updated, summary.Old)
		}
		return following.after(ctx, s, fleet, fleets.Summary.RolledOut, news)
	})
	following.bind(status, true)

	var number int64
	undo := a.fleetCommand("undo FLEET", "Roll an earlier revision out again", func(ctx context.Context, s *session, fleet *agonesv1.Fleet) error {
		news, err := undoRollout(ctx, s, fleet, number)
		if err != nil {
			return err
		}
		return undoing.after(ctx, s, fleet, fleets.Summary.RolledOut, news)
	})
	undo.Flags().Int64Var(&number, "to-revision", 0, "The revision to go back to (default: the one before)")
	undoing.bind(undo, false)

	rollout := &cobra.Command{
		Use: "rollout", Short: "Follow, list and undo a fleet's rollouts", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	rollout.AddCommand(status, a.fleetCommand("history FLEET", "List a fleet's recent revisions", showHistory), undo)
	return rollout
}

func showHistory(ctx context.Context, s *session, fleet *agonesv1.Fleet) error {
	history, err := fleets.History(ctx, s.client, fleet)
	if err != nil {
		return err
	}
	return s.show(history, func() {
		rows := []term.Row{term.Header("REVISION IMAGES AGE CHANGE-CAUSE")}
		for _, r := range history {
			number := term.Plain.Of(r.Number)
			if r.Current {
				number = term.Green.Of(fmt.Sprint(r.Number, " (current)"))
			}
			rows = append(rows, term.Row{number, strings.Join(r.Images, ","), term.Age(r.Created, time.Now()), orDash(r.ChangeCause)})
		}
		s.Table("", rows)
	})
}

func undoRollout(ctx context.Context, s *session, fleet *agonesv1.Fleet, number int64) (news string, err error) {
	history, err := fleets.History(ctx, s.client, fleet)
	if err != nil {
		return "", err
	}
	revision, err := fleets.Choose(history, number)
	if err != nil {
		return "", err
	}
	if revision.Current {
		return fmt.Sprintf("Fleet %s already has revision %d.", fleet.Name, revision.Number), nil
	}
	return fmt.Sprintf("Rolling fleet %s back to the template of revision %d.", fleet.Name, revision.Number), fleets.Restore(ctx, s.client, fleet, revision)
}

// waiting is the flags of a command that can stay to watch a Fleet.
type waiting struct {
	wait, throughStalls bool
	timeout             time.Duration
}

func (w *waiting) bind(cmd *cobra.Command, byDefault bool) {
	cmd.Flags().BoolVar(&w.wait, "wait", byDefault, "Show progress until the fleet is done")
	cmd.Flags().DurationVar(&w.timeout, "timeout", 0, "Give up waiting after this long (default: never)")
	cmd.Flags().BoolVar(&w.throughStalls, "through-stalls", false, "Keep waiting while the fleet is stalled, as for new nodes")
}

// after tells the news and, if asked to, shows the Fleet's progress until it is done.
func (w *waiting) after(ctx context.Context, s *session, fleet *agonesv1.Fleet, done func(fleets.Summary) bool, news string) error {
	latest := fleets.Summarize(fleet)
	if !s.json {
		s.Line(news)
	}
	if !w.wait {
		return s.show(latest, func() {})
	}
	if w.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.timeout)
		defer cancel()
	}
	var shown []any
	err := fleets.Follow(ctx, s.client, fleet, func(summary fleets.Summary) (bool, error) {
		latest = summary
		if line := progressLine(summary); !s.json && !slices.Equal(line, shown) {
			s.Progress(shown == nil, line...)
			shown = line
		}
		if summary.Status == fleets.Stalled && !w.throughStalls {
			return false, exit.Errorf(exit.Unhealthy, "fleet %s is stalled by %s", fleet.Name, summary.Message)
		}
		return done(summary), nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = exit.Errorf(exit.Timeout, "fleet %s is still %s after %s: %s", fleet.Name, latest.Status, w.timeout, latest.Message)
	}
	return errors.Join(err, s.show(latest, func() {
		if err == nil {
			printDone(s.Printer, latest)
		}
	}))
}

func progressLine(s fleets.Summary) []any {
	const width = 24
	filled := width
	if !s.Settled() {
		upToDate := max(0, s.Updated-s.Counts.Starting)
		filled = width * min(upToDate, s.Desired) / max(1, s.Desired, s.Counts.Total())
	}
	return []any{
		fleetTone(s).Of(strings.Repeat("━", filled)), term.Dim.Of(strings.Repeat("╌", width-filled)), " ", fleetTone(s).Of(s.Status),
		fmt.Sprintf("  %d new, %d old  ", s.Updated, s.Old), term.Dim.Of(describeCounts(s)),
	}
}

func describeCounts(s fleets.Summary) string {
	return fmt.Sprintf("%d Ready, %d Allocated, %d Reserved, %d starting", s.Counts.Ready, s.Counts.Allocated, s.Counts.Reserved, s.Counts.Starting)
}

func printDone(p *term.Printer, s fleets.Summary) {
	p.Line(term.Green.Of("Done."), fmt.Sprintf(" Fleet %s has %d servers, %d of them of revision %d.", s.Name, s.Counts.Total(), s.Updated, s.Revision))
	if s.Old > 0 {
		p.Line("The rest keep an older revision until their matches end.")
	}
}
