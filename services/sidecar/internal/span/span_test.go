package span

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sampledParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

func TestTheEndpointFollowsOpenTelemetrysRules(t *testing.T) {
	const general, traces = "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
	for _, c := range []struct {
		env  map[string]string
		want string
	}{
		{nil, ""},
		{map[string]string{general: "http://c:4318/base/"}, "http://c:4318/base/v1/traces"},
		{map[string]string{general: "http://c:4318", traces: "https://t/spans"}, "https://t/spans"},
		{map[string]string{general: "c:4317", "OTEL_EXPORTER_OTLP_INSECURE": "true"}, "http://c:4317/v1/traces"},
		{map[string]string{general: "http://c", "OTEL_SDK_DISABLED": "TRUE"}, ""},
		{map[string]string{general: "http://c", "OTEL_TRACES_EXPORTER": "none"}, ""},
	} {
		s, err := readSettings(func(name string) string { return c.env[name] })
		require.NoError(t, err)
		if c.want == "" {
			assert.Nil(t, s.endpoint)
		} else {
			assert.Equal(t, c.want, s.endpoint.String())
		}
	}
}

func TestSpansBeyondTheQueueAreDropped(t *testing.T) {
	// It is busy sending, as with a slow collector.
	e := &Exporter{sending: true}
	for recorded := 1; recorded <= maxQueued+1; recorded++ {
		e.Record(Span{Parent: sampledParent})
		require.Len(t, e.queued, min(recorded, maxQueued))
	}
}
