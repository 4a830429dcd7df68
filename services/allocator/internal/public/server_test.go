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

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/allocationwire"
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

func TestAClientThatConnectsEarlyIsAnswered(t *testing.T) {
	raw, err := net.Dial("tcp", listen(t, nil, false))
	require.NoError(t, err)
	defer raw.Close()
	_, err = io.WriteString(raw, http2.ClientPreface)
	require.NoError(t, err)
	framer := http2.NewFramer(raw, raw)
	require.NoError(t, framer.WriteSettings())
	require.NoError(t, framer.WritePing(false, [8]byte{1}))
	for answered := false; !answered; {
		frame, err := framer.ReadFrame()
		require.NoError(t, err)
		_, answered = frame.(*http2.PingFrame)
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
		{restPath, strings.Repeat(" ", request.MaxBytes+1), "larger", http.StatusBadRequest},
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

// FuzzRequest checks that a request is either refused with a status that can be sent, or means the same to another cluster.
func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"namespace": "a", "requestKey": "k", "scheduling": "Distributed", "priorities": [{"type": "List", "key": "p"}],
		"gameServerSelectors": [{"gameServerState": "Allocated", "matchExpressions": [{"key": "k", "operator": "Exists"}],
			"counters": {"c": {"maxCount": 2}}, "lists": {"p": {"containsValue": "x"}}}], "metadata": {"labels": {"a": "b"}},
		"counters": {"c": {"action": "Decrement", "amount": 1, "capacity": 0}}, "lists": {"p": {"addValues": ["y"], "deleteValues": ["x"]}}}`))
	f.Add([]byte(`{"namespace": "a", "preferredGameServerSelectors": [{"gameServerState": 9}]}`))
	f.Add([]byte("{\"\xff\": 1}"))
	f.Add([]byte("\n\x01a"))
	f.Fuzz(func(t *testing.T, data []byte) {
		message, err := decodeJSON(data)
		if err != nil {
			_, err = proto.Marshal(status.Convert(err).Proto())
			require.NoError(t, err)
			if message = new(allocation.AllocationRequest); proto.Unmarshal(data, message) != nil || findUnknown(message.ProtoReflect()) != "" {
				return
			}
		}
		message.MultiClusterSetting, message.RequestKey = nil, "key"
		resource := allocationwire.FromRequest(message)
		here, err := request.New(resource, request.Caller{})
		if err != nil {
			require.Equal(t, codes.InvalidArgument, status.Code(err))
			return
		}
		here.Query(here.Identity())
		here.Demand()
		forwarded, err := allocationwire.ToRequest(resource)
		require.NoError(t, err)
		there, err := request.New(allocationwire.FromRequest(forwarded), request.Caller{})
		require.NoError(t, err)
		_, digest := here.Identity()
		_, forwardedDigest := there.Identity()
		require.Equal(t, digest, forwardedDigest)
	})
}
