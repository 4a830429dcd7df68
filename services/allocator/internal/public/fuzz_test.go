package public

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/services/allocator/internal/request"
)

var sampleRequests = []string{
	`{"namespace": "a", "requestKey": "k", "scheduling": "Distributed", "priorities": [{"type": "List", "key": "p"}],
		"gameServerSelectors": [{"gameServerState": "Allocated", "matchExpressions": [{"key": "k", "operator": "Exists"}],
			"counters": {"c": {"maxCount": 2}}, "lists": {"p": {"containsValue": "x"}}}], "metadata": {"labels": {"a": "b"}},
		"counters": {"c": {"action": "Decrement", "amount": 1, "capacity": 0}}, "lists": {"p": {"addValues": ["y"], "deleteValues": ["x"]}}}`,
	`{"namespace": "a", "multiClusterSetting": {"enabled": true, "policySelector": {"matchLabels": {"a": "b"}}}, "waitSeconds": 3,
		"requiredGameServerSelector": {"matchLabels": {"a": "b"}}, "metaPatch": {"annotations": {"a": "b"}}, "lists": {"p": {"addValues": ["y"]}}}`,
	`{"namespace": "a", "preferredGameServerSelectors": [{"gameServerState": 9}]}`,
}

func FuzzRESTRequest(f *testing.F) {
	for _, text := range append(sampleRequests, "{\"\xff\": 1}", "\ufeff") {
		f.Add([]byte(text))
	}
	fuzzRequests(f, decodeJSON)
}

func FuzzGRPCRequest(f *testing.F) {
	for _, text := range sampleRequests {
		message, err := decodeJSON([]byte(text))
		require.NoError(f, err)
		data, err := proto.Marshal(message)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Add([]byte("\n\x01\xff"))
	f.Add([]byte("\n\x01a\x90\x03\x01"))
	fuzzRequests(f, decodeProto)
}

// fuzzRequests checks that a request is either refused with a cause that can be sent, or means the same to another cluster.
func fuzzRequests(f *testing.F, decode func([]byte) (*allocation.AllocationRequest, error)) {
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Run(t, func() {
			message, err := decode(data)
			if err == nil {
				err = checkForwarding(t, message)
			}
			if err == nil {
				return
			}
			refusal := status.Convert(err)
			require.Equal(t, codes.InvalidArgument, refusal.Code())
			require.Regexp(t, `(?s)^the request is larger|.: .`, refusal.Message())
			require.NotEmpty(t, refusal.Details())
			_, err = protojson.Marshal(refusal.Proto())
			require.NoError(t, err)
		})
	})
}

func checkForwarding(t *testing.T, message *allocation.AllocationRequest) (refusal error) {
	if !message.MultiClusterSetting.GetEnabled() {
		message.MultiClusterSetting = nil
	}
	if message.RequestKey == "" {
		message.RequestKey = "key" // Only a request with a key has a digest.
	}
	resource := allocationwire.FromRequest(message)
	here, err := request.New(resource, request.Caller{})
	if err != nil {
		return err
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
	return nil
}

// deafConn takes whatever is written to it.
type deafConn struct{ net.Conn }

func (deafConn) Write(p []byte) (int, error)     { return len(p), nil }
func (deafConn) SetReadDeadline(time.Time) error { return nil }

// FuzzGreeting checks that the server which gets a connection reads what its client sent, less one acknowledgement.
func FuzzGreeting(f *testing.F) {
	f.Add([]byte("POST / HTTP/1.1\r\n\r\n"))
	for _, contentType := range []string{"application/grpc", "application/json"} {
		var block bytes.Buffer
		require.NoError(f, hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: "content-type", Value: contentType}))
		sent := bytes.NewBufferString(http2.ClientPreface)
		framer := http2.NewFramer(sent, nil)
		require.NoError(f, framer.WriteSettings())
		require.NoError(f, framer.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndHeaders: true}))
		require.NoError(f, framer.WriteSettingsAck())
		f.Add(sent.Bytes())
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		fuzzcap.Run(t, func() {
			c := &conn{Conn: deafConn{}, reader: bytes.NewReader(sent), taken: func() {}}
			if _, err := c.sniff(); err != nil {
				require.Less(t, len(sent), len(http2.ClientPreface))
				return
			}
			read, err := io.ReadAll(c)
			if dropper, ok := c.reader.(*ackDropper); !ok {
				require.Equal(t, string(sent), string(read))
			} else if dropper.dropped {
				require.Len(t, read, len(sent)-frameHeaderBytes)
			} else {
				require.True(t, bytes.HasPrefix(sent, read))
				require.Equal(t, err == nil, len(read) == len(sent), "only a header that was cut short may be held back")
			}
		})
	})
}
