package sdkserver

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/session/sessiontest"
)

// memory is the least that a backend can be.
type memory struct {
	sync.Mutex
	server *healthv1.Server
	feed   *Feed
}

func (m *memory) Do(_ context.Context, change *healthv1.Change) (lifecycle.Result, error) {
	m.Lock()
	defer m.Unlock()
	// A change that could not be sent would end a sidecar's every session.
	if _, err := proto.Marshal(change); err != nil {
		panic(err)
	}
	result := lifecycle.Step(m.server, lifecycle.SDKCall{Call: &healthv1.Call{Change: change}}, time.Now())
	if m.server = result.Server; result.Changed {
		m.feed.Publish(View(m.server))
	}
	return result, nil
}

func (m *memory) Current(context.Context) (*healthv1.Server, error) {
	m.Lock()
	defer m.Unlock()
	return m.server, nil
}

func newConfig() Config {
	m := &memory{server: sessiontest.NewServer(), feed: NewFeed()}
	m.server.CreatedAt = timestamppb.New(time.Unix(7, 0))
	m.feed.Publish(View(m.server))
	return Config{Backend: m, Feed: m.feed}
}

// serve returns the REST address, and a function that stops the server.
func serve(t testing.TB, config Config) (string, func()) {
	listeners, stop := start(t, config)
	return "http://" + listeners.HTTP[0].Addr().String(), stop
}

