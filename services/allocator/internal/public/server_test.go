package public

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// echo names the server that carried the request, and has no capacity in the namespace "full".
func echo(ctx context.Context, resource *allocationv1.GameServerAllocation, _ request.Caller) (*allocation.AllocationResponse, error) {
	if resource.Namespace == "full" {
		return nil, failure.New(failure.AllBusy, "busy")
	}
	if ctx.Value(http.ServerContextKey) != nil {
		return &allocation.AllocationResponse{Source: "net/http"}, nil
	}
	return &allocation.AllocationResponse{Source: "grpc-go"}, nil
}

func listen(t *testing.T, config func() *tls.Config, mixed bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := New(Options{Allocate: echo, TLS: config, NoCapacity: codes.NotFound})
	go server.Serve(listener, mixed) //nolint:errcheck // Calls would fail.
	t.Cleanup(func() { server.Shutdown(t.Context()) })
	return listener.Addr().String()
}

func dial(t *testing.T, address string, security credentials.TransportCredentials) *grpc.ClientConn {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(security))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func post(t *testing.T, transport http.RoundTripper, url, body string) (major, code int, text string) {
	response, err := (&http.Client{Transport: transport}).Post(url, "application/json", strings.NewReader(body))
	require.NoError(t, err)
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.ProtoMajor, response.StatusCode, strings.ReplaceAll(string(read), " ", "")
}

func TestOnePortServesGRPCNativelyAndRESTOverBothVersionsOfHTTP(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // Only for its certificate.
	defer lender.Close()
	trust := lender.Client().Transport.(*http.Transport).TLSClientConfig
	plain, secure := listen(t, nil, false), listen(t, lender.TLS.Clone, false)

	for conn, carrier := range map[*grpc.ClientConn]string{
		dial(t, plain, insecure.NewCredentials()):                "grpc-go",
		dial(t, secure, credentials.NewTLS(trust)):               "grpc-go",
		dial(t, listen(t, nil, true), insecure.NewCredentials()): "net/http",
	} {
		response, err := allocation.NewAllocationServiceClient(conn).Allocate(t.Context(), &allocation.AllocationRequest{})
		require.NoError(t, err)
		assert.Equal(t, carrier, response.Source)
	}

	var cleartext, onlyHTTP2 http.Protocols
	onlyHTTP2.SetHTTP2(true)
	cleartext.SetUnencryptedHTTP2(true)
	for _, c := range []struct {
		base      string
		transport http.RoundTripper
		major     int
	}{
		{"http://" + plain, &http.Transport{}, 1},
		{"http://" + plain, &http.Transport{Protocols: &cleartext}, 2},
		{"https://" + secure, &http.Transport{TLSClientConfig: trust.Clone()}, 1},
		{"https://" + secure, &http.Transport{TLSClientConfig: trust.Clone(), ForceAttemptHTTP2: true}, 2},
		{"https://" + secure, &http.Transport{TLSClientConfig: trust.Clone(), Protocols: &onlyHTTP2}, 2},
	} {
		// A stray acknowledgement of settings would end the connection under one of these.
		for range 3 {
			major, code, text := post(t, c.transport, c.base+restPath, "{"+strings.Repeat(" ", 100_000)+"}")
			assert.Equal(t, []int{c.major, http.StatusOK}, []int{major, code})
			assert.Contains(t, text, `"ports":[]`)
		}
	}
}

// greet opens a connection of HTTP/2, and sends no request.
func greet(t *testing.T, address string) *http2.Framer {
	raw, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { raw.Close() })
	_, err = io.WriteString(raw, http2.ClientPreface)
	require.NoError(t, err)
	framer := http2.NewFramer(raw, raw)
	require.NoError(t, framer.WriteSettings())
	return framer
}

func TestAClientThatConnectsEarlyIsAnswered(t *testing.T) {
	framer := greet(t, listen(t, nil, false))
	require.NoError(t, framer.WritePing(false, [8]byte{1}))
	for answered := false; !answered; {
		frame, err := framer.ReadFrame()
		require.NoError(t, err)
		_, answered = frame.(*http2.PingFrame)
	}
}

