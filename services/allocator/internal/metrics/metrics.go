// Package metrics declares what the allocator exports.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	controllermetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"stadion.dev/stadion/internal/telemetry"
)

var factory = promauto.With(controllermetrics.Registry)

// The names, labels and buckets of these two are what Agones' dashboards query.
var (
	agonesLabels = []string{"fleet_name", "cluster_name", "is_multicluster", "status", "scheduling_strategy"}

	duration = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "agones_gameserver_allocations_duration_seconds",
		Help:    "Time to answer an allocation request.",
		Buckets: telemetry.LatencyBuckets(),
	}, agonesLabels)
	Attempts = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "agones_gameserver_allocations_retry_total",
		Help:    "Servers asked for each successful allocation.",
		Buckets: []float64{1, 2, 3, 4, 5},
	}, agonesLabels).WithLabelValues("", "", "", "Success", "")
)

// Agones' view of the public gRPC server.
var (
	RPCs = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "agones_grpc_io_server_completed_rpcs", Help: "Calls that the public gRPC server has answered.",
	}, []string{"grpc_server_method", "grpc_server_status"})
	RPCLatency  = byMethod("server_latency", "Milliseconds to answer a call.", prometheus.ExponentialBuckets(0.5, 2, 16))
	RPCReceived = byMethod("received_bytes_per_rpc", "Size of a request.", prometheus.ExponentialBuckets(256, 4, 7))
	RPCSent     = byMethod("sent_bytes_per_rpc", "Size of a reply.", prometheus.ExponentialBuckets(256, 4, 7))
)

// Stadion's own.
var (
	Failures = counters("failures_total", "Requests that failed, by reason.", "reason")
	Retries  = counters("retries_total",
		"Steps taken again: after a lost claim (claimed), a server's refusal (refused) or a call with no answer (unanswered).", "cause")
	Repeats = counters("repeats_total", "Requests answered with the allocation that their key already had.").WithLabelValues()
	Orphans = counters("possible_orphans_total",
		"Allocations that may have been stored though no caller was told, in this cluster (local) or another (remote).", "where")
	RemoteCalls = counters("remote_calls_total", "Calls to other clusters' allocators, by gRPC code.", "cluster_name", "code")
	RedisErrors = counters("redis_errors_total", "Calls to Redis that failed or were too slow.").WithLabelValues()

	InFlight = gauges("requests_in_flight", "Requests being served, waiting ones included.").WithLabelValues()
	Waiters  = gauges("waiters", "Requests that are waiting for a server.").WithLabelValues()
	Servers  = gauges("servers", "Servers that health has reported.").WithLabelValues()
	Synced   = gauges("synced", "Whether the leader of health has reported every server.").WithLabelValues()
	// RedisUp has no series unless Redis is configured.
	RedisUp = gauges("redis_up", "Whether claims go through Redis. At 0, allocation goes on without it.")
)

func counters(name, help string, labels ...string) *prometheus.CounterVec {
	return factory.NewCounterVec(prometheus.CounterOpts{Namespace: "stadion", Subsystem: "allocator", Name: name, Help: help}, labels)
}

func gauges(name, help string, labels ...string) *prometheus.GaugeVec {
	return factory.NewGaugeVec(prometheus.GaugeOpts{Namespace: "stadion", Subsystem: "allocator", Name: name, Help: help}, labels)
}

func byMethod(name, help string, buckets []float64) *prometheus.HistogramVec {
	options := prometheus.HistogramOpts{Name: "agones_grpc_io_server_" + name, Help: help, Buckets: buckets}
	return factory.NewHistogramVec(options, []string{"grpc_server_method"})
}
