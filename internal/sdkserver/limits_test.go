package sdkserver

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/alpha"
)

func TestARequestIsAtMostOneMiB(t *testing.T) {
	t.Run("REST", func(t *testing.T) {
		url, _ := serve(t, newConfig())
		for _, path := range []string{"/ready", "/health"} {
			for size, want := range map[int]int{MaxRequestBytes: http.StatusOK, MaxRequestBytes + 1: http.StatusTooManyRequests} {
				code, reply := call(t, "POST", url+path, "{"+strings.Repeat(" ", size-2)+"}")
				assert.Equal(t, want, code, "%s: %s", path, reply)
			}
		}
	})
	t.Run("gRPC", func(t *testing.T) {
		players := alpha.NewSDKClient(dialGRPC(t, newConfig()))
		for size, want := range map[int]codes.Code{MaxRequestBytes: codes.OK, MaxRequestBytes + 1: codes.ResourceExhausted} {
			request := &alpha.PlayerID{PlayerID: strings.Repeat("x", size-4)}
			require.Equal(t, size, proto.Size(request))
			_, err := players.IsPlayerConnected(t.Context(), request)
			assert.Equal(t, want, status.Code(err))
		}
	})
	t.Run("WebSocket", func(t *testing.T) {
		url, _ := serve(t, newConfig())
		socket, _, err := websocket.Dial(t.Context(), url+"/watch/gameserver", nil) //nolint:bodyclose // The socket owns it.
		require.NoError(t, err)
		ended := make(chan error, 1)
		go func() {
			var err error
			for err == nil {
				_, _, err = socket.Read(t.Context())
			}
			ended <- err
		}()
		require.NoError(t, socket.Write(t.Context(), websocket.MessageText, make([]byte, MaxRequestBytes)))
		require.NoError(t, socket.Ping(t.Context()), "the watch is still open")
		_ = socket.Write(t.Context(), websocket.MessageText, make([]byte, MaxRequestBytes+1)) // The refusal may overtake it.
		assert.Equal(t, websocket.StatusMessageTooBig, websocket.CloseStatus(<-ended))
	})
}

func TestHeadersAreAtMostAbout64KiB(t *testing.T) {
	url, _ := serve(t, newConfig())
	// net/http allows up to two buffers more.
	for size, want := range map[int]int{maxHeaderBytes: http.StatusOK, maxHeaderBytes + 8<<10: http.StatusRequestHeaderFieldsTooLarge} {
		response, err := http.Get(url + "/gameserver?" + strings.Repeat("x", size))
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, want, response.StatusCode)
	}
}

func TestACallBeyondTheLimitOfAConnectionWaitsForRoom(t *testing.T) {
	game := sdkpb.NewSDKClient(dialGRPC(t, newConfig()))
	// The client knows the limit once it has had an answer.
	_, err := game.Ready(t.Context(), &sdkpb.Empty{})
	require.NoError(t, err)
	streams := make([]sdkpb.SDK_HealthClient, maxStreams)
	for i := range streams {
		streams[i], err = game.Health(t.Context())
		require.NoError(t, err)
	}
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = game.Ready(impatient, &sdkpb.Empty{})
	assert.Equal(t, codes.DeadlineExceeded, status.Code(err))

	_, err = streams[0].CloseAndRecv()
	require.NoError(t, err)
	_, err = game.Ready(t.Context(), &sdkpb.Empty{})
	assert.NoError(t, err)
}

func TestWatchesAreLimitedAndOneThatLeavesMakesRoom(t *testing.T) {
	config := newConfig()
	url, _ := serve(t, config)
	for range MaxWatchers - 1 {
		_, err := config.Feed.subscribe()
		require.NoError(t, err)
	}
	firstLine := func() (string, io.Closer) {
		// With a body, as Unity sends it.
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/watch/gameserver", strings.NewReader("{}"))
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		line, _ := bufio.NewReader(response.Body).ReadString('\n')
		return line, response.Body
	}
	line, last := firstLine()
	assert.Contains(t, line, `{"result"`)
	line, refused := firstLine()
	refused.Close()
	assert.Contains(t, line, `{"error":{"code":8`)

	last.Close()
	assert.Eventually(t, func() bool {
		line, body := firstLine()
		body.Close()
		return strings.HasPrefix(line, `{"result"`)
	}, time.Minute, 5*time.Millisecond)
}

func TestAWatcherThatFallsBehindSkipsTheOldestVersions(t *testing.T) {
	for name, c := range map[string]struct{ fit, size int }{"versions": {maxLagVersions, 16}, "bytes": {4, maxLagBytes / 4}} {
		t.Run(name, func(t *testing.T) {
			for published, firstSeen := range map[int]int64{c.fit: 1, c.fit + 1: 2} {
				feed := NewFeed()
				w, err := feed.subscribe()
				require.NoError(t, err)
				for generation := range int64(published) {
					// The rest of the message takes 10 bytes at the larger size.
					feed.Publish(&sdkpb.GameServer{ObjectMeta: &sdkpb.GameServer_ObjectMeta{Generation: generation + 1, Name: strings.Repeat("x", c.size-10)}})
				}
				assert.Len(t, w.unsent, c.fit)
				server, _ := feed.next(w)
				assert.Equal(t, firstSeen, server.GetObjectMeta().GetGeneration())
			}
		})
	}
}
