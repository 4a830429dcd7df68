// Package span exports the sidecar's one kind of span over OTLP. It stands in for the OpenTelemetry SDK, which would
// cost every idle sidecar memory: it has no goroutine and no connection except while a span is on its way.
package span

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"strings"
	"sync"
	"time"

	commonv1 "go.opentelemetry.io/proto/otlp/common/v1"
	resourcev1 "go.opentelemetry.io/proto/otlp/resource/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
)

const (
	// maxQueued bounds the spans that wait for a slow collector. More are dropped.
	maxQueued     = 256
	exportTimeout = 10 * time.Second
	// exportPause lets the spans of a busy server share a connection.
	exportPause = time.Second
)

// Span is a piece of work within somebody else's trace.
type Span struct {
	Name string
	// Parent is a W3C traceparent.
	Parent     string
	Start, End time.Time
	Attributes map[string]string
}

// Exporter sends spans to a collector. A nil one drops them.
type Exporter struct {
	settings settings
	log      *slog.Logger

	mu      sync.Mutex
	queued  []*tracev1.Span
	sending bool
}

// NewExporter reads the standard OTEL_* variables. It returns nil if they ask for no traces.
func NewExporter(getenv func(string) string, log *slog.Logger) (*Exporter, error) {
	settings, err := readSettings(getenv)
	if err != nil || settings.endpoint == nil {
		return nil, err
	}
	return &Exporter{settings: settings, log: log}, nil
}

// Record exports a span in the background, if its parent is sampled.
func (e *Exporter) Record(span Span) {
	traceID, parentID, sampled := parseParent(span.Parent)
	if e == nil || !sampled {
		return
	}
	spanID := make([]byte, 8)
	rand.Read(spanID)

	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.queued) >= maxQueued {
		return
	}
	e.queued = append(e.queued, &tracev1.Span{
		TraceId: traceID, SpanId: spanID, ParentSpanId: parentID, Name: span.Name, Kind: tracev1.Span_SPAN_KIND_CONSUMER,
		StartTimeUnixNano: uint64(span.Start.UnixNano()), EndTimeUnixNano: uint64(span.End.UnixNano()),
		Attributes: attributes(span.Attributes),
	})
	if !e.sending {
		e.sending = true
		go e.drain()
	}
}

// Flush exports what is still queued.
func (e *Exporter) Flush(ctx context.Context) {
	if e == nil {
		return
	}
	if spans := e.take(); len(spans) > 0 {
		e.export(ctx, spans)
	}
}

func (e *Exporter) drain() {
	for spans := e.take(); len(spans) > 0; spans = e.take() {
		e.export(context.Background(), spans)
		time.Sleep(exportPause)
	}
}

func (e *Exporter) take() []*tracev1.Span {
	e.mu.Lock()
	defer e.mu.Unlock()
	spans := e.queued
	e.queued, e.sending = nil, len(spans) > 0
	return spans
}

func (e *Exporter) export(ctx context.Context, spans []*tracev1.Span) {
	ctx, cancel := context.WithTimeout(ctx, exportTimeout)
	defer cancel()
	// OTLP keeps TracesData the same on the wire as the collector's request, whose package is much heavier.
	err := e.settings.send(ctx, &tracev1.TracesData{ResourceSpans: []*tracev1.ResourceSpans{{
		Resource:   &resourcev1.Resource{Attributes: attributes(e.settings.resource)},
		ScopeSpans: []*tracev1.ScopeSpans{{Scope: &commonv1.InstrumentationScope{Name: "stadion.dev/stadion"}, Spans: spans}},
	}}})
	if err != nil {
		e.log.Warn("Spans were not exported", "spans", len(spans), "error", err)
	}
}

func parseParent(traceparent string) (traceID, spanID []byte, sampled bool) {
	parts := strings.Split(traceparent, "-")
	if len(parts) < 4 || len(parts[1]) != 32 || len(parts[2]) != 16 || len(parts[3]) != 2 {
		return nil, nil, false
	}
	raw, err := hex.DecodeString(parts[1] + parts[2] + parts[3])
	if err != nil {
		return nil, nil, false
	}
	return raw[:16], raw[16:24], raw[24]&1 == 1
}

func attributes(values map[string]string) []*commonv1.KeyValue {
	var result []*commonv1.KeyValue
	for key, value := range values {
		result = append(result, &commonv1.KeyValue{Key: key, Value: &commonv1.AnyValue{Value: &commonv1.AnyValue_StringValue{StringValue: value}}})
	}
	return result
}
