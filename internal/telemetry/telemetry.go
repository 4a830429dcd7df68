// Package telemetry sets up tracing from the standard OTEL_* variables, and places spans in a GameServer's own trace.
// With no endpoint set, tracing is off and its helpers do nothing.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	"golang.org/x/time/rate"

	"stadion.dev/stadion/internal/version"
)

const (
	scope = "stadion.dev/stadion"
	// flushTimeout is the most that a dead collector can add to a stop.
	flushTimeout = time.Second
)

// tracer is nil while tracing is off.
var tracer atomic.Pointer[trace.Tracer]

// Enabled reports whether spans are exported. Ask before doing work that only a span needs.
func Enabled() bool { return tracer.Load() != nil }

// Tracer starts Stadion's spans.
func Tracer() trace.Tracer {
	if current := tracer.Load(); current != nil {
		return *current
	}
	return noop.Tracer{}
}

// Start turns tracing on if the environment asks for it. Stop sends the spans that are still queued.
func Start(ctx context.Context, service string) (stop func(), err error) {
	exporter, err := newExporter(ctx)
	if exporter == nil || err != nil {
		return func() {}, err
	}
	// Nothing here names the replica, so that a span which a new leader sends again is recognised as the same.
	// The variables come last, so that they win. One that cannot be parsed spoils only itself.
	self, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", service), attribute.String("service.version", version.Version),
	), resource.WithFromEnv())
	if err != nil {
		slog.WarnContext(ctx, "Ignoring some resource attributes", "error", err)
	}
	warnings := &rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		warnings.Do(func() { slog.Warn("Cannot export traces", "error", err) })
	}))
	provider := sdktrace.NewTracerProvider(
		// The batcher drops spans when its queue is full, so a slow collector holds up nothing.
		sdktrace.WithBatcher(exporter, batchDefaults()...), sdktrace.WithResource(self), sdktrace.WithIDGenerator(idGenerator{}),
	)
	otel.SetTracerProvider(provider)
	otel.SetTextMapPropagator(propagation.TraceContext{})
	tracer.Store(new(provider.Tracer(scope)))
	return func() {
		tracer.Store(nil)
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			otel.Handle(err)
		}
	}, nil
}

// batchDefaults show a span sooner than the SDK's own, and hold the burst of a large Fleet's start.
func batchDefaults() []sdktrace.BatchSpanProcessorOption {
	var options []sdktrace.BatchSpanProcessorOption
	if os.Getenv("OTEL_BSP_SCHEDULE_DELAY") == "" {
		options = append(options, sdktrace.WithBatchTimeout(time.Second))
	}
	if os.Getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
		options = append(options, sdktrace.WithMaxQueueSize(8192))
	}
	return options
}

// newExporter returns nil if tracing is off. The exporters read the other variables themselves.
func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	kind := os.Getenv("OTEL_TRACES_EXPORTER")
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), kind == "none", kind == "" && otlpSetting("ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, but must be otlp or none", kind)
	}
	switch protocol := otlpSetting("PROTOCOL"); protocol {
	case "grpc":
		return otlptracegrpc.New(ctx)
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	default:
		return nil, fmt.Errorf("the OTLP protocol is %q, but must be grpc or http/protobuf", protocol)
	}
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}
