package main

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/session/sessiontest"
)

func TestThePortsListenWithoutHealthAndSIGTERMFlushesTheQueue(t *testing.T) {
	t.Parallel()
	holder := sessiontest.Start(t, sessiontest.NewServer(), sessiontest.Away)
	p := launchInPod(t, holder)
	_, grpcPort, _ := strings.Cut(p.GRPC, ":")
	_, httpPort, _ := strings.Cut(p.HTTP, ":")
	require.NoError(t, exec.Command(program, "--await", "--grpc-port="+grpcPort, "--http-port="+httpPort).Run())
	require.NoError(t, p.game.SetLabel(t.Context(), "winner", "blue"))
	require.NoError(t, p.game.Shutdown(t.Context()))

	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	holder.Set(sessiontest.Serving)
	require.NoError(t, p.Wait())
	state := holder.State()
	assert.Equal(t, names.Shutdown, state.Server.GetState())
	assert.Equal(t, "blue", state.Server.GetLabels()[names.SDKPrefix+"winner"])
	assert.Equal(t, "Bearer token", state.Tokens[0])
}

func TestAwaitFailsIfNothingListens(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	ended, end := context.WithCancel(t.Context())
	end()
	assert.ErrorContains(t, awaitPort(ended, listener.Addr().String()), "does not listen on "+listener.Addr().String())
}

func TestASilentGameIsReported(t *testing.T) {
	t.Parallel()
	server := sessiontest.NewServer()
	server.Health = &healthv1.HealthPolicy{PeriodSeconds: 1, FailureThreshold: 1}
	holder := sessiontest.Start(t, server, sessiontest.Serving)
	launchInPod(t, holder)
	holder.StartGame()
	state := holder.Await(t, func(s sessiontest.State) bool { return s.Server.GetState() == names.Unhealthy })
	assert.NotNil(t, state.Calls[0].GetChange().GetMissedPings().GetGameStartedAt())
}

// collector takes traces over both of OTLP's protocols.
type collector struct {
	collectorv1.UnimplementedTraceServiceServer
	got chan *collectorv1.ExportTraceServiceRequest
}

func (c collector) Export(ctx context.Context, request *collectorv1.ExportTraceServiceRequest) (*collectorv1.ExportTraceServiceResponse, error) {
	if strings.Join(metadata.ValueFromIncomingContext(ctx, "tenant"), "") == "a b" {
		c.got <- request
	}
	return &collectorv1.ExportTraceServiceResponse{}, nil
}

func (c collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := &collectorv1.ExportTraceServiceRequest{}
	if r.URL.Path == "/v1/traces" && r.Header.Get("Tenant") == "a b" && proto.Unmarshal(body, request) == nil {
		c.got <- request
	}
}

func TestASampledAllocationGetsASpanOfTheSidecar(t *testing.T) {
	const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			c := collector{got: make(chan *collectorv1.ExportTraceServiceRequest, 2)}
			server := httptest.NewUnstartedServer(c)
			if protocol == "grpc" {
				grpcServer := grpc.NewServer()
				collectorv1.RegisterTraceServiceServer(grpcServer, c)
				server.Config.Handler, server.Config.Protocols = grpcServer, new(http.Protocols)
				server.Config.Protocols.SetUnencryptedHTTP2(true)
			}
			server.Start()
			defer server.Close()

			holder := sessiontest.Start(t, sessiontest.NewServer(), sessiontest.Serving)
			p := launchInPod(t, holder,
				"OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_EXPORTER_OTLP_HEADERS=tenant=a%20b")
			require.NoError(t, p.game.Ready(t.Context()))
			holder.Await(t, func(s sessiontest.State) bool { return s.Server.GetState() == names.Ready })
			holder.Allocate(&healthv1.Allocation{Id: "unsampled"}, "00-"+traceID+"-1111111111111111-00")
			holder.Allocate(&healthv1.Allocation{Id: "sampled"}, "00-"+traceID+"-"+parentID+"-01")

			exported := (<-c.got).GetResourceSpans()[0]
			assert.Equal(t, "stadion-sidecar", exported.GetResource().GetAttributes()[0].GetValue().GetStringValue())
			spans := exported.GetScopeSpans()[0].GetSpans()
			require.Len(t, spans, 1)
			assert.Equal(t, traceID, hex.EncodeToString(spans[0].GetTraceId()))
			assert.Equal(t, parentID, hex.EncodeToString(spans[0].GetParentSpanId()))
		})
	}
}
