package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/cmd/stadion/internal/devserver"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/cmd/stadion/internal/term"
	"stadion.dev/stadion/internal/sdkserver"
)

type sdkOptions struct {
	address            string
	grpcPort, httpPort int
}

func (a *app) sdkCommand() *cobra.Command {
	var o sdkOptions
	cmd := &cobra.Command{
		Use:   "sdk NAME",
		Short: "Serve the SDK on this machine for a dev-address server",
		Long: `Serve the SDK on this machine, so that a game run from an editor steers a GameServer in a cluster.

The server needs the annotation agones.dev/dev-address, and you need the rights to get, list, watch and update it.
Health pings are accepted but not judged. The command ends when the server is deleted, as it is after Shutdown.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.serveSDK(cmd, args[0], o) },
	}
	cmd.Flags().StringVar(&o.address, "address", "localhost", "Address to listen on")
	cmd.Flags().IntVar(&o.grpcPort, "grpc-port", sdkserver.DefaultGRPCPort, "Port of the gRPC SDK")
	cmd.Flags().IntVar(&o.httpPort, "http-port", sdkserver.DefaultHTTPPort, "Port of the REST SDK")
	return cmd
}

func (a *app) serveSDK(cmd *cobra.Command, name string, o sdkOptions) error {
	target, err := a.target(cmd)
	if err != nil {
		return err
	}
	cluster, err := target.Client()
	if err != nil {
		return err
	}
	feed := sdkserver.NewFeed()
	backend, err := devserver.Open(cmd.Context(), cluster, client.ObjectKey{Namespace: target.Namespace, Name: name}, feed)
	if errors.Is(err, devserver.ErrHasPod) {
		return exit.Errorf(exit.Usage, "cannot serve %s: %w", name, err)
	}
	if err != nil {
		return err
	}
	listeners, err := sdkserver.Listen(o.address, o.grpcPort, o.httpPort)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "Serving the SDK for %s: gRPC on %s, REST on %s\n", name, listeners.GRPC[0].Addr(), listeners.HTTP[0].Addr())

	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	followed := make(chan error, 1)
	go func() {
		defer stop()
		followed <- backend.Follow(ctx, func(state string) { fmt.Fprintf(out, "%s is %s\n", name, term.Text(state)) })
	}()
	if err := sdkserver.Serve(ctx, listeners, sdkserver.Config{Backend: backend, Feed: feed}); err != nil {
		return err
	}
	switch err := <-followed; {
	case err == nil:
		fmt.Fprintf(out, "%s is gone\n", name)
	case cmd.Context().Err() == nil:
		return err
	}
	return nil
}
