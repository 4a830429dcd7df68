package public

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"stadion.dev/stadion/services/allocator/internal/failure"
)

// namespacePrefix starts each organization, in a client certificate's subject, that names a namespace it may use.
const namespacePrefix = "stadion.dev/namespace:"

// client is who is at the other end of a connection.
type client struct {
	name string
	// namespaces is nil if it may use any.
	namespaces []string
}

type clientKey struct{}

func newClient(address net.Addr, verified []*x509.Certificate) *client {
	c := &client{}
	c.name, _, _ = net.SplitHostPort(address.String())
	if len(verified) == 0 {
		return c
	}
	subject := verified[0].Subject
	if subject.CommonName != "" {
		c.name = strings.ToValidUTF8(subject.CommonName, "?")
	}
	for _, organization := range subject.Organization {
		if namespace, ok := strings.CutPrefix(organization, namespacePrefix); ok {
			c.namespaces = append(c.namespaces, namespace)
		}
	}
	return c
}

func clientOf(ctx context.Context) *client {
	if c, ok := ctx.Value(clientKey{}).(*client); ok {
		return c
	}
	from, _ := peer.FromContext(ctx)
	return from.AuthInfo.(*client)
}

func (c *client) admit(_ context.Context, namespace string) error {
	if c.namespaces == nil || slices.Contains(c.namespaces, namespace) {
		return nil
	}
	return failure.New(failure.Forbidden, "the client certificate does not allow allocating in namespace %.63q", namespace)
}

// AuthType makes a client a credentials.AuthInfo.
func (*client) AuthType() string { return "stadion" }

// handshaken tells grpc-go who is on a connection whose handshake is already done.
type handshaken struct{}

func (handshaken) ServerHandshake(c net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return c, c.(*conn).client, nil
}

func (handshaken) ClientHandshake(context.Context, string, net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return nil, nil, errors.ErrUnsupported
}

func (handshaken) Info() credentials.ProtocolInfo            { return credentials.ProtocolInfo{} }
func (h handshaken) Clone() credentials.TransportCredentials { return h }
func (handshaken) OverrideServerName(string) error           { return nil }
