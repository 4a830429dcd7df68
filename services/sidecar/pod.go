package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"stadion.dev/stadion/api/names"
	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/sdkserver"
	"stadion.dev/stadion/internal/session"
	"stadion.dev/stadion/services/sidecar/internal/pings"
	"stadion.dev/stadion/services/sidecar/internal/span"
)

const (
	// flushPatience is how long the sidecar outlives its SIGTERM for the sake of calls that are not stored yet.
	flushPatience = 8 * time.Second
	spanPatience  = time.Second
)

// pod joins the game's side of the sidecar to health's.
type pod struct {
	log    *slog.Logger
	feed   *sdkserver.Feed
	client *session.Client
	judge  *pings.Judge
	spans  *span.Exporter
	// state is the last one logged.
	state string
}

// runInPod serves the SDK from a session with health. The ports listen whether or not health is there.
func runInPod(ctx context.Context, o options, log *slog.Logger) error {
	config, err := sessionConfig(os.Getenv)
	if err != nil {
		return err
	}
	keepSmall()
	p := &pod{log: log, feed: sdkserver.NewFeed()}
	if p.spans, err = span.NewExporter(os.Getenv, log); err != nil {
		log.Warn("Tracing is off", "error", err)
	}
	config.Log, config.OnUpdate = log, p.update
	p.client = session.New(config)
	p.judge = pings.NewJudge(p.condemn)

	// The session outlives the signal, to deliver what is queued.
	lasting, endSession := context.WithCancel(context.WithoutCancel(ctx))
	defer endSession()
	go p.client.Run(lasting)
	err = serve(ctx, o, sdkserver.Config{Backend: p.client, Feed: p.feed, OnCall: p.called}, log)
	p.flush(lasting)
	return err
}

func sessionConfig(getenv func(string) string) (session.Config, error) {
	addresses := strings.FieldsFunc(getenv(names.HealthAddressesEnv), func(r rune) bool { return r == ',' || r == ' ' })
	if len(addresses) == 0 || getenv(names.TokenFileEnv) == "" {
		return session.Config{}, fmt.Errorf("%s and %s must be set, as they are in a game's Pod; elsewhere, use --local",
			names.HealthAddressesEnv, names.TokenFileEnv)
	}
	trust, err := session.TrustCA([]byte(getenv(names.HealthCAEnv)))
	if err != nil {
		return session.Config{}, fmt.Errorf("%s: %w", names.HealthCAEnv, err)
	}
	return session.Config{Addresses: addresses, TLS: trust, Token: session.TokenFile(getenv(names.TokenFileEnv))}, nil
}

func (p *pod) update(update session.Update) {
	if update.Game != nil {
		p.judge.SetGame(update.Game)
	}
	server := update.Server
	if server == nil {
		return
	}
	received := time.Now()
	watchers := p.feed.Publish(sdkserver.View(server))
	p.judge.SetPolicy(server.GetHealth())
	if update.Traceparent != "" {
		p.spans.Record(span.Span{Name: "sidecar.Deliver", Parent: update.Traceparent, Start: received, End: time.Now(), Attributes: map[string]string{
			"k8s.namespace.name":      server.GetNamespace(),
			"stadion.gameserver.name": server.GetName(),
			"stadion.sdk.watchers":    strconv.Itoa(watchers),
		}})
	}
	if p.state != server.GetState() {
		p.state = server.GetState()
		p.log.Info("The server is "+p.state, "name", server.GetName())
	}
}

func (p *pod) called(method string, _ any) {
	if method == sdkpb.SDK_Health_FullMethodName {
		p.judge.Ping()
	}
	p.log.Debug("The game made a call", "call", path.Base(method))
}

func (p *pod) condemn(verdict *healthv1.Change_MissedPings) {
	p.log.Warn("The game has stopped sending health pings", "silence", verdict.GetSilence().AsDuration().Round(time.Second).String())
	if _, err := p.client.Do(context.Background(), &healthv1.Change{Kind: &healthv1.Change_MissedPings_{MissedPings: verdict}}); err != nil {
		p.log.Error("The verdict on missed pings was lost", "error", err)
	}
}

func (p *pod) flush(ctx context.Context) {
	calls, cancel := context.WithTimeout(ctx, flushPatience)
	defer cancel()
	if err := p.client.Flush(calls); err != nil {
		p.log.Warn("Stopping before stadion-health had every call", "error", err)
	}
	spans, cancel := context.WithTimeout(ctx, spanPatience)
	defer cancel()
	p.spans.Flush(spans)
}
