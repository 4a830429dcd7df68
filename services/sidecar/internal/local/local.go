// Package local keeps a server in memory, so that a game can be developed without a cluster. It runs the same state
// machine as a cluster does.
package local

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"stadion.dev/stadion/api/names"
	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/sdkserver"
)

// BuiltIn returns the server that games written for Agones expect of local mode.
func BuiltIn(now time.Time) *healthv1.Server {
	return &healthv1.Server{
		Name: "local", Namespace: "default", Uid: "1234", Generation: 1, CreatedAt: timestamppb.New(now),
		Labels:      map[string]string{"islocal": "true"},
		Annotations: map[string]string{"annotation": "true"},
		Health:      &healthv1.HealthPolicy{PeriodSeconds: 3, FailureThreshold: 5, InitialDelaySeconds: 10},
		State:       names.Ready,
		Address:     "127.0.0.1",
		Ports:       []*healthv1.Port{{Name: "default", Port: 7777}},
		Counters:    map[string]*healthv1.Counter{"rooms": {Count: 1, Capacity: 10}},
		Lists:       map[string]*healthv1.List{"players": {Capacity: 100, Values: []string{"test0", "test1", "test2"}}},
	}
}

// Backend is an sdkserver.Backend in which storing a change is instant.
type Backend struct {
	feed *sdkserver.Feed
	log  *slog.Logger

	mu sync.Mutex
	// initial is what a reset goes back to.
	initial, server *healthv1.Server
	timer           *time.Timer
}

// New returns a backend that starts from the given server.
func New(initial *healthv1.Server, feed *sdkserver.Feed, log *slog.Logger) *Backend {
	b := &Backend{feed: feed, log: log}
	b.Replace(initial)
	return b
}

// Replace starts again from another server.
func (b *Backend) Replace(initial *healthv1.Server) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.initial = initial
	b.reset()
}

// Current returns the server.
func (b *Backend) Current(context.Context) (*healthv1.Server, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.server, nil
}

// Do applies a call of the game.
func (b *Backend) Do(_ context.Context, change *healthv1.Change) (lifecycle.Result, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if change.GetReady() != nil && !lifecycle.IsLive(b.server) {
		b.log.Warn("Ready does nothing once a server has ended; to start again, POST to /local/reset", "state", b.server.GetState())
	}
	call := &healthv1.Call{Change: change, SeenAllocations: b.server.GetLedger().GetAllocations()}
	return b.apply(lifecycle.SDKCall{Call: call}), nil
}

// Handlers returns the routes by which a developer plays the part of the cluster.
func (b *Backend) Handlers() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"/local/allocate": func(w http.ResponseWriter, r *http.Request) {
			server, err := b.allocate(r)
			sdkserver.Reply(w, server, err)
		},
		"/local/reset": func(w http.ResponseWriter, _ *http.Request) {
			b.mu.Lock()
			b.reset()
			server := b.server
			b.mu.Unlock()
			sdkserver.Reply(w, view(server), nil)
		},
	}
}

func (b *Backend) allocate(r *http.Request) (*sdkpb.GameServer, error) {
	body, err := sdkserver.ReadBody(r)
	if err != nil {
		return nil, err
	}
	allocation := &healthv1.Allocation{}
	if err := protojson.Unmarshal(body, allocation); err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "invalid body: %+q", err.Error())
	}
	allocation.Id, allocation.Requester = rand.Text(), "local mode"
	if len(allocation.GetSelectors()) == 0 {
		allocation.Selectors = []*healthv1.Selector{{State: names.Ready}, {State: names.Allocated}}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	switch refusal := b.apply(lifecycle.Allocate{Allocation: allocation}).Refusal; {
	case refusal.GetReason() == healthv1.Refusal_REASON_MISMATCH:
		return nil, status.Error(codes.ResourceExhausted, refusal.GetMessage())
	case refusal != nil:
		return nil, sdkserver.RefusalError(refusal)
	}
	return view(b.server), nil
}

func (b *Backend) reset() {
	// Observing makes the state machine take the initial state as its own.
	b.store(lifecycle.Step(b.initial, lifecycle.Observe{}, time.Now()).Server)
}

func (b *Backend) apply(input lifecycle.Input) lifecycle.Result {
	result := lifecycle.Step(b.server, input, time.Now())
	for _, warning := range result.Warnings {
		b.log.Warn(warning.Message)
	}
	if result.Changed {
		b.store(result.Server)
	}
	return result
}

// store takes a server that nobody else has seen yet.
func (b *Backend) store(server *healthv1.Server) {
	if server.GetState() != b.server.GetState() {
		b.log.Info("The server is "+server.GetState(), "name", server.GetName())
	}
	server.Version = b.server.GetVersion() + 1
	b.server = server
	b.feed.Publish(view(server))

	if b.timer != nil {
		b.timer.Stop()
	}
	if deadline, ok := lifecycle.NextDeadline(server); ok {
		b.timer = time.AfterFunc(time.Until(deadline), func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.apply(lifecycle.Observe{})
		})
	}
}

// view spells the version as Agones' local mode does.
func view(server *healthv1.Server) *sdkpb.GameServer {
	seen := sdkserver.View(server)
	seen.ObjectMeta.ResourceVersion = "v" + seen.ObjectMeta.ResourceVersion
	return seen
}
