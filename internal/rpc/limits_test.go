package rpc

import (
	"context"
	"crypto/x509"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// framing is what a StringValue of some mebibytes adds to its text: a tag and a length.
const framing = 5

func TestARequestMayBeFourMebibytes(t *testing.T) {
	_, conn := serve(t, nil, func(string) {})
	require.Equal(t, codes.OK, say(t.Context(), conn, strings.Repeat("a", MaxRequestBytes-framing)))
	require.Equal(t, codes.ResourceExhausted, say(t.Context(), conn, strings.Repeat("a", MaxRequestBytes-framing+1)))
}

func TestAReplyMayBeSixteenMebibytes(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	server := NewServer(nil, grpc.Creds(credentials.NewServerTLSFromCert(&donor.TLS.Certificates[0])),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
			var size wrapperspb.Int32Value
			if err := stream.RecvMsg(&size); err != nil {
				return err
			}
			return stream.SendMsg(wrapperspb.String(strings.Repeat("a", int(size.Value)-framing)))
		}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("any"), 0o600))
	conn, err := grpc.NewClient(listener.Addr().String(), ServiceOptions(donor.Certificate().DNSNames[0], func() *x509.CertPool { return roots }, TokenFile(token))...)
	require.NoError(t, err)
	defer conn.Close()
	for size, want := range map[int32]codes.Code{MaxResponseBytes: codes.OK, MaxResponseBytes + 1: codes.ResourceExhausted} {
		require.Equal(t, want, status.Code(conn.Invoke(t.Context(), "/test.Words/Fill", wrapperspb.Int32(size), &wrapperspb.StringValue{})))
	}
}

func TestACallsHeadersMayBeThirtyTwoKibibytes(t *testing.T) {
	_, conn := serve(t, nil, func(string) {})
	with := func(size int) codes.Code {
		return say(metadata.AppendToOutgoingContext(t.Context(), "padding", strings.Repeat("a", size)), conn, "hello")
	}
	require.Equal(t, codes.OK, with(maxHeaderBytes-1<<10))
	require.Equal(t, codes.Internal, with(maxHeaderBytes))
}

func TestACallBeyondAConnectionsLimitWaitsForAPlace(t *testing.T) {
	_, conn := serve(t, nil, func(string) {})
	open := func(ctx context.Context) error {
		_, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/test.Words/Talk")
		return err
	}
	first, leave := context.WithCancel(t.Context())
	defer leave()
	require.NoError(t, open(first))
	for range maxCallsPerConnection - 1 {
		require.NoError(t, open(t.Context()))
	}
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.Equal(t, codes.DeadlineExceeded, status.Code(open(impatient)))
	leave()
	require.NoError(t, open(t.Context()))
}
