// Package sdkserver serves Agones' SDK over gRPC, REST and WebSocket. It translates; the rules are in lifecycle, and
// where changes are kept is up to a Backend.
package sdkserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/alpha"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/beta"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// The ports at which engine SDKs look unless their variables say otherwise.
const (
	DefaultGRPCPort = 9357
	DefaultHTTPPort = 9358
)

const (
	// MaxRequestBytes bounds one request, over any protocol.
	MaxRequestBytes = 1 << 20
	maxHeaderBytes  = 64 << 10
	// maxStreams bounds the calls in progress on one gRPC connection. Further ones wait in the client.
	maxStreams = 512
	// stopPatience is how long calls in progress may take to end. An open Health stream uses all of it.
	stopPatience = time.Second
)

// Backend keeps one server. Its errors are gRPC statuses.
type Backend interface {
	// Do applies a change or refuses it.
	Do(ctx context.Context, change *healthv1.Change) (lifecycle.Result, error)
	// Current returns the server with every accepted change, stored or not.
	Current(ctx context.Context) (*healthv1.Server, error)
}

// Config says what to serve. Backend and Feed are required.
type Config struct {
	Backend Backend
	// Feed is where the backend publishes each stored version.
	Feed *Feed
	// OnCall is told of each call that succeeds, each ping and each new watch, by its full gRPC method name.
	OnCall func(method string, request any)
	// Handlers are further POST routes, by path.
	Handlers map[string]http.HandlerFunc
}

// Listeners are the SDK's open ports.
type Listeners struct {
	GRPC, HTTP []net.Listener
}

// Listen opens the SDK's ports. Connections wait there until Serve is called.
func Listen(host string, grpcPort, httpPort int) (Listeners, error) {
	grpcListeners, err := listen(host, grpcPort)
	if err != nil {
		return Listeners{}, fmt.Errorf("opening the gRPC port: %w", err)
	}
	httpListeners, err := listen(host, httpPort)
	if err != nil {
		for _, listener := range grpcListeners {
			listener.Close()
		}
		return Listeners{}, fmt.Errorf("opening the HTTP port: %w", err)
	}
	return Listeners{GRPC: grpcListeners, HTTP: httpListeners}, nil
}

// listen takes localhost to mean both loopback addresses, because engines differ in which they try first.
func listen(host string, port int) ([]net.Listener, error) {
	hosts := []string{host}
	if host == "localhost" {
		hosts = []string{"127.0.0.1", "::1"}
	}
	var listeners []net.Listener
	for _, host := range hosts {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		if err != nil && len(listeners) == 0 {
			return nil, err
		}
		if err == nil { // Many Pods have no IPv6.
			listeners, port = append(listeners, listener), listener.Addr().(*net.TCPAddr).Port
		}
	}
	return listeners, nil
}

// Serve answers on the listeners until the context ends, and closes them.
func Serve(ctx context.Context, listeners Listeners, config Config) error {
	core := &core{Config: config}
	handler, err := newREST(core)
	if err != nil {
		return err
	}
	httpServer := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: maxHeaderBytes}
	grpcServer := newGRPC(core)

	failed := make(chan error, len(listeners.GRPC)+len(listeners.HTTP))
	for _, listener := range listeners.GRPC {
		go func() { failed <- grpcServer.Serve(listener) }()
	}
	for _, listener := range listeners.HTTP {
		go func() { failed <- httpServer.Serve(listener) }()
	}
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	config.Feed.Close()
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
	defer cancel()
	context.AfterFunc(patience, grpcServer.Stop)
	_ = httpServer.Shutdown(patience) // Whatever is left is closed below.
	grpcServer.GracefulStop()
	return errors.Join(err, httpServer.Close())
}

func newGRPC(core *core) *grpc.Server {
	server := grpc.NewServer(
		grpc.ChainUnaryInterceptor(recovery.UnaryServerInterceptor(), core.observe),
		grpc.StreamInterceptor(recovery.StreamServerInterceptor()),
		grpc.MaxRecvMsgSize(MaxRequestBytes),
		grpc.MaxConcurrentStreams(maxStreams),
		// Cutting a game off for its keepalives would also end its Health stream, which most SDKs never open again.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Nanosecond, PermitWithoutStream: true}),
		grpc.ReadBufferSize(4<<10),
		grpc.WriteBufferSize(4<<10),
		// A fixed window spares each ping a round trip that would size it.
		grpc.StaticStreamWindowSize(64<<10),
		grpc.StaticConnWindowSize(64<<10),
	)
	sdkpb.RegisterSDKServer(server, stableSDK{core: core})
	beta.RegisterSDKServer(server, betaSDK{core: core})
	alpha.RegisterSDKServer(server, alphaSDK{core: core})
	return server
}
