// The ping service answers over HTTP and UDP, so that a game's client can measure its latency to a cluster.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const maxHeaderBytes = 16 << 10

type options struct {
	httpAddress, udpAddress string
	response                string
	rate                    float64
}

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	o, err := parseOptions(os.Args[1:], os.Getenv)
	if err == nil {
		err = run(o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "stadion-ping:", err)
		os.Exit(1)
	}
}

func parseOptions(args []string, getenv func(string) string) (options, error) {
	var o options
	flags := flag.NewFlagSet("stadion-ping", flag.ExitOnError)
	flags.StringVar(&o.httpAddress, "http-address", ":8080", "the TCP address to listen on")
	flags.StringVar(&o.udpAddress, "udp-address", ":8080", "the UDP address to listen on")
	flags.StringVar(&o.response, "http-response", "ok", "the text of each HTTP reply (variable HTTP_RESPONSE)")
	flags.Float64Var(&o.rate, "udp-rate-limit", 20, "datagrams a second to echo for each sender (variable UDP_RATE_LIMIT)")
	for name, variable := range map[string]string{"http-response": "HTTP_RESPONSE", "udp-rate-limit": "UDP_RATE_LIMIT"} {
		if value := getenv(variable); value != "" {
			if err := flags.Set(name, value); err != nil {
				return o, fmt.Errorf("variable %s=%q: %w", variable, value, err)
			}
		}
	}
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if o.rate < 0 || math.IsNaN(o.rate) || math.IsInf(o.rate, 0) {
		return o, errors.New("--udp-rate-limit must be a number, 0 or more; 0 echoes nothing")
	}
	return o, nil
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", o.httpAddress)
	if err != nil {
		return err
	}
	defer listener.Close()
	socket, err := net.ListenPacket("udp", o.udpAddress)
	if err != nil {
		return err
	}
	slog.Info("Answering pings", "http", listener.Addr().String(), "udp", socket.LocalAddr().String())
	return serve(ctx, listener, socket.(*net.UDPConn), o)
}

// serve ends if either protocol fails, so that /live speaks for both.
func serve(ctx context.Context, listener net.Listener, socket *net.UDPConn, o options) error {
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			text := o.response
			if r.URL.Path == "/live" {
				text = "ok"
			}
			// A reply from a cache would measure the way to the cache.
			w.Header().Set("Cache-Control", "no-store")
			_, _ = io.WriteString(w, text) //nolint:gosec // The text is the operator's, not the caller's.
		}),
		ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: maxHeaderBytes,
	}
	group, failed := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error { return echo(socket, newLimiter(o.rate)) })
	<-failed.Done()
	closing := errors.Join(server.Close(), socket.Close())
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return closing
}
