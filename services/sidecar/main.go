// The sidecar serves the SDK to the game in its Pod. With --local it does so on a developer's machine, with no cluster.
//
// One runs beside every game, so its memory counts thousands of times over: it links no Kubernetes client, no
// OpenTelemetry SDK and no metrics.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"stadion.dev/stadion/internal/sdkserver"
	"stadion.dev/stadion/internal/version"
)

func main() {
	o, err := parseOptions(os.Args[1:], os.Getenv)
	if errors.Is(err, pflag.ErrHelp) {
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "stadion-sidecar:", err)
		os.Exit(2)
	}
	logs := newLogs(o.logLevel)
	if err := run(o, logs); err != nil {
		logs.Error(err.Error())
		os.Exit(1)
	}
}

func run(o options, logs logs) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process without waiting for the queue.
	context.AfterFunc(ctx, stop)
	switch {
	case o.version:
		fmt.Println(version.Version)
		return nil
	case o.await:
		return await(ctx, o)
	}

	select {
	case <-time.After(time.Duration(o.delaySeconds) * time.Second):
	case <-ctx.Done():
		return nil
	}
	if o.inMemory() {
		return runLocal(ctx, o, logs)
	}
	return runInPod(ctx, o, logs.Logger)
}

func serve(ctx context.Context, o options, config sdkserver.Config, log *slog.Logger) error {
	listeners, err := sdkserver.Listen(o.address, o.grpcPort, o.httpPort)
	if err != nil {
		return err
	}
	log.Info("Serving the SDK", "grpc", listeners.GRPC[0].Addr().String(), "http", listeners.HTTP[0].Addr().String(), "version", version.Version)
	return sdkserver.Serve(ctx, listeners, config)
}

// logs is a logger whose level a manifest can change.
type logs struct {
	*slog.Logger
	level *slog.LevelVar
}

func newLogs(level string) logs {
	l := logs{level: new(slog.LevelVar)}
	l.Logger = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: l.level}))
	l.setLevel(level)
	return l
}

func (l logs) setLevel(name string) {
	if name == "" {
		return
	}
	level, err := parseLevel(name)
	if err != nil {
		l.Warn(err.Error())
		return
	}
	l.level.Set(level)
}
