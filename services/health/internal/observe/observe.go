// Package observe turns what happens to servers into metrics and spans.
package observe

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/telemetry"
)

// Observer is safe for concurrent use, and never blocks.
type Observer struct {
	sessions    prometheus.Gauge
	batchSize   prometheus.Histogram
	conflicts   prometheus.Counter
	transitions *prometheus.CounterVec
	endings     *prometheus.CounterVec
}

// New registers the metrics.
func New(registry prometheus.Registerer) *Observer {
	o := &Observer{
		sessions: prometheus.NewGauge(prometheus.GaugeOpts{Name: "stadion_sidecar_sessions", Help: "Sidecars connected to this replica."}),
		batchSize: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "stadion_write_batch_size", Help: "Changes stored in one write.", Buckets: prometheus.ExponentialBuckets(1, 2, 8),
		}),
		conflicts: prometheus.NewCounter(prometheus.CounterOpts{Name: "stadion_write_conflicts_total", Help: "Writes that lost a race."}),
		transitions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "stadion_gameserver_transitions_total", Help: "Entries into a state.",
		}, []string{"state"}),
		endings: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "stadion_gameserver_endings_total", Help: "Servers that have gone, by what ended them.",
		}, []string{"cause"}),
	}
	registry.MustRegister(o.sessions, o.batchSize, o.conflicts, o.transitions, o.endings)
	return o
}

// SessionOpened counts a session until the result is called.
func (o *Observer) SessionOpened() (closed func()) {
	o.sessions.Inc()
	return o.sessions.Dec
}

// Stored is called on the leader for each version of a server that it learns of, whoever wrote it. Versions may be
// skipped; the history shows the transitions between them.
func (o *Observer) Stored(before, after *healthv1.Server) {
	if before.State != after.State {
		o.transitions.WithLabelValues(after.State).Inc()
	}
}

// Ended is called once, on the leader, when a server's closing Event is written.
func (o *Observer) Ended(_ *healthv1.Server, _ []*healthv1.Transition, ending *healthv1.Transition) {
	o.endings.WithLabelValues(ending.Cause).Inc()
}

// Write is one attempt to store a server.
type Write struct {
	observer *Observer
	ctx      context.Context
	changes  int
}

// StartWrite is called with the server that is about to be stored, and the contexts of the callers whose changes it holds.
func (o *Observer) StartWrite(_ *healthv1.Server, changes int, callers []context.Context) Write {
	write := Write{observer: o, ctx: context.Background(), changes: changes}
	if len(callers) > 0 {
		write.ctx = context.WithoutCancel(callers[0])
	}
	return write
}

// Context outlives the callers, since a write that has started must be seen through.
func (w Write) Context() context.Context { return w.ctx }

// Traceparent is what the sidecar continues the trace from.
func (w Write) Traceparent() string { return telemetry.Traceparent(w.ctx) }

// End records the outcome.
func (w Write) End(err error) {
	if err == nil {
		w.observer.batchSize.Observe(float64(w.changes))
	} else if apierrors.IsConflict(err) {
		w.observer.conflicts.Inc()
	}
}
