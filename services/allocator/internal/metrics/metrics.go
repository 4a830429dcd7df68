// Package metrics declares what the allocator exports.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	controllermetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

var factory = promauto.With(controllermetrics.Registry)

// The names, labels and buckets of these two are what Agones' dashboards query.
var (
	agonesLabels = []string{"fleet_name", "cluster_name", "is_multicluster", "status", "scheduling_strategy"}

	Duration = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "agones_gameserver_allocations_duration_seconds",
		Help:    "Time to answer an allocation request.",
		Buckets: []float64{0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2, 3},
	}, agonesLabels)
	Attempts = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "agones_gameserver_allocations_retry_total",
		Help:    "Servers asked for each successful allocation.",
		Buckets: []float64{1, 2, 3, 4, 5},
	}, agonesLabels).WithLabelValues("", "", "", "Success", "")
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
