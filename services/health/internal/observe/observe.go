// Package observe turns what happens to servers into metrics and spans.
//
// Both are read off a server's stored history, by the leader, so they do not depend on which replica made a change.
package observe

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/telemetry"
)

const (
	// takeoverWindow covers the spans that a killed leader had not sent, and the time until its successor led.
	takeoverWindow = 15 * time.Second
	sweepInterval  = 5 * time.Second
)

// Observer is safe for concurrent use, and never blocks.
type Observer struct {
	sessions  prometheus.Gauge
	batchSize prometheus.Histogram
	conflicts prometheus.Counter
	fleets    *fleetMetrics
}

// New registers the metrics.
func New(registry prometheus.Registerer) *Observer {
	o := &Observer{
		sessions: prometheus.NewGauge(prometheus.GaugeOpts{Name: "stadion_sidecar_sessions", Help: "Sidecars connected to this replica."}),
		batchSize: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "stadion_write_batch_size", Help: "Changes stored in one write.", Buckets: prometheus.ExponentialBuckets(1, 2, 8),
		}),
		conflicts: prometheus.NewCounter(prometheus.CounterOpts{Name: "stadion_write_conflicts_total", Help: "Writes that lost a race."}),
		fleets:    newFleetMetrics(registry),
	}
	registry.MustRegister(o.sessions, o.batchSize, o.conflicts)
	return o
}

// SessionOpened counts a session until the result is called.
func (o *Observer) SessionOpened() (closed func()) {
	o.sessions.Inc()
	return o.sessions.Dec
}

// Inherit is called for each server when this replica starts to lead. A span that its predecessor did send is sent
// again unchanged, and tracing back ends show it once.
func (o *Observer) Inherit(server *healthv1.Server) {
	o.fleets.of(server)
	for _, stay := range staysSince(nil, server.History) {
		if time.Since(stay.next.At.AsTime()) < takeoverWindow {
			traceStay(server, stay)
		}
	}
}

// Sweep drops the series of Fleets that have gone, until ctx ends.
func (o *Observer) Sweep(ctx context.Context, fleets func() map[types.NamespacedName]bool) {
	for ticks := time.Tick(sweepInterval); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks:
			o.fleets.sweep(fleets(), now)
		}
	}
}

// Stored is called on the leader for each version of a server that it learns of, whoever wrote it. Versions may be
// skipped; the history shows the transitions between them.
func (o *Observer) Stored(before, after *healthv1.Server) {
	o.record(after, staysSince(before.History, after.History))
}

// Ended is called once, on the leader, when a server's closing Event is written.
func (o *Observer) Ended(server *healthv1.Server, history []*healthv1.Transition, ending *healthv1.Transition) {
	o.record(server, staysSince(server.History, history))
	o.fleets.ended(server, ending.Cause)
	traceLife(server, history[len(history)-1], ending)
}

func (o *Observer) record(server *healthv1.Server, stays []stay) {
	for _, stay := range stays {
		o.fleets.left(server, stay)
		traceStay(server, stay)
	}
}

// stay is a server's time in one state.
type stay struct{ entry, next *healthv1.Transition }

// span is exact to the millisecond, as the stored history is. Replicas' clocks may differ, so it is kept from running
// backwards.
func (s stay) span() (from, to time.Time) {
	start := millis(s.entry)
	return time.UnixMilli(start), time.UnixMilli(max(start, millis(s.next)))
}

func (s stay) lostMatch() bool {
	return names.IsInUse(s.entry.State) && (s.next.State == names.Unhealthy || s.next.State == names.Error)
}

func millis(t *healthv1.Transition) int64 { return t.At.AsTime().UnixMilli() }

// staysSince returns the stays that have ended in history, but had not in the earlier one.
func staysSince(earlier, history []*healthv1.Transition) []stay {
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		at := slices.IndexFunc(history, func(t *healthv1.Transition) bool { return t.State == last.State && millis(t) == millis(last) })
		if at >= 0 {
			history = history[at:]
		} else {
			// The history has rolled past it, or somebody has written an older copy back.
			history = slices.DeleteFunc(slices.Clone(history), func(t *healthv1.Transition) bool { return millis(t) < millis(last) })
		}
	}
	var stays []stay
	for i := 1; i < len(history); i++ {
		stays = append(stays, stay{history[i-1], history[i]})
	}
	return stays
}

func lifeOf(server *healthv1.Server) telemetry.Life { return telemetry.Life(server.Uid) }
