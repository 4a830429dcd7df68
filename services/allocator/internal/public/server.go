// Package public is the port that matchmakers call: gRPC and REST together, with or without TLS.
package public

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"k8s.io/apimachinery/pkg/util/wait"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/rpc"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// Options say how to serve.
type Options struct {
	Allocate func(context.Context, *allocationv1.GameServerAllocation, request.Caller) (*allocation.AllocationResponse, error)
	// TLS is asked at each handshake. If it is nil, nothing is encrypted.
	TLS func() *tls.Config
	// NoCapacity is the code of a refusal for lack of capacity.
	NoCapacity codes.Code
}

// Server serves any number of listeners.
//
// grpc-go's own transport is far cheaper than its adapter for net/http, so each connection goes whole to one server or
// the other. net/http still hands gRPC calls to the adapter, for clients that mix both on a connection.
type Server struct {
	tls          func() *tls.Config
	native       *rpc.Server
	adapted      *rpc.Server
	http         *http.Server
	health       *health.Server
	toGRPC       *handoff
	toHTTP       *handoff
	greetings    *greetings
	startServers func()
	// routing counts the connections that neither server has taken yet.
	routing atomic.Int64

	mu        sync.Mutex
	listeners []net.Listener
	closed    bool
}

// New returns a server with no listeners.
func New(options Options) *Server {
	s := &Server{tls: options.TLS, health: health.NewServer(), toGRPC: newHandoff(), toHTTP: newHandoff(), greetings: newGreetings()}
	service := &service{options: options}
	s.health.SetServingStatus(allocation.AllocationService_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	// There are two because grpc-go cannot stop a server gracefully while it has a call from the adapter.
	s.native, s.adapted = s.newGRPCServer(service), s.newGRPCServer(service)

	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true) // TLS has been taken off already.
	s.http = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor == 2 && isGRPC(r.Header.Get("Content-Type")) {
				s.adapted.ServeHTTP(w, r)
			} else {
				service.serveREST(w, r)
			}
		}),
		Protocols: &protocols, ReadHeaderTimeout: greetingTimeout, IdleTimeout: 10 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, clientKey{}, c.(*conn).client)
		},
	}
	s.startServers = sync.OnceFunc(func() {
		go s.native.Serve(s.toGRPC) //nolint:errcheck // A handoff fails only by being closed.
		go s.http.Serve(s.toHTTP)   //nolint:errcheck // Likewise.
	})
	return s
}

func (s *Server) newGRPCServer(service *service) *rpc.Server {
	server := rpc.NewServer(nil, append(telemetry.ServerOptions(),
		grpc.Creds(handshaken{}), grpc.ChainUnaryInterceptor(measure),
		// Matchmakers are further away than our own services, and pause for longer.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: 20 * time.Second}),
	)...)
	service.register(server)
	grpc_health_v1.RegisterHealthServer(server, s.health)
	reflection.Register(server)
	return server
}

func isGRPC(contentType string) bool { return strings.HasPrefix(contentType, "application/grpc") }

// Serve accepts connections until Shutdown. If mixed, it expects gRPC and REST on the same connection, as a proxy
// sends them, and gives up the faster path.
func (s *Server) Serve(listener net.Listener, mixed bool) error {
	s.mu.Lock()
	if s.listeners = append(s.listeners, listener); s.closed {
		listener.Close()
	}
	s.mu.Unlock()
	s.startServers()
	for {
		raw, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil:
			// Most likely there are no file descriptors left.
			slog.Warn("Cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
		default:
			s.greetings.begin(raw)
			go s.route(raw, mixed)
		}
	}
}

// Drain tells clients that check health to go elsewhere.
func (s *Server) Drain() { s.health.Shutdown() }

// Shutdown stops listening, and lets calls finish until the context ends.
func (s *Server) Shutdown(ctx context.Context) {
	s.Drain()
	s.mu.Lock()
	s.closed = true
	for _, listener := range s.listeners {
		listener.Close()
	}
	s.mu.Unlock()
	// A client that has been greeted may send a call at any moment, and only a server can tell it to go elsewhere. One
	// that takes longer than this has not been greeted.
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 2*silenceTimeout, true, func(context.Context) (bool, error) {
		return s.routing.Load() == 0, nil
	})

	var stopping sync.WaitGroup
	stopping.Go(func() { s.native.Shutdown(ctx) })
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
	s.adapted.Stop()
	stopping.Wait()
}
