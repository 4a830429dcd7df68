// Package sdk is a game's client of its sidecar. It also works with Agones' sidecar.
package sdk

import (
	"cmp"
	"context"
	"net"
	"os"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"stadion.dev/stadion/api/names"
	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/alpha"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/beta"
)

// GameServer is what a game sees of its server.
type GameServer = sdkpb.GameServer

// Client talks to one sidecar, and may be used from several goroutines. Its errors are gRPC statuses.
//
// A call waits for the sidecar to listen, for as long as its context allows, so a sidecar that restarts is only a delay.
type Client struct {
	conn   *grpc.ClientConn
	stable sdkpb.SDKClient
	beta   beta.SDKClient
	alpha  alpha.SDKClient

	pingMu    sync.Mutex
	pings     sdkpb.SDK_HealthClient
	stopPings context.CancelFunc
}

// New returns a client of the sidecar that the environment names, by default on localhost:9357.
func New() (*Client, error) {
	host := cmp.Or(os.Getenv("AGONES_SDK_GRPC_HOST"), "127.0.0.1")
	return Dial(net.JoinHostPort(host, cmp.Or(os.Getenv(names.SDKGRPCPortEnv), "9357")))
}

// Dial returns a client of the sidecar at host:port. It connects when first used.
func Dial(address string) (*Client, error) {
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		// gRPC's own back-off reaches two minutes, in which the game would miss its pings.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: 20 * time.Second,
		}),
	)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn, stable: sdkpb.NewSDKClient(conn), beta: beta.NewSDKClient(conn), alpha: alpha.NewSDKClient(conn)}, nil
}

// Close ends every call and watch.
func (c *Client) Close() error { return c.conn.Close() }

// Ready offers the server to allocators.
func (c *Client) Ready(ctx context.Context) error {
	return onlyError(c.stable.Ready(ctx, &sdkpb.Empty{}))
}

// Allocate takes the server for a match that the game arranged itself.
func (c *Client) Allocate(ctx context.Context) error {
	return onlyError(c.stable.Allocate(ctx, &sdkpb.Empty{}))
}

// Reserve withholds the server from allocators and from scale-down, and then makes it Ready. The duration is rounded up
// to seconds; 0 is for ever.
func (c *Client) Reserve(ctx context.Context, duration time.Duration) error {
	seconds := int64(duration / time.Second)
	if duration%time.Second > 0 {
		seconds++
	}
	return onlyError(c.stable.Reserve(ctx, &sdkpb.Duration{Seconds: seconds}))
}

// Shutdown ends the server. The game should then exit, and otherwise gets SIGTERM.
func (c *Client) Shutdown(ctx context.Context) error {
	return onlyError(c.stable.Shutdown(ctx, &sdkpb.Empty{}))
}

// SetLabel sets the label agones.dev/sdk-<key>.
func (c *Client) SetLabel(ctx context.Context, key, value string) error {
	return onlyError(c.stable.SetLabel(ctx, &sdkpb.KeyValue{Key: key, Value: value}))
}

// SetAnnotation sets the annotation agones.dev/sdk-<key>.
func (c *Client) SetAnnotation(ctx context.Context, key, value string) error {
	return onlyError(c.stable.SetAnnotation(ctx, &sdkpb.KeyValue{Key: key, Value: value}))
}

// GameServer returns the server as last stored.
func (c *Client) GameServer(ctx context.Context) (*GameServer, error) {
	return c.stable.GetGameServer(ctx, &sdkpb.Empty{})
}

// Health sends one ping. Call it from the game's main loop, at least once in each of the server's health periods.
func (c *Client) Health(ctx context.Context) error {
	c.pingMu.Lock()
	defer c.pingMu.Unlock()
	if c.pings != nil {
		if c.sendPing(ctx) == nil {
			return nil
		}
		c.stopPings()
	}
	// The stream outlives this call, unless the context ends first.
	lasting, stop := context.WithCancel(context.Background())
	c.stopPings = stop
	defer context.AfterFunc(ctx, stop)()
	var err error
	if c.pings, err = c.stable.Health(lasting); err != nil {
		stop()
		return err
	}
	return c.sendPing(ctx)
}

func (c *Client) sendPing(ctx context.Context) error {
	defer context.AfterFunc(ctx, c.stopPings)()
	if c.pings.Send(&sdkpb.Empty{}) != nil {
		return status.Error(codes.Unavailable, "the sidecar did not take the ping")
	}
	return nil
}

// Watch calls changed with the server, and then with each stored version, until the context ends or the client is
// closed. If the sidecar restarts, it carries on from the version that is then the latest.
func (c *Client) Watch(ctx context.Context, changed func(*GameServer)) error {
	for {
		stream, err := c.stable.WatchGameServer(ctx, &sdkpb.Empty{})
		for err == nil {
			var server *GameServer
			if server, err = stream.Recv(); err == nil {
				changed(server)
			}
		}
		if failure, ok := status.FromError(err); ok && failure.Code() != codes.Unavailable {
			return err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		}
	}
}

func onlyError[T any](_ T, err error) error { return err }
