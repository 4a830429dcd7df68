package telemetry

import (
	"context"
	"strings"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/stats"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const traceparentHeader = "traceparent"

// ServerOptions trace a server's unary calls, under the caller's span.
func ServerOptions() []grpc.ServerOption {
	if !Enabled() {
		return nil
	}
	return []grpc.ServerOption{grpc.StatsHandler(otelgrpc.NewServerHandler(grpcOptions()...))}
}

// DialOptions trace a client's unary calls, and pass the trace on.
func DialOptions() []grpc.DialOption {
	if !Enabled() {
		return nil
	}
	return []grpc.DialOption{grpc.WithStatsHandler(otelgrpc.NewClientHandler(grpcOptions()...))}
}

func grpcOptions() []otelgrpc.Option {
	return []otelgrpc.Option{otelgrpc.WithFilter(worthTracing), otelgrpc.WithMeterProvider(noop.NewMeterProvider())}
}

// worthTracing leaves out health checks, and streams, whose spans would last for days.
func worthTracing(call *stats.RPCTagInfo) bool {
	name := strings.ReplaceAll(strings.TrimPrefix(call.FullMethodName, "/"), "/", ".")
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
	method, ok := found.(protoreflect.MethodDescriptor)
	return ok && !method.IsStreamingClient() && !method.IsStreamingServer() && !strings.HasPrefix(name, "grpc.")
}

// Traceparent returns the W3C form of the span in ctx, or "" unless it is sampled.
func Traceparent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsSampled() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceparentHeader]
}

// WithTraceparent returns a context whose spans are children of the given one. Text that is no traceparent is ignored.
func WithTraceparent(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceparentHeader: traceparent})
}

// LinkTo links a new span to the given one. Text that is no traceparent is ignored.
func LinkTo(traceparent string) trace.SpanStartOption {
	if link := trace.LinkFromContext(WithTraceparent(context.Background(), traceparent)); link.SpanContext.IsValid() {
		return trace.WithLinks(link)
	}
	return trace.WithLinks()
}
