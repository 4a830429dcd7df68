package sdkserver

import (
	"bufio"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/alpha"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/beta"
	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzREST(f *testing.F) {
	for _, step := range script {
		f.Add(step.verb, step.path, step.body)
	}
	f.Add("GET", "/watch/gameserver", "{}")
	f.Add("POST", "/health", "\ufeff{}\x00{\"a\":\xff")
	f.Add("PATCH", "/v1beta1/lists/players", `{"values":`+strings.Repeat(`{"a":`, 200)+"1"+strings.Repeat("}", 201))
	f.Fuzz(func(t *testing.T, verb, path, body string) {
		config := newConfig()
		config.Feed.Close() // So that a watch ends.
		handler, err := newREST(&core{config})
		require.NoError(t, err)
		request, err := http.NewRequestWithContext(t.Context(), verb, "http://sidecar/"+strings.TrimPrefix(path, "/"), strings.NewReader(body))
		if err != nil {
			return
		}
		reply := httptest.NewRecorder()
		fuzzcap.Run(t, func() { handler.ServeHTTP(reply, request) })
		require.Equal(t, "application/json", reply.Header().Get("Content-Type"), reply.Body.String())
		if reply.Code != http.StatusOK {
			require.Regexp(t, `^{"code":\d+, ?"message":"[^"]`, reply.Body.String())
		}
	})
}

// FuzzGRPC calls the handlers as the gRPC server does, but with nothing to recover from a panic.
func FuzzGRPC(f *testing.F) {
	methods := slices.Concat(sdkpb.SDK_ServiceDesc.Methods, beta.SDK_ServiceDesc.Methods, alpha.SDK_ServiceDesc.Methods)
	requests := map[string]proto.Message{
		"Reserve":           &sdkpb.Duration{Seconds: -1},
		"SetLabel":          &sdkpb.KeyValue{Key: "map", Value: "dust"},
		"SetAnnotation":     &sdkpb.KeyValue{Key: "note", Value: "zoë"},
		"GetCounter":        &beta.GetCounterRequest{Name: "rooms"},
		"GetList":           &beta.GetListRequest{Name: "players"},
		"AddListValue":      &beta.AddListValueRequest{Name: "players", Value: "ada"},
		"RemoveListValue":   &beta.RemoveListValueRequest{Name: "players", Value: "ada"},
		"PlayerConnect":     &alpha.PlayerID{PlayerID: "ada"},
		"SetPlayerCapacity": &alpha.Count{Count: 1},
		"UpdateCounter": &beta.UpdateCounterRequest{CounterUpdateRequest: &beta.CounterUpdateRequest{
			Name: "rooms", Count: wrapperspb.Int64(1), Capacity: wrapperspb.Int64(3), CountDiff: 1,
		}},
		"UpdateList": &beta.UpdateListRequest{
			List: &beta.List{Name: "players", Capacity: 1, Values: []string{"a", "b"}}, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"capacity", "values"}},
		},
	}
	for i, method := range methods {
		data, err := proto.Marshal(requests[method.MethodName])
		require.NoError(f, err)
		f.Add(uint8(i), data)
		f.Add(uint8(i), []byte{})
	}
	f.Fuzz(func(t *testing.T, number uint8, data []byte) {
		core := &core{newConfig()}
		at := int(number) % len(methods)
		var service any = alphaSDK{core: core}
		if stable := len(sdkpb.SDK_ServiceDesc.Methods); at < stable {
			service = stableSDK{core: core}
		} else if at < stable+len(beta.SDK_ServiceDesc.Methods) {
			service = betaSDK{core: core}
		}
		fuzzcap.Run(t, func() {
			decode := func(request any) error { return proto.Unmarshal(data, request.(proto.Message)) }
			reply, err := methods[at].Handler(service, t.Context(), decode, core.observe)
			if err != nil {
				require.NotEmpty(t, status.Convert(err).Message())
				reply = status.Convert(err).Proto()
			}
			_, err = proto.Marshal(reply.(proto.Message))
			require.NoError(t, err, "the answer can be sent")
		})
	})
}

// hijackable gives a handler a connection in memory.
type hijackable struct {
	*httptest.ResponseRecorder
	conn net.Conn
}

func (h hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return h.conn, bufio.NewReadWriter(bufio.NewReader(h.conn), bufio.NewWriter(h.conn)), nil
}

// talker is a client that says its piece, hangs up, and listens to nothing.
type talker struct {
	net.Conn
	says *strings.Reader
}

func (c talker) Read(p []byte) (int, error) { return c.says.Read(p) }
func (talker) Write(p []byte) (int, error)  { return len(p), nil }
func (talker) Close() error                 { return nil }

func FuzzWebSocket(f *testing.F) {
	const mask = "\x00\x00\x00\x00"
	f.Add("", "")
	f.Add("ws, json", "\x81\x82"+mask+"{}"+"\x89\x81"+mask+"p")
	f.Add(",", "\x01\x81"+mask+"{"+"\x80\x81"+mask+"}"+"\x88\x82"+mask+"\x03\xe8")
	f.Add("\x00", "\x82\xff\x7f\xff\xff\xff\xff\xff\xff\xff"+mask)
	f.Fuzz(func(t *testing.T, protocols, frames string) {
		config := newConfig()
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/watch/gameserver", nil)
		request.Header = http.Header{
			"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"},
			"Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="}, "Sec-Websocket-Protocol": {protocols},
		}
		reply := hijackable{httptest.NewRecorder(), talker{says: strings.NewReader(frames)}}
		fuzzcap.Run(t, func() { (&core{config}).serveWatch(reply, request, nil) })
		require.Equal(t, http.StatusSwitchingProtocols, reply.Code)
		require.Empty(t, config.Feed.watchers, "the watch has made room for another")
	})
}
