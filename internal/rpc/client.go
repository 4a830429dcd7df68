package rpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
)

// ServiceOptions are for one service calling another. Roots is asked at each handshake, and may return nil while the
// callee's CA is unknown.
func ServiceOptions(callee string, roots func() *x509.CertPool, token credentials.PerRPCCredentials) []grpc.DialOption {
	retry := backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second}
	// On Linux the timeout also bounds unacknowledged data, so a busy connection notices a lost node within it.
	const timeout = 3 * time.Second
	return []grpc.DialOption{
		// The certificate must name the callee, whatever address was dialled.
		grpc.WithAuthority(callee),
		grpc.WithTransportCredentials(currentRoots{credentials.NewTLS(nil), roots}),
		grpc.WithPerRPCCredentials(token),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: timeout, PermitWithoutStream: true}),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 2 * timeout}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxResponseBytes)),
		grpc.WithStaticStreamWindowSize(streamWindow),
		grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithReadBufferSize(0),
		grpc.WithIdleTimeout(0),
		// A proxy that was set for the way out of the cluster cannot reach Pods.
		grpc.WithNoProxy(),
		// Otherwise each DNS look-up also waits for a TXT record.
		grpc.WithDisableServiceConfig(),
	}
}

// currentRoots is TLS that trusts whatever roots are current when it connects.
type currentRoots struct {
	credentials.TransportCredentials
	roots func() *x509.CertPool
}

func (c currentRoots) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	roots := c.roots()
	if roots == nil {
		return nil, nil, errors.New("the CA of " + authority + " is not known yet")
	}
	return credentials.NewTLS(&tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13}).ClientHandshake(ctx, authority, conn)
}

func (c currentRoots) Clone() credentials.TransportCredentials { return c }
