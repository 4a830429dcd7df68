package service

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/telemetry"
)

func TestABadFlagIsNamed(t *testing.T) {
	for arg, want := range map[string]string{
		"--namespace=Games": "--namespace", "--grpc-address=9000": "--grpc-address", "--tls-hosts=a b": "--tls-hosts",
		"--log-level=loud": "--log-level", "--drain-delay=-1s": "--drain-delay", "serve": `"serve"`,
	} {
		_, err := parseFlags(Options{Name: "test"}, []string{arg})
		require.ErrorContains(t, err, want)
	}
}

func TestALogLineCarriesItsTrace(t *testing.T) {
	var out bytes.Buffer
	ctx := telemetry.WithTraceparent(t.Context(), "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	slog.New(withTraceIDs{slog.NewJSONHandler(&out, nil)}).With("a", 1).InfoContext(ctx, "hello")
	require.Contains(t, out.String(), `"trace_id":"0af7651916cd43dd8448eb211c80319c","span_id":"b7ad6b7169203331"`)
}

func TestRequestsAreCountedByResourceAndNeverByName(t *testing.T) {
	for path, want := range map[string]string{
		"/api/v1/namespaces/games/pods/arena": "pods", "/apis/agones.dev/v1/gameservers": "gameservers",
		"/api/v1/namespaces/games": "namespaces", "/apis/agones.dev/v1": "", "/openid/v1/jwks": "",
	} {
		require.Equal(t, want, resourceOf(path), path)
	}
}
