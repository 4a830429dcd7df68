package integration

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/metadata"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/telemetry"
)

// observed is a cluster with Redis that sends its traces to a Jaeger, and is scraped by a Prometheus.
type observed struct {
	*testenv.Env
	jaeger     testenv.Jaeger
	prometheus testenv.Prometheus
}

func TestObservability(t *testing.T) {
	t.Parallel()
	jaeger, redis := testenv.StartJaeger(t), testenv.StartRedis(t)
	env := testenv.Private(t, []string{"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_ENDPOINT=" + jaeger.OTLPGRPC},
		"--redis="+redis.Address, "--service-flag=allocator=--redis-password-secret="+redisSecret)
	prometheus := env.StartPrometheus()
	run := func(name string, test func(observed)) {
		t.Run(name, func(t *testing.T) { test(observed{env.For(t), jaeger, prometheus}) })
	}
	run("a match and a crash are each one trace, linked with the allocation's", observed.lives)
	run("a life's trace is whole though health is killed during it", observed.lifeAcrossAKill)
	run("mass health failures do not look like matches ending", observed.massFailure)
	run("every query of the dashboards and alerts finds its data", observed.queries)
	run("no key or token reaches a trace, even when its call fails", func(o observed) { o.secrets(redis.Address) })
}

func traceIDOf(gs *agonesv1.GameServer) string { return telemetry.Life(gs.UID).TraceID().String() }

// requireLife waits until a server's trace is whole: a root with the ending's cause, these states and causes in
// order and without a gap, and no span without its parent.
func (o observed) requireLife(gs *agonesv1.GameServer, ending string, states ...string) (life testenv.Trace) {
	testenv.Eventually(o.T, func(c *assert.CollectT) {
		life = o.jaeger.Trace(c, traceIDOf(gs))
		root := life.Span(c, telemetry.SpanLife)
		require.Equal(c, ending, root.Tag(string(telemetry.Cause)))
		var found []string
		end := root.StartTime
		for _, span := range life {
			if span.SpanID != root.SpanID {
				require.True(c, slices.ContainsFunc(life, func(s testenv.Span) bool { return s.SpanID == span.Parent() }), "%s has no parent", span.Name)
			}
			if span.Tag(string(telemetry.State)) == span.Name {
				require.Equal(c, end, span.StartTime, "a gap or an overlap before %s", span.Name)
				end += span.Duration
				if !names.IsStarting(span.Name) {
					found = append(found, span.Name+" "+span.Tag(string(telemetry.Cause)).(string))
				}
			}
		}
		require.Equal(c, states, found)
	})
	return life
}

// allocate takes a server as a matchmaker would that is in the middle of this trace.
func (o observed) allocate(traceID string) *agonesv1.GameServer {
	request := o.Request(nil)
	request.WaitSeconds = 50
	ctx := metadata.AppendToOutgoingContext(o.T.Context(), "traceparent", traceparentIn(traceID))
	response, err := o.Allocator(0).Allocate(ctx, request)
	require.NoError(o.T, err)
	gs := testenv.GameServer(response.GameServerName)
	o.Get(gs)
	return gs
}

func (o observed) allocateOverREST(traceID string) *agonesv1.GameServer {
	request, err := http.NewRequestWithContext(o.T.Context(), http.MethodPost, o.AllocatorHTTP[0]+"/gameserverallocation",
		strings.NewReader(`{"namespace": "`+o.Namespace+`", "waitSeconds": 50}`))
	require.NoError(o.T, err)
	request.Header.Set("traceparent", traceparentIn(traceID))
	response, err := http.DefaultClient.Do(request)
	require.NoError(o.T, err)
	defer response.Body.Close()
	require.Equal(o.T, http.StatusOK, response.StatusCode)
	var reply struct{ GameServerName string }
	require.NoError(o.T, json.NewDecoder(response.Body).Decode(&reply))
	gs := testenv.GameServer(reply.GameServerName)
	o.Get(gs)
	return gs
}

func traceparentIn(traceID string) string { return "00-" + traceID + "-b7ad6b7169203331-01" }

