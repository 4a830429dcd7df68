package observe

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/telemetry"
)

// about names a server. It holds nothing that changes during a life, so that a span sent twice is the same span.
func about(server *healthv1.Server, more ...attribute.KeyValue) trace.SpanStartOption {
	return trace.WithAttributes(append(more,
		telemetry.Namespace.String(server.Namespace), telemetry.Server.String(server.Name), telemetry.ServerUID.String(server.Uid),
		telemetry.Fleet.String(cmp.Or(server.Labels[names.FleetLabel], telemetry.NoFleet)),
	)...)
}

// export sends a span whose times are known, with the transition that explains it.
func export(server *healthv1.Server, id trace.SpanID, name string, from, to time.Time, why *healthv1.Transition, more ...attribute.KeyValue) {
	span := lifeOf(server).StartWithID(id, name, trace.WithTimestamp(from), about(server, append(more,
		telemetry.State.String(why.State), telemetry.Cause.String(why.Cause), telemetry.Message.String(why.Message))...))
	if why.State == names.Unhealthy || why.State == names.Error {
		span.SetStatus(codes.Error, why.Cause)
	}
	span.End(trace.WithTimestamp(to))
}

func traceStay(server *healthv1.Server, stay stay) {
	if telemetry.Enabled() {
		from, to := stay.span()
		export(server, lifeOf(server).State(stay.entry.State, from), stay.entry.State, from, to, stay.entry)
	}
}

func traceLife(server *healthv1.Server, gone, ending *healthv1.Transition) {
	if telemetry.Enabled() {
		export(server, lifeOf(server).Root(), telemetry.SpanLife, server.CreatedAt.AsTime(), gone.At.AsTime(), ending, telemetry.Node.String(server.NodeName))
	}
}

// startInState starts a span in a server's life, under its present state.
func startInState(ctx context.Context, server *healthv1.Server, name string, more ...attribute.KeyValue) trace.Span {
	state, entered := server.State, server.CreatedAt
	if n := len(server.History); n > 0 {
		state, entered = server.History[n-1].State, server.History[n-1].At
	}
	life := lifeOf(server)
	_, span := life.StartUnder(ctx, life.State(state, entered.AsTime()), name, about(server, more...))
	return span
}

func end(span trace.Span, err error) {
	switch {
	case apierrors.IsConflict(err):
		span.SetAttributes(telemetry.Outcome.String("Conflict"))
	case err != nil:
		span.SetStatus(codes.Error, err.Error())
	}
	span.End()
}

// Trace runs work as a span under a server's present state.
func Trace(server *healthv1.Server, name string, work func() error) error {
	if !telemetry.Enabled() {
		return work()
	}
	span := startInState(context.Background(), server, name)
	err := work()
	end(span, err)
	return err
}

// Write is one attempt to store a server.
type Write struct {
	observer    *Observer
	changes     int
	spans       []trace.Span
	traceparent string
}

// StartWrite is called with a server as it is stored and as it is about to be, and the contexts of the callers whose
// changes the write holds. Each caller's trace gets a span, linked both ways with one in the server's life. A write
// with neither a traced caller nor a new state gets none, or a chatty game's trace would grow without end.
func (o *Observer) StartWrite(before, after *healthv1.Server, changes int, callers []context.Context) Write {
	w := Write{observer: o, changes: changes}
	if !telemetry.Enabled() {
		return w
	}
	details := []attribute.KeyValue{telemetry.BatchSize.Int(changes), telemetry.State.String(after.State)}
	for _, caller := range callers {
		from := trace.SpanContextFromContext(caller)
		if !from.IsSampled() {
			continue
		}
		ctx, span := telemetry.Tracer().Start(caller, telemetry.SpanWrite, about(after, details...))
		w.spans = append(w.spans, span)
		if from.TraceID() != lifeOf(after).TraceID() {
			w.spans = append(w.spans, startInState(ctx, before, telemetry.SpanWrite, details...))
			w.traceparent = cmp.Or(w.traceparent, telemetry.Traceparent(ctx))
		}
	}
	if len(w.spans) == 0 && before.State != after.State {
		w.spans = append(w.spans, startInState(context.Background(), before, telemetry.SpanWrite, details...))
	}
	return w
}

// Traceparent is what the sidecar continues the trace from. A version has one delivery, so the first caller gets it.
func (w Write) Traceparent() string { return w.traceparent }

// End records the outcome.
func (w Write) End(err error) {
	if err == nil {
		w.observer.batchSize.Observe(float64(w.changes))
	} else if apierrors.IsConflict(err) {
		w.observer.conflicts.Inc()
	}
	for _, span := range w.spans {
		end(span, err)
	}
}
