// Command stadion-dev runs all of Stadion on one machine, on a real Kubernetes control plane.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"stadion.dev/stadion/internal/version"
)

func main() {
	log.SetFlags(0)
	// Output may be a pipe whose reader has gone; that must not skip the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	err := command().ExecuteContext(ctx)
	interrupted := ctx.Err() != nil
	stop()
	if err == nil || interrupted {
		return
	}
	log.Printf("stadion-dev: %v", err)
	if errors.As(err, new(usageError)) {
		os.Exit(2)
	}
	os.Exit(1)
}

// usageError is a mistake on the command line.
type usageError struct{ error }

func command() *cobra.Command {
	var given flags
	cmd := &cobra.Command{
		Use:   "stadion-dev",
		Short: "Run Stadion on this machine, on a real etcd and kube-apiserver",
		Example: `  stadion-dev --apply deploy/examples/fleet.yaml
  stadion-dev --image my-game=./build/server --apply my-fleet.yaml
  stadion-dev --dir /tmp/load --nodes simulated --allocators 3 --redis 127.0.0.1:6379`,
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := given.options(args)
			if err != nil {
				return usageError{err}
			}
			return run(cmd.Context(), options)
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	given.register(cmd.Flags())
	return cmd
}