func (o observed) lives() {
	const matchmaker = "0af7651916cd43dd8448eb211c80319c"
	fleet := o.ReadyFleet("arena", 2)
	const restMatchmaker = "1af7651916cd43dd8448eb211c80319c"
	match, crash := o.allocate(matchmaker), o.allocateOverREST(restMatchmaker)
	o.Say(match, "EXIT")
	o.Say(crash, "CRASH")
	life := o.requireLife(match, names.CauseSDKShutdown, "Ready SDKReady", "Allocated Allocation", "Shutdown SDKShutdown")
	o.AwaitGone(crash)
	failed := o.requireLife(crash, names.CauseCrash, "Ready SDKReady", "Allocated Allocation", "Unhealthy Crash")
	require.Equal(o.T, true, failed.Span(o.T, telemetry.SpanLife).Tag("error"))
	require.Nil(o.T, life.Span(o.T, telemetry.SpanLife).Tag("error"))

	idle := o.AwaitServers(2, names.Ready)[0]
	o.Edit(fleet, func() { fleet.Spec.Replicas = 0 })
	// Until the fleet service has seen that, it would replace a match that ends.
	o.Await(fleet, func(c *assert.CollectT) { require.Equal(c, fleet.Generation, fleet.Status.ObservedGeneration) })
	o.requireLife(idle, names.CauseScaleDown, "Ready SDKReady", "Shutdown ScaleDown")

	testenv.Eventually(o.T, func(c *assert.CollectT) {
		allocation := o.jaeger.Trace(c, matchmaker)
		for name, service := range map[string]string{
			telemetry.SpanAllocate: names.AllocatorService, telemetry.SpanClaim: names.AllocatorService,
			telemetry.SpanWrite: names.HealthService, "sidecar.Deliver": names.SidecarContainer,
		} {
			require.Equal(c, service, allocation.Span(c, name).Service)
		}
		require.Contains(c, allocation.Links(), traceIDOf(match))
		require.Contains(c, o.jaeger.Trace(c, traceIDOf(match)).Links(), matchmaker)
		require.Contains(c, o.jaeger.Trace(c, restMatchmaker).Links(), traceIDOf(crash))

		decisions := o.jaeger.Trace(c, traceIDOf(idle)).Links()
		require.Len(c, decisions, 2, "one decision made it, and one removed it")
		for _, id := range decisions {
			decision := o.jaeger.Trace(c, id)
			require.Equal(c, names.FleetService, decision.Span(c, telemetry.SpanScale).Service)
			require.Contains(c, decision.Links(), traceIDOf(idle))
		}
	})
}

func (o observed) lifeAcrossAKill() {
	o.ReadyServer("survivor")
	gs := o.allocate("2af7651916cd43dd8448eb211c80319c")
	o.Restart(syscall.SIGKILL, "health-0", "health-1")
	testenv.Eventually(o.T, func(c *assert.CollectT) { o.jaeger.Trace(c, traceIDOf(gs)).Span(c, names.Ready) })
	o.AwaitSession(gs)
	o.Say(gs, "EXIT")
	o.requireLife(gs, names.CauseSDKShutdown, "Ready SDKReady", "Allocated Allocation", "Shutdown SDKShutdown")
}

func (o observed) massFailure() {
	unit := 3
	if testenv.Long() {
		unit = 10
	}
	fleet := o.ReadyFleet("doomed", int32(5*unit), withHealth(agonesv1.Health{InitialDelaySeconds: 1, PeriodSeconds: 2, FailureThreshold: 3}))
	for range 5 * unit {
		o.Allocate(nil)
	}
	o.Edit(fleet, func() { fleet.Spec.Replicas = 0 })
	// Until the fleet service has seen that, it would replace a match that ends.
	o.Await(fleet, func(c *assert.CollectT) { require.Equal(c, fleet.Generation, fleet.Status.ObservedGeneration) })
	ours := `{namespace="` + o.Namespace + `", fleet_name="doomed"}`
	testenv.Eventually(o.T, func(c *assert.CollectT) {
		require.Equal(c, map[string]float64{"": 0}, o.prometheus.Query(c, "stadion_matches_lost_total"+ours, ""))
	})

	servers, causes := o.AwaitServers(5*unit, names.Allocated), map[string]string{}
	for i, gs := range servers {
		switch i % 5 {
		case 0, 1:
			causes[gs.Name] = names.CauseSDKShutdown
			o.Say(gs, "EXIT")
		case 2, 3:
			causes[gs.Name] = names.CauseMissedPings
			o.Say(gs, "UNHEALTHY")
		default:
			causes[gs.Name] = names.CauseOOMKilled
			o.reportOOMKill(gs)
		}
	}
	for _, gs := range servers {
		o.AwaitGone(gs)
		o.AwaitEvent(gs.Name, causes[gs.Name])
	}
	n := float64(unit)
	testenv.Eventually(o.T, func(c *assert.CollectT) {
		require.Equal(c, map[string]float64{names.CauseSDKShutdown: 2 * n, names.CauseMissedPings: 2 * n, names.CauseOOMKilled: n},
			o.prometheus.Query(c, "stadion_gameserver_endings_total"+ours+" > 0", "cause"))
		require.Equal(c, 5*n, o.prometheus.Query(c, "agones_gameservers_total"+ours, "type")[names.Allocated])
		require.Contains(c, o.prometheus.Query(c, "ALERTS"+ours, "alertname"), "StadionMatchesLost")
	})

	o.Delete(fleet)
	if testenv.Long() {
		testenv.Eventually(o.T, func(c *assert.CollectT) {
			require.Empty(c, o.prometheus.Query(c, `count by (__name__) ({__name__=~"(agones|stadion)_.*", namespace="`+o.Namespace+`"})`, "__name__"))
		})
	}
}

// reportOOMKill writes what a kubelet would, since a game that runs as a process has no memory limit.
func (o observed) reportOOMKill(gs *agonesv1.GameServer) {
	pod := o.Pod(gs.Name)
	patch := client.MergeFrom(pod.DeepCopy())
	game := &pod.Status.ContainerStatuses[0]
	game.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: 137, Reason: "OOMKilled", StartedAt: game.State.Running.StartedAt, FinishedAt: metav1.Now(),
	}}
	require.NoError(o.T, o.Client.Status().Patch(o.T.Context(), pod, patch))
}
