// Package rpc sets up both ends of Stadion's internal gRPC. It links no Kubernetes client, OpenTelemetry SDK or
// Prometheus, so that the sidecar can use it.
package rpc

import (
	"context"
	"sync/atomic"
	"time"

	middleware "github.com/grpc-ecosystem/go-grpc-middleware/v2"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
)

const (
	// MaxRequestBytes is the largest message that a server accepts.
	MaxRequestBytes = 4 << 20
	// MaxResponseBytes is the largest message that a client accepts.
	MaxResponseBytes = 16 << 20

	maxCallsPerConnection = 4096
	maxHeaderBytes        = 32 << 10
	handshakeTimeout      = 20 * time.Second

	// pingAfter is the shortest interval that grpc-go allows a client.
	pingAfter   = 10 * time.Second
	pingTimeout = 5 * time.Second

	// Fixed windows turn off bandwidth probing, which costs a ping for nearly every message of a quiet stream.
	streamWindow     = 1 << 20
	connectionWindow = 4 << 20

	// streamGrace is how long a cancelled stream may take to send its last messages.
	streamGrace = 300 * time.Millisecond
)

// Server is a gRPC server whose long streams do not hold up its shutdown.
type Server struct {
	*grpc.Server

	unaryCalls atomic.Int64
	streams    context.Context
	endStreams context.CancelFunc
}

// NewServer returns a server with the shared limits and interceptors. Every call must pass authorize, unless that is
// nil. Later options override the shared ones, and interceptors among them run last.
func NewServer(authorize auth.AuthFunc, options ...grpc.ServerOption) *Server {
	s := &Server{}
	s.streams, s.endStreams = context.WithCancel(context.Background())
	shared := []grpc.ServerOption{
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2, PermitWithoutStream: true}),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxRecvMsgSize(MaxRequestBytes),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.MaxConcurrentStreams(maxCallsPerConnection),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		// TLS already buffers what it reads, and grpc-go pools write buffers, so an idle connection holds neither.
		grpc.ReadBufferSize(0),
		grpc.ChainUnaryInterceptor(s.countUnary),
		grpc.ChainStreamInterceptor(s.boundStream),
	}
	s.Server = grpc.NewServer(append(append(shared, chain(authorize)...), options...)...)
	return s
}

// Shutdown refuses new calls, lets unary ones finish until ctx ends, and then ends the streams. Streams go last since
// they carry the news of what those calls did.
func (s *Server) Shutdown(ctx context.Context) {
	stopped := make(chan struct{})
	go func() {
		s.GracefulStop()
		close(stopped)
	}()
	s.awaitUnary(ctx)
	s.endStreams()
	select {
	case <-stopped:
		return
	case <-time.After(streamGrace):
	}
	// A call may have been on its way while its client was being told to go.
	s.awaitUnary(ctx)
	// Only closing its connection frees a handler that is blocked in Recv. Stop can then wait behind GracefulStop for a
	// handler that ignores its context.
	go s.Stop()
	select {
	case <-stopped:
	case <-ctx.Done():
	}
}

// awaitUnary polls, so that a call pays for no more than a counter. It always waits one tick, in which the last reply
// is sent.
func (s *Server) awaitUnary(ctx context.Context) {
	for idle := false; !idle; {
		idle = s.unaryCalls.Load() == 0
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *Server) countUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	s.unaryCalls.Add(1)
	defer s.unaryCalls.Add(-1)
	return handle(ctx, request)
}

func (s *Server) boundStream(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(s.streams, cancel)()
	err := handle(server, &middleware.WrappedServerStream{ServerStream: stream, WrappedContext: ctx})
	if s.streams.Err() != nil {
		return errStopping
	}
	return err
}
