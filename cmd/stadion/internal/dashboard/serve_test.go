package dashboard

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/cmd/stadion/internal/exit"
)

func serve(t *testing.T, see func() world) *httptest.Server {
	server := httptest.NewServer(handler(see, Options{Cluster: "test", TraceURL: "http://127.0.0.1/trace/{traceID}"}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

func statusOf(t *testing.T, method, url string, headers map[string]string) int {
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	require.NoError(t, err)
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	request.Host = headers["Host"]
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { response.Body.Close() })
	require.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'")
	return response.StatusCode
}

func TestOnlyThePageItselfIsAnswered(t *testing.T) {
	url := serve(t, func() world { return world{} }).URL
	link := map[string]string{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
	for name, test := range map[string]struct {
		method, path string
		headers      map[string]string
		want         int
	}{
		"its own request":           {"GET", "/api/live", map[string]string{"Origin": url, "Sec-Fetch-Site": "same-origin"}, 200},
		"through a forwarded port":  {"GET", "/", map[string]string{"Host": "localhost:1"}, 200},
		"a link to the page":        {"GET", "/", link, 200},
		"a link to the data":        {"GET", "/api/live", link, 403},
		"another host name":         {"GET", "/api/live", map[string]string{"Host": "other.test"}, 403},
		"a name that begins as its": {"GET", "/", map[string]string{"Host": "127.0.0.1.other.test"}, 403},
		"another origin":            {"GET", "/api/live", map[string]string{"Origin": "http://other.test"}, 403},
		"another port's page":       {"GET", "/api/live", map[string]string{"Sec-Fetch-Site": "same-site"}, 403},
		"a write":                   {"POST", "/api/live", nil, 405},
		"a bad window":              {"GET", "/api/live?window=0s", nil, 400},
	} {
		require.Equal(t, test.want, statusOf(t, test.method, url+test.path, test.headers), name)
	}
}

func TestAStreamBeyondTheLimitIsRefused(t *testing.T) {
	url := serve(t, func() world { return world{} }).URL + "/api/live"
	for range maxStreams {
		require.Equal(t, http.StatusOK, statusOf(t, "GET", url, nil))
	}
	require.Equal(t, http.StatusServiceUnavailable, statusOf(t, "GET", url, nil))
}

func TestItListensOnlyOnLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "8090"} {
		_, err := Listen(address)
		require.Equal(t, exit.Usage, exit.CodeOf(err), address)
	}
	listener, err := Listen("127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
}
