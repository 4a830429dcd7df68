package telemetry

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"
	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

type collector struct {
	collectorv1.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans map[string]*tracev1.Span
}

func (c *collector) Export(_ context.Context, request *collectorv1.ExportTraceServiceRequest) (*collectorv1.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, span := range request.ResourceSpans[0].ScopeSpans[0].Spans {
		c.spans[span.Name] = span
	}
	return &collectorv1.ExportTraceServiceResponse{}, nil
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var request collectorv1.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err == nil && proto.Unmarshal(body, &request) == nil {
		_, _ = c.Export(r.Context(), &request)
	}
}

func (c *collector) span(name string) *tracev1.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spans[name]
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func start(t *testing.T, protocol, endpoint string) {
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "10")
	stop, err := Start(t.Context(), "test")
	require.NoError(t, err)
	t.Cleanup(stop)
}

func TestWorkInALifeIsLinkedBothWaysOverEitherProtocol(t *testing.T) {
	c := &collector{spans: map[string]*tracev1.Span{}}
	overHTTP, overGRPC, listener := httptest.NewServer(c), grpc.NewServer(), listen(t)
	t.Cleanup(overHTTP.Close)
	t.Cleanup(overGRPC.Stop)
	collectorv1.RegisterTraceServiceServer(overGRPC, c)
	go func() { _ = overGRPC.Serve(listener) }()

	life := Life("abc")
	require.Equal(t, "ba7816bf8f01cfea414140de5dae2223", life.TraceID().String())
	for protocol, endpoint := range map[string]string{"http/protobuf": overHTTP.URL, "grpc": "http://" + listener.Addr().String()} {
		t.Run(protocol, func(t *testing.T) {
			start(t, protocol, endpoint)
			ctx, cause := Tracer().Start(t.Context(), protocol+" cause")
			_, work := life.Start(ctx, protocol+" work")
			work.End()
			cause.End()
			life.StartWithID(life.Root(), protocol+" root").End()
			require.Eventually(t, func() bool { return c.span(protocol+" root") != nil }, time.Minute, time.Millisecond)

			root, from, to := c.span(protocol+" root"), c.span(protocol+" cause"), c.span(protocol+" work")
			require.Equal(t, life.TraceID(), trace.TraceID(to.TraceId))
			require.Equal(t, root.SpanId, to.ParentSpanId)
			require.Empty(t, root.ParentSpanId)
			require.Equal(t, [][]byte{to.SpanId, from.SpanId}, [][]byte{from.Links[0].SpanId, to.Links[0].SpanId})
		})
	}
}

func TestALifeIsSampledWholeOrNotAtAllAndASilentCollectorBlocksNothing(t *testing.T) {
	t.Setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
	t.Setenv("OTEL_TRACES_SAMPLER_ARG", "0.25")
	t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "16")
	start(t, "", "http://"+listen(t).Addr().String())
	caller := WithTraceparent(t.Context(), "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	sampled := 0
	for i := range 2000 {
		life := Life(fmt.Sprint("uid-", i))
		root := life.StartWithID(life.Root(), SpanLife)
		_, work := life.Start(caller, SpanWrite)
		require.Equal(t, root.IsRecording(), work.IsRecording())
		if root.IsRecording() {
			sampled++
		}
		work.End()
		root.End()
	}
	require.InDelta(t, 500, sampled, 75)
}

func TestSpansWaitForABusyCollectorUpToTheQueuesSize(t *testing.T) {
	c, busy, free := &collector{spans: map[string]*tracev1.Span{}}, make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() {
		close(busy)
		<-free
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stall()
		c.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	start(t, "", server.URL)
	record := func(name string) {
		_, span := Tracer().Start(t.Context(), name)
		span.End()
	}
	await := func(name string) {
		require.Eventually(t, func() bool { return c.span(name) != nil }, time.Minute, time.Millisecond, name)
	}

	record("being sent")
	<-busy
	for n := 1; n <= 8193; n++ {
		record(strconv.Itoa(n))
	}
	close(free)
	await("8192")
	// Spans are sent in order, so any that was kept arrives before this one.
	record("later")
	await("later")
	require.NotNil(t, c.span("1"))
	require.Nil(t, c.span("8193"))
}

func TestTracingIsOffWithoutAnEndpointAndABadSettingIsNamed(t *testing.T) {
	start(t, "", "")
	require.False(t, Enabled())
	require.Empty(t, ServerOptions())

	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listen(t).Addr().String())
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "thrift")
	_, err := Start(t.Context(), "test")
	require.ErrorContains(t, err, `"thrift"`)
}
