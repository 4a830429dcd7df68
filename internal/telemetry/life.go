package telemetry

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/trace"
)

// Life is the trace of one GameServer, named by its UID. Its ids are all derived, so any process can add to it, before
// or after a restart, with nothing stored.
type Life string

// TraceID is the first 16 bytes of the SHA-256 of the UID.
func (l Life) TraceID() trace.TraceID {
	sum := sha256.Sum256([]byte(l))
	return trace.TraceID(sum[:16])
}

// Root is the id of the span that covers the whole life. It is exported when the server is gone.
func (l Life) Root() trace.SpanID { return l.spanID("") }

// State is the id of the span of the state that was entered at that time. It is exported when the state is left.
func (l Life) State(state string, entered time.Time) trace.SpanID {
	return l.spanID(state + strconv.FormatInt(entered.UnixMilli(), 10))
}

func (l Life) spanID(name string) trace.SpanID {
	sum := sha256.Sum256([]byte(string(l) + "/" + name))
	return trace.SpanID(sum[:8])
}

// Link points at the life from a span of another trace.
func (l Life) Link() trace.Link {
	link := trace.Link{SpanContext: trace.NewSpanContext(trace.SpanContextConfig{TraceID: l.TraceID(), SpanID: l.Root(), Remote: true})}
	link.Attributes = append(link.Attributes, ServerUID.String(string(l)))
	return link
}

// Start starts a span in the life, under its root. If ctx has a span of another trace, the two are linked both ways.
func (l Life) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	return l.StartUnder(ctx, l.Root(), name, options...)
}

// StartUnder is Start with a chosen parent.
func (l Life) StartUnder(ctx context.Context, parent trace.SpanID, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if !Enabled() {
		return Tracer().Start(ctx, name)
	}
	origin := trace.SpanFromContext(ctx)
	ctx, span := Tracer().Start(l.under(ctx, parent), name, options...)
	if from := origin.SpanContext(); from.IsSampled() && span.IsRecording() && from.TraceID() != l.TraceID() {
		span.AddLink(trace.Link{SpanContext: from})
		origin.AddLink(trace.Link{SpanContext: span.SpanContext()})
	}
	return ctx, span
}

// StartWithID starts the root, or a span directly under it, with a chosen id.
func (l Life) StartWithID(id trace.SpanID, name string, options ...trace.SpanStartOption) trace.Span {
	ctx := context.Background()
	if id != l.Root() {
		ctx = l.under(ctx, l.Root())
	}
	_, span := Tracer().Start(context.WithValue(ctx, chosenKey{}, chosenIDs{l.TraceID(), id}), name, options...)
	return span
}

// under makes parent the current span. Whether the life is sampled is the sampler's verdict on its root, which for a
// ratio is the same in every process. The SDK does not expose its sampler, so a root is started and never ended.
func (l Life) under(ctx context.Context, parent trace.SpanID) context.Context {
	flags := l.StartWithID(l.Root(), SpanLife).SpanContext().TraceFlags()
	return trace.ContextWithSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: l.TraceID(), SpanID: parent, TraceFlags: flags,
	}))
}

type chosenKey struct{}

type chosenIDs struct {
	trace trace.TraceID
	span  trace.SpanID
}

// idGenerator gives the ids that were chosen in the context, or else random ones.
type idGenerator struct{}

func (g idGenerator) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	if chosen, ok := ctx.Value(chosenKey{}).(chosenIDs); ok {
		return chosen.trace, chosen.span
	}
	var id trace.TraceID
	binary.BigEndian.PutUint64(id[:8], rand.Uint64()|1)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id, g.NewSpanID(ctx, id)
}

func (idGenerator) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	if chosen, ok := ctx.Value(chosenKey{}).(chosenIDs); ok {
		return chosen.span
	}
	var id trace.SpanID
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1)
	return id
}