func dialGRPC(t testing.TB, config Config) *grpc.ClientConn {
	listeners, _ := start(t, config)
	conn, err := grpc.NewClient(listeners.GRPC[0].Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func start(t testing.TB, config Config) (Listeners, func()) {
	listeners, err := Listen("localhost", 0, 0)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- Serve(ctx, listeners, config) }()
	stop := sync.OnceFunc(func() { cancel(); assert.NoError(t, <-ended) })
	t.Cleanup(stop)
	return listeners, stop
}

func call(t *testing.T, verb, url, body string) (int, string) {
	request, err := http.NewRequestWithContext(t.Context(), verb, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, "application/json", response.Header.Get("Content-Type"))
	return response.StatusCode, string(reply)
}

// script is one conversation. A reply is the whole JSON on success, and a part of the message otherwise.
var script = []struct {
	verb, path, body string
	code             int
	reply            string
}{
	{"GET", "/gameserver", "{}", 200, `{
		"object_meta": {"name": "arena", "namespace": "default", "uid": "uid", "resource_version": "1", "generation": "0",
			"creation_timestamp": "7", "deletion_timestamp": "0", "annotations": {}, "labels": {}},
		"spec": {"health": {"disabled": false, "period_seconds": 5, "failure_threshold": 3, "initial_delay_seconds": 5}},
		"status": {"state": "Scheduled", "address": "192.0.2.1", "addresses": [], "ports": [], "players": null,
			"counters": {"rooms": {"count": "0", "capacity": "2"}}, "lists": {"players": {"capacity": "2", "values": []}}}}`},
	{"POST", "/ready", "", 200, `{}`},
	{"POST", "/ready", "\ufeff{\"unknown\":1}\x00", 200, `{}`},
	{"POST", "/ready", "{", 400, "invalid body"},
	{"GET", "/ready", "", 501, "Method Not Allowed"},
	{"GET", "/nowhere", "", 404, "Not Found"},
	{"POST", "/health", "", 200, `{}`},
	{"POST", "/health", "[]", 400, "a ping is a JSON object"},
	{"POST", "/reserve", `{"seconds":9223372036854775807}`, 200, `{}`},
	{"PUT", "/metadata/label", `{"key":"a/b","value":"c"}`, 400, "invalid label"},
	{"PUT", "/metadata/annotation", `{"key":"` + strings.Repeat("k", 60) + `"}`, 400, "invalid annotation"},

	{"PATCH", "/v1beta1/counters/rooms", `{"name":"other","countDiff":"1"}`, 200, `{"name":"rooms","count":"1","capacity":"2"}`},
	{"PATCH", "/v1beta1/counters/rooms", `{"count":0,"capacity":null}`, 200, `{"name":"rooms","count":"0","capacity":"2"}`},
	{"PATCH", "/v1beta1/counters/rooms", `{"count":3}`, 500, "out of range. Count must be within range [0,Capacity]. Found Count: 3, Capacity: 2"},
	{"PATCH", "/v1beta1/counters/rooms", `{}`, 500, "invalid argument"},
	{"GET", "/v1beta1/counters/none", "", 500, "counter not found: none"},

	{"POST", "/v1beta1/lists/players:addValue", `{"value":"<a>"}`, 200, `{"name":"players","capacity":"2","values":["<a>"]}`},
	{"POST", "/v1beta1/lists/%ff:addValue", `{"value":"a"}`, 400, "not UTF-8"},
	{"PATCH", "/v1beta1/lists/players", `{"capacity":3}`, 200, `{"name":"players","capacity":"3","values":["<a>"]}`},
	{"PATCH", "/v1beta1/lists/players", `{"values":["b","<a>"]}`, 200, `{"name":"players","capacity":"3","values":["<a>","b"]}`},
	{"PATCH", "/v1beta1/lists/players?updateMask=capacity", `{"capacity":4,"values":[]}`, 200, `{"name":"players","capacity":"4","values":["<a>","b"]}`},
	{"PATCH", "/v1beta1/lists/players?update_mask=size", `{}`, 500, "invalid argument"},
	{"PATCH", "/v1beta1/lists/players", `{"size":1}`, 400, "size"},
	{"PATCH", "/v1beta1/lists/players", ``, 500, "invalid argument"},
	{"POST", "/v1beta1/lists/players:removeValue", `{"value":"b"}`, 200, `{"name":"players","capacity":"4","values":["<a>"]}`},
	{"POST", "/v1beta1/lists/players:removeValue", `{"value":"b"}`, 500, "not found: value b not in list players"},

	{"PUT", "/alpha/player/capacity", `{"count":1}`, 200, `{}`},
	{"POST", "/alpha/player/connect", `{"playerID":"a b"}`, 200, `{"bool":true}`},
	{"POST", "/alpha/player/connect", `{"playerID":"c"}`, 500, "at capacity"},
	{"GET", "/alpha/player/connected/a%20b", "", 200, `{"bool":true}`},
	{"GET", "/alpha/player/connected", "", 200, `{"list":["a b"]}`},
	{"POST", "/alpha/player/count", "", 200, `{"count":"1"}`},
}

func TestRESTFollowsAgonesConventions(t *testing.T) {
	url, _ := serve(t, newConfig())
	for _, step := range script {
		code, reply := call(t, step.verb, url+step.path, step.body)
		require.Equal(t, step.code, code, "%v: %s", step, reply)
		if code == http.StatusOK {
			assert.JSONEq(t, step.reply, reply, step)
		} else {
			assert.Contains(t, reply, step.reply)
			assert.Regexp(t, `^{"code":\d+, ?"message":".+", ?"details":\[\]}$`, reply)
		}
	}
}

func TestAPingCountsWithWhatEnginesPutAroundIt(t *testing.T) {
	var pings atomic.Int64
	config := newConfig()
	config.OnCall = func(string, any) { pings.Add(1) }
	url, _ := serve(t, config)
	for body, want := range map[string]int64{"": 1, "\x00": 1, "\ufeff{}": 1, "{}\x00{}\x00": 2} {
		code, reply := call(t, "POST", url+"/health", body)
		assert.Equal(t, http.StatusOK, code, reply)
		assert.Equal(t, want, pings.Swap(0), "%q", body)
	}
}

func TestEachValueOfAnOpenHealthRequestIsAPing(t *testing.T) {
	pings := make(chan string)
	config := newConfig()
	config.OnCall = func(method string, _ any) { pings <- method }
	url, _ := serve(t, config)
	body, game := io.Pipe()
	go func() {
		defer game.Close()
		for range 3 {
			fmt.Fprint(game, "{}")
			assert.Equal(t, sdkpb.SDK_Health_FullMethodName, <-pings)
		}
	}()
	response, err := http.Post(url+"/health", "application/json", body)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}

func TestAWatchIsLinesOrMessagesOfAnySizeAndEndsWithTheServer(t *testing.T) {
	url, stop := serve(t, newConfig())
	response, err := http.Get(url + "/watch/gameserver")
	require.NoError(t, err)
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	socket, _, err := websocket.Dial(t.Context(), url+"/watch/gameserver", //nolint:bodyclose // The socket owns it.
		&websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"http://engine"}}, Subprotocols: []string{"ws"}})
	require.NoError(t, err)
	socket.SetReadLimit(-1)
	assert.Equal(t, "ws", socket.Subprotocol())
	require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte("{}")))

	expect := func(text string) {
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		kind, message, err := socket.Read(t.Context())
		require.NoError(t, err)
		assert.Equal(t, websocket.MessageText, kind)
		assert.Equal(t, line, string(message)+"\n")
		assert.True(t, strings.HasPrefix(line, `{"result":{"object_meta":`) && strings.Contains(line, text))
	}
	expect("Scheduled")
	large := strings.Repeat("x", 100<<10)
	call(t, "PUT", url+"/metadata/annotation", `{"key":"large","value":"`+large+`"}`)
	expect(large)

	stop()
	_, err = lines.ReadString('\n')
	assert.ErrorIs(t, err, io.EOF)
	_, _, err = socket.Read(t.Context())
	assert.Equal(t, websocket.StatusNormalClosure, websocket.CloseStatus(err))
}
