package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/cluster"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/life"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

// overviewServers is how many servers a bare "get" shows under the fleets.
const overviewServers = 20

var states = []string{
	names.PortAllocation, names.Creating, names.Starting, names.Scheduled, names.RequestReady, names.Ready, names.Reserved,
	names.Allocated, names.Shutdown, names.Unhealthy, names.Error, life.Deleted,
}

// filter is the flags and the argument of get.
type filter struct {
	all                    bool
	fleet, selector, state string
	name                   string
}

func (a *app) getCommand() *cobra.Command {
	var f filter
	view := func(cmd *cobra.Command, run func(context.Context, *session, filter) error) *cobra.Command {
		cmd.RunE = a.connected(func(ctx context.Context, s *session, args []string) error {
			if len(args) > 0 {
				f.name = args[0]
			}
			return run(ctx, s, f)
		})
		return a.withOutput(cmd)
	}
	get := view(&cobra.Command{
		Use: "get", Short: "List fleets, servers, and servers that have ended", Args: cobra.NoArgs,
		Example: "  stadion get\n  stadion get servers --fleet example --state Allocated\n  stadion get endings -A -o json",
	}, getOverview)
	fleetList := view(&cobra.Command{
		Use: "fleets [NAME]", Aliases: []string{"fleet", "flt"}, Short: "List fleets",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeNames("Fleet"),
	}, getFleets)
	servers := view(&cobra.Command{
		Use: "servers [NAME]", Aliases: []string{"server", "gameservers", "gameserver", "gs"}, Short: "List servers",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeNames("GameServer"),
	}, getServers)
	endings := view(&cobra.Command{Use: "endings", Short: "List the servers that have gone lately, and why", Args: cobra.NoArgs}, getEndings)
	get.AddCommand(fleetList, servers, endings)

	get.PersistentFlags().BoolVarP(&f.all, "all-namespaces", "A", false, "List in every namespace")
	for _, cmd := range []*cobra.Command{fleetList, servers} {
		cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "Only those with these labels")
	}
	for _, cmd := range []*cobra.Command{servers, endings} {
		cmd.Flags().StringVar(&f.fleet, "fleet", "", "Only those of this fleet")
		completeFlag(cmd, "fleet", a.completeNames("Fleet"))
	}
	servers.Flags().StringVar(&f.state, "state", "", "Only those in this state")
	completeFlag(servers, "state", cobra.FixedCompletions(states, cobra.ShellCompDirectiveNoFileComp))
	return get
}

func (f filter) options(s *session) ([]client.ListOption, error) {
	selector, err := labels.Parse(f.selector)
	if err != nil {
		return nil, exit.Errorf(exit.Usage, "--selector: %w", err)
	}
	options := []client.ListOption{s.scope(f.all), client.MatchingLabelsSelector{Selector: selector}}
	if f.fleet != "" {
		if err := checkName(f.fleet); err != nil {
			return nil, err
		}
		options = append(options, client.MatchingLabels{names.FleetLabel: f.fleet})
	}
	if f.name != "" {
		options = append(options, client.MatchingFields{"metadata.name": f.name})
	}
	return options, nil
}

func (f filter) where(s *session) string {
	if f.all {
		return "any namespace"
	}
	return "namespace " + s.Namespace
}

func (f filter) fleets(ctx context.Context, s *session) ([]fleets.Summary, error) {
	options, err := f.options(s)
	if err != nil {
		return nil, err
	}
	return cluster.List(ctx, s.client, &agonesv1.FleetList{}, fleets.Summarize, options...)
}

func (f filter) servers(ctx context.Context, s *session) ([]*life.Server, error) {
	options, err := f.options(s)
	if err != nil {
		return nil, err
	}
	if f.state != "" && !slices.ContainsFunc(states, func(state string) bool { return strings.EqualFold(state, f.state) }) {
		return nil, exit.Errorf(exit.Usage, "--state %q: want one of %s", f.state, strings.Join(states, ", "))
	}
	servers, err := life.Present(ctx, s.client, options...)
	return life.Where(servers, func(s *life.Server) bool { return f.state == "" || strings.EqualFold(s.State, f.state) }), err
}

func getOverview(ctx context.Context, s *session, f filter) error {
	summaries, err := f.fleets(ctx, s)
	if err != nil {
		return err
	}
	servers, err := f.servers(ctx, s)
	if err != nil {
		return err
	}
	return s.show(map[string]any{"fleets": summaries, "servers": servers}, func() {
		if len(summaries)+len(servers) == 0 {
			s.Line("No fleets or servers in ", f.where(s), ".")
		}
		printOverview(s.Printer, summaries, servers, f.all)
	})
}

func printOverview(p *term.Printer, summaries []fleets.Summary, servers []*life.Server, namespaces bool) {
	p.Table("", fleetTable(summaries, namespaces))
	if len(summaries) > 0 && len(servers) > 0 {
		p.Line()
	}
	p.Table("", serverTable(servers[:min(len(servers), overviewServers)], namespaces))
	if more := len(servers) - overviewServers; more > 0 {
		p.Line(term.Dim.Of(fmt.Sprintf(`and %d more: "stadion get servers" lists them all`, more)))
	}
}

func getFleets(ctx context.Context, s *session, f filter) error {
	summaries, err := f.fleets(ctx, s)
	if err != nil {
		return err
	}
	return f.show(s, "fleet", summaries, fleetTable(summaries, f.all))
}

func getServers(ctx context.Context, s *session, f filter) error {
	servers, err := f.servers(ctx, s)
	if err != nil {
		return err
	}
	return f.show(s, "server", servers, serverTable(servers, f.all))
}

func getEndings(ctx context.Context, s *session, f filter) error {
	options, err := f.options(s)
	if err != nil {
		return err
	}
	endings, err := life.Endings(ctx, s.client, options...)
	if err != nil {
		return err
	}
	return f.show(s, "ending", endings, endingTable(endings, f.all))
}

func (f filter) show(s *session, noun string, list any, table []term.Row) error {
	if len(table) == 0 && f.name != "" {
		return exit.Errorf(exit.NotFound, "there is no %s %q in %s", noun, f.name, f.where(s))
	}
	return s.show(list, func() {
		if s.Table("", table); len(table) == 0 {
			s.Line("No ", noun, "s found in ", f.where(s), ".")
		}
	})
}
