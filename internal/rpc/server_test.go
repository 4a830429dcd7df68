package rpc

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// word is a request with a Validate method.
type word struct{ wrapperspb.StringValue }

func (w *word) Validate() error {
	if w.Value == "" {
		return os.ErrInvalid
	}
	return nil
}

// serve has one unary method, which calls handle, and one stream, which greets and then blocks in Recv.
func serve(t *testing.T, authorize auth.AuthFunc, handle func(string)) (*Server, *grpc.ClientConn) {
	server := NewServer(authorize)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "test.Words",
		Methods: []grpc.MethodDesc{{MethodName: "Say", Handler: func(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			request := &word{}
			if err := decode(&request.StringValue); err != nil {
				return nil, err
			}
			return intercept(ctx, request, &grpc.UnaryServerInfo{FullMethod: "/test.Words/Say"}, func(context.Context, any) (any, error) {
				handle(request.Value)
				return &request.StringValue, nil
			})
		}}},
		Streams: []grpc.StreamDesc{{StreamName: "Talk", ClientStreams: true, ServerStreams: true, Handler: func(_ any, stream grpc.ServerStream) error {
			if err := stream.SendMsg(wrapperspb.String("hello")); err != nil {
				return err
			}
			return stream.RecvMsg(&wrapperspb.StringValue{})
		}}},
	}, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return server, conn
}

func say(ctx context.Context, conn *grpc.ClientConn, text string) codes.Code {
	return status.Code(conn.Invoke(ctx, "/test.Words/Say", wrapperspb.String(text), &wrapperspb.StringValue{}))
}

func TestAuthComesBeforeValidationAndAPanicFailsOnlyItsCall(t *testing.T) {
	_, conn := serve(t, func(ctx context.Context) (context.Context, error) {
		token, err := auth.AuthFromMD(ctx, "bearer")
		if token == "panic" {
			panic("in auth")
		}
		return ctx, err
	}, func(text string) {
		if text == "panic" {
			panic("in the handler")
		}
	})
	as := func(token string) context.Context {
		return metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
	}
	require.Equal(t, codes.Unauthenticated, say(t.Context(), conn, ""))
	require.Equal(t, codes.InvalidArgument, say(as("friend"), conn, ""))
	require.Equal(t, codes.Internal, say(as("panic"), conn, "hello"))
	require.Equal(t, codes.Internal, say(as("friend"), conn, "panic"))
	require.Equal(t, codes.OK, say(as("friend"), conn, "hello"))
}

func TestShutdownFinishesUnaryCallsAndThenEndsStreams(t *testing.T) {
	started, finish := make(chan struct{}), make(chan struct{})
	server, conn := serve(t, nil, func(text string) {
		if text == "slow" {
			close(started)
			<-finish
		}
	})
	stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/test.Words/Talk")
	require.NoError(t, err)
	require.NoError(t, stream.RecvMsg(&wrapperspb.StringValue{}))
	answer := make(chan codes.Code)
	go func() { answer <- say(t.Context(), conn, "slow") }()
	<-started

	stopped := make(chan struct{})
	go func() { server.Shutdown(t.Context()); close(stopped) }()
	require.Eventually(t, func() bool { return say(t.Context(), conn, "late") == codes.Unavailable }, time.Minute, time.Millisecond)
	require.NoError(t, server.streams.Err(), "streams outlive unary calls")
	close(finish)
	require.Equal(t, codes.OK, <-answer)
	require.Equal(t, codes.Unavailable, status.Code(stream.RecvMsg(&wrapperspb.StringValue{})))
	<-stopped
}

func TestATokenFileIsFollowedAndItsLastTokenOutlivesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "token")
		source := TokenFile(path)
		_, err := source.GetRequestMetadata(t.Context())
		require.Equal(t, codes.Unavailable, status.Code(err))

		for _, step := range [][2]string{{"\ufeffone\r\n", "one"}, {"two", "two"}, {"", "two"}} {
			require.NoError(t, os.WriteFile(path, []byte(step[0]), 0o600))
			time.Sleep(rereadAfter)
			header, err := source.GetRequestMetadata(t.Context())
			require.NoError(t, err)
			require.Equal(t, "Bearer "+step[1], header["authorization"])
		}
	})
}
