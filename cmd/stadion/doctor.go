package main

import (
	"context"

	"github.com/spf13/cobra"

	"stadion.dev/stadion/cmd/stadion/internal/doctor"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use:   "doctor",
		Short: "Check an install, and say what to fix",
		Long:  "Check an install, and say what to fix. It changes nothing. It looks at the fleets of every namespace, unless --namespace names one.",
		Args:  cobra.NoArgs,
		RunE: a.connected(func(ctx context.Context, s *session, _ []string) error {
			findings, err := doctor.Examine(ctx, s.Target, a.cluster.Namespace())
			if err != nil {
				return err
			}
			if err := s.show(findings, func() { printFindings(s.Printer, findings) }); err != nil {
				return err
			}
			if failed := doctor.Failed(findings); failed > 0 {
				return exit.Errorf(exit.Unhealthy, "%d of %d checks failed", failed, len(findings))
			}
			return nil
		}),
	})
}

func printFindings(p *term.Printer, findings []doctor.Finding) {
	marks := map[doctor.Result]term.Span{
		doctor.OK: term.Green.Of("✓"), doctor.Warning: term.Yellow.Of("!"), doctor.Failure: term.Red.Of("✗"), doctor.Skipped: term.Dim.Of("?"),
	}
	var rows []term.Row
	for _, f := range findings {
		rows = append(rows, term.Row{marks[f.Result], f.Check, f.Message})
		if f.Fix != "" {
			rows = append(rows, term.Row{"", "", term.Bold.Of("→ " + f.Fix)})
		}
	}
	p.Table("", rows)
}
