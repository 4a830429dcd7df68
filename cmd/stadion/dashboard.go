package main

import (
	"context"
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"stadion.dev/stadion/cmd/stadion/internal/dashboard"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/cmd/stadion/internal/life"
)

func (a *app) dashboardCommand() *cobra.Command {
	var address string
	var traces traceURL
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Serve a live, read-only page of fleets and servers on this machine",
		Long:  "Serve a live, read-only page of fleets and servers on this machine. It shows every namespace, unless --namespace names one.",
		Args:  cobra.NoArgs,
		RunE: a.connected(func(ctx context.Context, s *session, _ []string) error {
			listener, err := dashboard.Listen(address)
			if err != nil {
				return err
			}
			s.Line("Dashboard: http://", listener.Addr(), "/")
			return dashboard.Serve(ctx, listener, s.client, dashboard.Options{Cluster: s.Name, Namespace: a.cluster.Namespace(), TraceURL: string(traces)})
		}),
	}
	cmd.Flags().StringVar(&address, "address", "127.0.0.1:8090", "Loopback address to serve on; port 0 picks a free one")
	traces.bind(cmd)
	return cmd
}

// traceURL is the value of --trace-url.
type traceURL string

const traceURLEnv = "STADION_TRACE_URL"

func (t *traceURL) String() string { return string(*t) }
func (t *traceURL) Type() string   { return "url" }

func (t *traceURL) Set(pattern string) error {
	parsed, err := url.Parse(pattern)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || !strings.Contains(pattern, life.TraceIDPlaceholder) {
		return errors.New("want an http or https URL that holds " + life.TraceIDPlaceholder)
	}
	*t = traceURL(pattern)
	return nil
}

func (t *traceURL) bind(cmd *cobra.Command) {
	cmd.Flags().Var(t, "trace-url", "Where a trace is shown, such as http://localhost:16686/trace/{traceID} (default: $"+traceURLEnv+")")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if pattern := os.Getenv(traceURLEnv); *t == "" && pattern != "" {
			if err := t.Set(pattern); err != nil {
				return exit.Errorf(exit.Usage, "%s: %w", traceURLEnv, err)
			}
		}
		return nil
	}
}
