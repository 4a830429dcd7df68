package main

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestItAnswersOverHTTPAndUDP(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	ended := make(chan error)
	go func() { ended <- serve(t.Context(), listener, socket, options{response: "eu-west", rate: 20}) }()
	t.Cleanup(func() { assert.NoError(t, <-ended) })

	for path, want := range map[string]string{"/": "eu-west", "/any/path": "eu-west", "/live": "ok"} {
		response, err := http.Post("http://"+listener.Addr().String()+path, "", nil)
		require.NoError(t, err)
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		assert.Equal(t, want, string(body))
	}

	player, err := net.Dial("udp", socket.LocalAddr().String())
	require.NoError(t, err)
	defer player.Close()
	require.NoError(t, player.SetDeadline(time.Now().Add(time.Minute)))
	for _, sent := range [][]byte{{1, 0, 0, 0}, bytes.Repeat([]byte("x"), 2000)} {
		_, err = player.Write(sent)
		require.NoError(t, err)
		echoed := make([]byte, 4096)
		n, err := player.Read(echoed)
		require.NoError(t, err)
		assert.Equal(t, sent[:min(len(sent), maxEchoBytes)], echoed[:n])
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
