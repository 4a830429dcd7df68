package main

import (
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// start serves on loopback, and returns the URL and a player's socket.
func start(t testing.TB, o options) (string, net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	ctx, ended := t.Context(), make(chan error)
	go func() { ended <- serve(ctx, listener, socket, o) }()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
	player, err := net.Dial("udp", socket.LocalAddr().String())
	require.NoError(t, err)
	t.Cleanup(func() { player.Close() })
	return "http://" + listener.Addr().String(), player
}

func exchange(t *testing.T, player net.Conn, sent []byte) string {
	require.NoError(t, player.SetDeadline(time.Now().Add(time.Minute)))
	_, err := player.Write(sent)
	require.NoError(t, err)
	echoed := make([]byte, 4096)
	n, err := player.Read(echoed)
	require.NoError(t, err)
	return string(echoed[:n])
}

func TestItAnswersOverHTTPAndUDP(t *testing.T) {
	url, player := start(t, options{response: "eu-west", rate: 20})
	for path, want := range map[string]string{"/": "eu-west", "/any/path": "eu-west", "/live": "ok"} {
		response, err := http.Post(url+path, "", nil)
		require.NoError(t, err)
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		assert.Equal(t, want, string(body))
	}
	assert.Equal(t, "\x01\x00\x00", exchange(t, player, []byte{1, 0, 0}))
}

func TestLimitsOfAPing(t *testing.T) {
	url, player := start(t, options{rate: 20})
	for _, size := range []int{maxEchoBytes, maxEchoBytes + 1} {
		assert.Len(t, exchange(t, player, make([]byte, size)), maxEchoBytes)
	}
	// net/http allows up to two buffers more.
	for size, want := range map[int]int{maxHeaderBytes: http.StatusOK, maxHeaderBytes + 8<<10: http.StatusRequestHeaderFieldsTooLarge} {
		response, err := http.Get(url + "/?" + strings.Repeat("x", size))
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, want, response.StatusCode)
	}
}

func TestTheSenderThatWasSilentLongestIsForgotten(t *testing.T) {
	now, first := time.Now(), netip.MustParseAddrPort("192.0.2.1:1")
	for senders, forgotten := range map[int]bool{maxSenders: false, maxSenders + 1: true} {
		l := newLimiter(1)
		require.True(t, l.allows(first, now))
		for port := range senders - 1 {
			l.allows(netip.AddrPortFrom(first.Addr().Next(), uint16(port)), now)
		}
		assert.Equal(t, forgotten, l.allows(first, now), "only a new sender has any budget")
	}
}

func TestEachSenderHasABudgetOfItsOwn(t *testing.T) {
	now := time.Now()
	echoed := func(l *limiter, sender string, at time.Time) (count int) {
		for range 100 {
			if l.allows(netip.MustParseAddrPort(sender), at) {
				count++
			}
		}
		return count
	}
	l := newLimiter(20)
	assert.Equal(t, 20, echoed(l, "192.0.2.1:1", now))
	assert.Equal(t, 20, echoed(l, "192.0.2.1:2", now))
	assert.Equal(t, 10, echoed(l, "192.0.2.1:1", now.Add(time.Second/2)))
	assert.Equal(t, 1, echoed(newLimiter(0.5), "192.0.2.1:1", now))
	assert.Zero(t, echoed(newLimiter(0), "192.0.2.1:1", now))
}

func TestOptions(t *testing.T) {
	env := map[string]string{"HTTP_RESPONSE": "hello", "UDP_RATE_LIMIT": "5"}
	getenv := func(name string) string { return env[name] }
	o, err := parseOptions([]string{"--udp-rate-limit=7"}, getenv)
	require.NoError(t, err)
	assert.Equal(t, options{httpAddress: ":8080", udpAddress: ":8080", response: "hello", rate: 7}, o)
	_, err = parseOptions([]string{"--udp-rate-limit=-1"}, getenv)
	assert.ErrorContains(t, err, "--udp-rate-limit")
}
