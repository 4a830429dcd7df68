package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/allocate"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/cmd/stadion/internal/life"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

// allocationTimeout is how long an allocator may take beyond the wait that was asked for.
const allocationTimeout = 35 * time.Second

func (a *app) allocateCommand() *cobra.Command {
	var options allocate.Options
	var direct allocate.Allocator
	cmd := &cobra.Command{
		Use:   "allocate (--fleet NAME | --selector LABELS | -f FILE)",
		Short: "Take a server for a match, and print its address",
		Example: `  stadion allocate --fleet example
  stadion allocate --fleet example --label map=dust --key match-42 --wait 30s
  stadion allocate --fleet example --state Allocated,Ready --list players=ada
  stadion allocate -f allocation.yaml --allocator allocator.example.com:443 \
      --allocator-ca ca.crt --allocator-cert tls.crt --allocator-key tls.key`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			request, err := options.Request(cmd.InOrStdin())
			if err != nil {
				return exit.Errorf(exit.Usage, "%w", err)
			}
			if flag := a.cluster.Namespace(); flag != "" && request.Namespace != "" && flag != request.Namespace {
				return exit.Errorf(exit.Usage, "--namespace says %q, but the file says %q", flag, request.Namespace)
			}
			door, namespace, err := a.door(cmd, direct)
			if err != nil {
				return err
			}
			request.Namespace = cmp.Or(request.Namespace, namespace)
			request.Default()
			if problems := request.Validate(); len(problems) > 0 {
				return exit.Errorf(exit.Usage, "%w", problems.ToAggregate())
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), allocationTimeout+time.Duration(request.Spec.WaitSeconds)*time.Second)
			defer cancel()
			status, err := door.Allocate(ctx, request)
			if err != nil {
				return err
			}
			out := a.output(cmd)
			return out.show(status, func() { printAllocation(out.Printer, status) })
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Fleet, "fleet", "", "Take a server of this fleet")
	flags.StringVarP(&options.Selector, "selector", "l", "", "Take a server with these labels, such as mode=duel,region!=eu")
	flags.StringSliceVar(&options.States, "state", []string{names.Ready}, "States to try, in order; Allocated joins a running match")
	flags.StringArrayVar(&options.Labels, "label", nil, "Put the label `NAME=VALUE` on the server (repeatable)")
	flags.StringArrayVar(&options.Annotations, "annotation", nil, "Put the annotation `NAME=VALUE` on the server (repeatable)")
	flags.StringArrayVar(&options.Counters, "counter", nil, "Add to a counter, as `NAME=N`; only a server with room is taken (repeatable)")
	flags.StringArrayVar(&options.Lists, "list", nil, "Add to a list, as `NAME=VALUE`; only a server with room is taken (repeatable)")
	flags.StringVarP(&options.File, "filename", "f", "", "Read a GameServerAllocation from this file, or - for standard input")
	flags.StringVar(&options.Key, "key", "", "Make a retry safe: the same request under the same key gets the same server")
	flags.DurationVar(&options.Wait, "wait", 0, "How long to wait if no server is free")
	flags.StringVar(&direct.Address, "allocator", "", "Call the allocator at `HOST:PORT` instead of going through Kubernetes")
	flags.StringVar(&direct.CA, "allocator-ca", "", "PEM `file` of the CA that signed the allocator's certificate")
	flags.StringVar(&direct.Cert, "allocator-cert", "", "PEM `file` of the client certificate")
	flags.StringVar(&direct.Key, "allocator-key", "", "PEM `file` of the client certificate's key")
	flags.StringVar(&direct.ServerName, "allocator-name", "", "Name to expect in the allocator's certificate, if not its host")
	flags.BoolVar(&direct.Plaintext, "allocator-plaintext", false, "Call the allocator without TLS")
	cmd.MarkFlagsOneRequired("fleet", "selector", "filename")
	for _, flag := range []string{"fleet", "selector", "state", "label", "annotation", "counter", "list"} {
		cmd.MarkFlagsMutuallyExclusive("filename", flag)
	}
	cmd.MarkFlagsRequiredTogether("allocator-cert", "allocator-key")
	cmd.MarkFlagsMutuallyExclusive("allocator-plaintext", "allocator-ca")
	cmd.MarkFlagsMutuallyExclusive("allocator-plaintext", "allocator-cert")
	completeFlag(cmd, "fleet", a.completeNames("Fleet"))
	return a.withOutput(cmd)
}

// door chooses the way to an allocator, and the namespace for a request that names none.
func (a *app) door(cmd *cobra.Command, direct allocate.Allocator) (allocate.Door, string, error) {
	if direct.Address != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "Allocator:", term.Text(direct.Address))
		return direct, cmp.Or(a.cluster.Namespace(), "default"), nil
	}
	if direct != (allocate.Allocator{}) {
		return nil, "", exit.Errorf(exit.Usage, "the --allocator-* flags need --allocator HOST:PORT")
	}
	target, err := a.target(cmd)
	if err != nil {
		return nil, "", err
	}
	if target.Dev != nil {
		if dev, ok := allocate.OfDev(target.Dev); ok {
			return dev, target.Namespace, nil
		}
	}
	return allocate.Kubernetes{Target: target}, target.Namespace, nil
}

func printAllocation(p *term.Printer, status *allocationv1.GameServerAllocationStatus) {
	p.Line("Allocated ", term.Bold.Of(status.GameServerName), " at ", term.Green.Of(life.Address(status.Address, status.Ports)))
	var rows []term.Row
	if len(status.Ports) > 1 {
		for _, port := range status.Ports {
			rows = append(rows, term.Row{term.Dim.Of("port " + port.Name), port.Port})
		}
	}
	rows = append(rows, placeRows(life.PlacesOf(status.Counters, status.Lists))...)
	if status.Source != "local" {
		rows = append(rows, term.Row{term.Dim.Of("from"), status.Source})
	}
	p.Table("  ", rows)
}