func TestAClientThatWasGreetedJustBeforeAStopIsToldToGo(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := New(Options{Allocate: echo})
	go server.Serve(listener, false) //nolint:errcheck // Reading would fail.
	framer := greet(t, listener.Addr().String())
	_, err = framer.ReadFrame()
	require.NoError(t, err)

	go server.Shutdown(t.Context())
	for told := false; !told; {
		frame, err := framer.ReadFrame()
		require.NoError(t, err)
		_, told = frame.(*http2.GoAwayFrame)
	}
}

func TestRESTErrorsHaveTheShapeThatClientsExpect(t *testing.T) {
	base := "http://" + listen(t, nil, false)
	for _, c := range []struct {
		path, body, text string
		code             int
	}{
		{restPath, `{"namespace": "full"}`, `"code":5`, http.StatusNotFound},
		{restPath, "\ufeff{}\r\n", `"source"`, http.StatusOK},
		{restPath, "{", `"code":3`, http.StatusBadRequest},
		{"/other", "{}", `"details":[]`, http.StatusNotFound},
	} {
		_, code, text := post(t, http.DefaultTransport, base+c.path, c.body)
		assert.Equal(t, c.code, code)
		assert.Contains(t, text, c.text)
	}
}

func TestAnUnknownFieldNumberIsRefusedUnlessItIsReserved(t *testing.T) {
	client := allocation.NewAllocationServiceClient(dial(t, listen(t, nil, false), insecure.NewCredentials()))
	for number, code := range map[protowire.Number]codes.Code{3: codes.OK, 50: codes.InvalidArgument} {
		selector := &allocation.GameServerSelector{}
		selector.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), nil))
		_, err := client.Allocate(t.Context(), &allocation.AllocationRequest{GameServerSelectors: []*allocation.GameServerSelector{selector}})
		assert.Equal(t, code, status.Code(err))
	}
}

func TestARequestIsServedUpToItsLimitOverBothProtocols(t *testing.T) {
	address := listen(t, nil, false)
	client := allocation.NewAllocationServiceClient(dial(t, address, insecure.NewCredentials()))
	for size, served := range map[int]bool{request.MaxBytes: true, request.MaxBytes + 1: false} {
		_, code, text := post(t, http.DefaultTransport, "http://"+address+restPath, "{}"+strings.Repeat(" ", size-2))
		assert.Equal(t, served, code == http.StatusOK, text)

		message := &allocation.AllocationRequest{Namespace: strings.Repeat("a", size-4)}
		require.Equal(t, size, proto.Size(message))
		if _, err := client.Allocate(t.Context(), message); served {
			assert.NoError(t, err)
		} else {
			assert.Contains(t, text, "larger")
			assert.Equal(t, failure.Invalid, failure.ReasonOf(err))
			assert.ErrorContains(t, err, "larger")
		}
	}
	for size, want := range map[int]codes.Code{4 << 20: codes.InvalidArgument, 4<<20 + 1: codes.ResourceExhausted} {
		message := &allocation.AllocationRequest{Namespace: strings.Repeat("a", size-5)}
		require.Equal(t, size, proto.Size(message))
		_, err := client.Allocate(t.Context(), message)
		assert.Equal(t, want, status.Code(err))
	}
}

func TestAMalformedMessageIsInvalidAndNoInternalError(t *testing.T) {
	conn := dial(t, listen(t, nil, false), insecure.NewCredentials())
	// Its one field has the number of the namespace.
	err := conn.Invoke(t.Context(), allocation.AllocationService_Allocate_FullMethodName, wrapperspb.Bytes([]byte{0xff}), &allocation.AllocationResponse{})
	assert.Equal(t, codes.InvalidArgument, status.Code(err))
	assert.ErrorContains(t, err, "UTF-8")
}

func TestSilentConnectionsMakeRoomForNewOnesOldestFirst(t *testing.T) {
	g, conns := newGreetings(), make([]net.Conn, maxGreetings+2)
	for i := range conns {
		conns[i], _ = net.Pipe()
	}
	isOpen := func(i int) bool { return conns[i].SetDeadline(time.Time{}) == nil }
	for _, c := range conns[:maxGreetings] {
		g.begin(c)
	}
	g.end(conns[0])
	g.begin(conns[maxGreetings])
	assert.True(t, isOpen(1))
	g.begin(conns[maxGreetings+1])
	assert.Equal(t, []bool{true, false, true}, []bool{isOpen(0), isOpen(1), isOpen(2)})
}
