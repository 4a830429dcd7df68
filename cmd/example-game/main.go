// The example game is a UDP server that shows how a game uses the SDK. It answers any text with "ACK: <text>", and
// takes some texts as commands, so that each turn in a server's life can be tried by hand.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/sdk"
)

const callTimeout = 15 * time.Second

type options struct {
	port         string
	ready        bool
	readyDelay   time.Duration
	pingInterval time.Duration
	crashes      int
	crashFile    string
	linger       time.Duration
	match        time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.port, "port", gamePort(os.Environ()), "the UDP port to listen on")
	flag.BoolVar(&o.ready, "ready", true, "call Ready at the start; otherwise wait for the command READY")
	flag.DurationVar(&o.readyDelay, "ready-delay", 0, "how long loading takes before Ready")
	flag.DurationVar(&o.pingInterval, "ping-interval", time.Second, "the time between health pings; 0 sends none")
	flag.IntVar(&o.crashes, "crash-before-ready", 0, "exit with 1 on this many starts; without --crash-file, on every start")
	flag.StringVar(&o.crashFile, "crash-file", "", "a file that outlives the process, in which to count those starts")
	flag.DurationVar(&o.linger, "linger", 0, "how long to play on after SIGTERM")
	flag.DurationVar(&o.match, "match", 0, "call Shutdown and leave this long after being Allocated; 0 waits for the command EXIT")
	flag.Parse()
	if err := run(o); err != nil {
		slog.Error(err.Error())
		os.Exit(1)
	}
}

// game is the state that commands act on.
type game struct {
	sdk *sdk.Client
	// end stops the game, which exits with 1 unless the cause is nil.
	end    context.CancelCauseFunc
	silent atomic.Bool
}

func run(o options) error {
	if err := crashIfAsked(o); err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(context.Background())
	defer end(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)

	socket, err := net.ListenPacket("udp", net.JoinHostPort(os.Getenv("STADION_LISTEN_HOST"), o.port))
	if err != nil {
		return err
	}
	defer socket.Close()
	slog.Info("Listening", "udp", socket.LocalAddr())
	client, err := sdk.New()
	if err != nil {
		return err
	}
	defer client.Close()

	g := &game{sdk: client, end: end}
	go g.answer(ctx, socket)
	go g.watch(ctx, o.match)
	if o.pingInterval > 0 {
		go g.ping(ctx, o.pingInterval)
	}
	if o.ready {
		time.AfterFunc(o.readyDelay, func() { g.becomeReady(ctx) })
	}

	select {
	case <-signals:
		time.AfterFunc(o.linger, func() { end(nil) })
		<-ctx.Done()
	case <-ctx.Done():
	}
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

func (g *game) becomeReady(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := g.sdk.Ready(ctx); err != nil {
		g.end(fmt.Errorf("calling Ready (outside a Pod, start stadion-sidecar --local first): %w", err))
	}
}

func (g *game) ping(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ; ctx.Err() == nil; <-ticker.C {
		if g.silent.Load() {
			continue
		}
		if err := g.sdk.Health(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("A health ping failed", "error", err)
		}
	}
}

// watch is how a game learns that it has been given a match.
func (g *game) watch(ctx context.Context, match time.Duration) {
	state := ""
	err := g.sdk.Watch(ctx, func(server *sdk.GameServer) {
		if server.GetStatus().GetState() == state {
			return
		}
		state = server.GetStatus().GetState()
		slog.Info("The server is " + state)
		if state == names.Allocated && match > 0 {
			time.AfterFunc(match, func() { g.end(g.sdk.Shutdown(ctx)) })
		}
	})
	if ctx.Err() == nil {
		slog.Warn("The watch ended", "error", err)
	}
}

func (g *game) answer(ctx context.Context, socket net.PacketConn) {
	buffer := make([]byte, 2048)
	for {
		n, player, err := socket.ReadFrom(buffer)
		if err != nil {
			g.end(err)
			return
		}
		reply, afterwards := g.obey(ctx, strings.TrimSpace(string(buffer[:n])))
		if _, err := socket.WriteTo([]byte(reply+"\n"), player); err != nil {
			slog.Warn("A reply was not sent", "error", err)
		}
		if afterwards != nil {
			afterwards()
		}
	}
}

// gamePort picks the port named default, or the only one, from those that Stadion gives a container.
func gamePort(environment []string) string {
	ports := map[string]string{}
	only := ""
	for _, entry := range environment {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, names.PortEnvPrefix) {
			ports[name], only = value, value
		}
	}
	if len(ports) > 1 {
		only = ""
	}
	return cmp.Or(ports[names.PortEnvPrefix+"DEFAULT"], only, "7654")
}

func crashIfAsked(o options) error {
	if o.crashes <= 0 {
		return nil
	}
	if o.crashFile != "" {
		marks, _ := os.ReadFile(o.crashFile) // There is none before the first crash.
		if len(marks) >= o.crashes {
			return nil
		}
		if err := os.WriteFile(o.crashFile, append(marks, '.'), 0o644); err != nil { //nolint:gosec // The path is the operator's own flag.
			return err
		}
	}
	return errors.New("crashing before Ready, as asked")
}
