// Package sessiontest is the far end of a session, for tests that need a race to go one exact way. It speaks the real
// protocol over TLS and runs the real state machine, with memory in place of Kubernetes.
package sessiontest

import (
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/client-go/util/cert"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// Mode says how a holder behaves.
type Mode int

const (
	// Serving stores each call and answers at once.
	Serving Mode = iota
	// Away ends the session, and refuses new ones.
	Away
	// Mute stores calls, but holds back all that it has to say until it is Serving again.
	Mute
	// Deaf drops calls.
	Deaf
)

// Holder holds one server.
type Holder struct {
	healthv1.UnimplementedSessionServiceServer

	Address string
	// CA is PEM.
	CA []byte

	mu      sync.Mutex
	mode    Mode
	server  *healthv1.Server
	game    *healthv1.Game
	session *session
	calls   []*healthv1.Call
	tokens  []string
}

type session struct {
	stream   healthv1.SessionService_ConnectServer
	ended    chan struct{}
	unsaid   []*healthv1.ConnectResponse
	caughtUp bool
}

// NewServer returns a server that waits for its game, with a counter "rooms" and a list "players" that each hold 2.
func NewServer() *healthv1.Server {
	return &healthv1.Server{
		Namespace: "default", Name: "arena", Uid: "uid", Version: 1, CreatedAt: timestamppb.Now(),
		State: names.Scheduled, Address: "192.0.2.1",
		Health:   &healthv1.HealthPolicy{InitialDelaySeconds: 5, PeriodSeconds: 5, FailureThreshold: 3},
		Counters: map[string]*healthv1.Counter{"rooms": {Capacity: 2}},
		Lists:    map[string]*healthv1.List{"players": {Capacity: 2}},
	}
}

// Start serves on loopback until the test ends.
func Start(t testing.TB, server *healthv1.Server, mode Mode) *Holder {
	certificate, key, err := cert.GenerateSelfSignedCertKey(names.HealthService, nil, nil)
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(certificate, key)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)

	h := &Holder{Address: listener.Addr().String(), CA: certificate, mode: mode, server: server, game: &healthv1.Game{}}
	grpcServer := grpc.NewServer(grpc.Creds(credentials.NewServerTLSFromCert(&pair)))
	healthv1.RegisterSessionServiceServer(grpcServer, h)
	go grpcServer.Serve(listener) //nolint:errcheck // It ends with Stop.
	t.Cleanup(grpcServer.Stop)
	return h
}

// Connect holds a session.
func (h *Holder) Connect(stream healthv1.SessionService_ConnectServer) error {
	s := &session{stream: stream, ended: make(chan struct{})}
	h.mu.Lock()
	h.tokens = append(h.tokens, metadata.ValueFromIncomingContext(stream.Context(), "authorization")...)
	if h.mode == Away {
		close(s.ended)
	} else {
		h.session = s
		h.say(&healthv1.ConnectResponse{Server: h.server, Game: h.game})
		go h.listen(s)
	}
	h.mu.Unlock()
	select {
	case <-s.ended:
	case <-stream.Context().Done():
	}
	return status.Error(codes.Unavailable, "away")
}

func (h *Holder) listen(s *session) {
	for {
		request, err := s.stream.Recv()
		if err != nil {
			return
		}
		h.mu.Lock()
		if h.session == s {
			h.judge(request.GetCalls())
			s.caughtUp = s.caughtUp || request.GetCaughtUp()
		}
		h.mu.Unlock()
	}
}

func (h *Holder) judge(calls []*healthv1.Call) {
	h.calls = append(h.calls, calls...)
	if h.mode == Deaf {
		return
	}
	for _, call := range calls {
		result := h.step(lifecycle.SDKCall{Call: call})
		verdict := &healthv1.Verdict{Sequence: call.GetSequence(), Refusal: result.Refusal}
		h.say(&healthv1.ConnectResponse{Server: h.server, Verdicts: []*healthv1.Verdict{verdict}, Settled: call.GetSequence()})
	}
}

func (h *Holder) step(input lifecycle.Input) lifecycle.Result {
	result := lifecycle.Step(h.server, input, time.Now())
	if h.server = result.Server; result.Changed {
		h.server.Version++
	}
	return result
}

func (h *Holder) say(responses ...*healthv1.ConnectResponse) {
	s := h.session
	if s == nil {
		return
	}
	if s.unsaid = append(s.unsaid, responses...); h.mode == Mute {
		return
	}
	for _, response := range s.unsaid {
		_ = s.stream.Send(response) // A client that has gone connects again.
	}
	s.unsaid = nil
}

// Set changes how the holder behaves.
func (h *Holder) Set(mode Mode) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.mode = mode; mode == Away && h.session != nil {
		close(h.session.ended)
		h.session = nil
	}
	h.say()
}

// Allocate applies an allocation to the server, whether it is Ready or Allocated.
func (h *Holder) Allocate(allocation *healthv1.Allocation, traceparent string) lifecycle.Result {
	h.mu.Lock()
	defer h.mu.Unlock()
	allocation.Selectors = []*healthv1.Selector{{State: names.Ready}, {State: names.Allocated}}
	result := h.step(lifecycle.Allocate{Allocation: allocation})
	h.say(&healthv1.ConnectResponse{Server: h.server, Traceparent: traceparent})
	return result
}

// StartGame reports a new run of the game's container.
func (h *Holder) StartGame() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.game = &healthv1.Game{StartedAt: timestamppb.New(time.Now().Truncate(time.Second))}
	h.say(&healthv1.ConnectResponse{Game: h.game})
}

// State is what a holder has seen.
type State struct {
	Server *healthv1.Server
	// Calls has each call as often as it was sent.
	Calls []*healthv1.Call
	// Tokens has the authorization of each attempt to connect.
	Tokens []string
	// CaughtUp says that there is a session, and that it has sent its backlog.
	CaughtUp bool
}

// State returns what the holder has seen so far.
func (h *Holder) State() State {
	h.mu.Lock()
	defer h.mu.Unlock()
	return State{h.server, slices.Clone(h.calls), slices.Clone(h.tokens), h.session != nil && h.session.caughtUp}
}

// Await returns the first state for which the condition holds.
func (h *Holder) Await(t testing.TB, condition func(State) bool) (state State) {
	t.Helper()
	require.Eventually(t, func() bool { state = h.State(); return condition(state) }, time.Minute, 2*time.Millisecond)
	return state
}

// AwaitSession waits until a client has connected and sent its backlog.
func (h *Holder) AwaitSession(t testing.TB) State {
	t.Helper()
	return h.Await(t, func(s State) bool { return s.CaughtUp })
}
