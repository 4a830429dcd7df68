package session

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"stadion.dev/stadion/api/names"
)

// TrustCA returns the TLS settings for a health whose certificate chains to one of the given PEM certificates.
func TrustCA(certificates []byte) (*tls.Config, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, errors.New("no PEM certificate found")
	}
	return &tls.Config{RootCAs: roots, ServerName: names.HealthService, MinVersion: tls.VersionTLS13}, nil
}

// TokenFile reads a token from a file each time, because the kubelet replaces it.
func TokenFile(path string) func() (string, error) {
	return func() (string, error) {
		token, err := os.ReadFile(path)
		return strings.TrimSpace(string(token)), err
	}
}

// dial makes a connection for one session. It is not reused: the session chooses the address and paces the attempts.
func dial(address string, config *tls.Config) (*grpc.ClientConn, error) {
	const window = 64 << 10
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		// A dialer of our own also keeps the session away from any proxy that the Pod's variables name.
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			dialer := net.Dialer{Timeout: 3 * time.Second, KeepAlive: -1}
			return dialer.DialContext(ctx, "tcp", address)
		}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 15 * time.Second, Timeout: 10 * time.Second}),
		// TLS already buffers what is read, and a fixed window spares both ends the pings that would size it.
		grpc.WithReadBufferSize(0),
		grpc.WithWriteBufferSize(4<<10),
		grpc.WithStaticStreamWindowSize(window),
		grpc.WithStaticConnWindowSize(window),
		grpc.WithIdleTimeout(0),
		grpc.WithDisableRetry(),
		grpc.WithDisableServiceConfig(),
	)
}
