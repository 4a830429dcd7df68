package telemetry_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"stadion.dev/stadion/internal/telemetry"
)

func TestOnlyATraceparentBecomesALink(t *testing.T) {
	links := func(traceparent string) []trace.Link {
		config := trace.NewSpanStartConfig(telemetry.LinkTo(traceparent))
		return config.Links()
	}
	require.Empty(t, links(""))
	require.Empty(t, links("nonsense"))
	found := links("00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	require.Len(t, found, 1)
	require.Equal(t, "0af7651916cd43dd8448eb211c80319c", found[0].SpanContext.TraceID().String())
}
