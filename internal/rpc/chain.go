package rpc

import (
	"context"
	"log/slog"
	"runtime/debug"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/validator"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var errStopping = status.Error(codes.Unavailable, "this replica is stopping")

// chain returns the interceptors, outermost first:
//
//  1. logging, which so sees every outcome, refusals and panics included. It is left out above the debug level.
//  2. recovery, so that a panic in any later step fails that call alone.
//  3. auth, so that a stranger learns nothing from validation.
//  4. validation, by the message's own Validate method if it has one.
func chain(authorize auth.AuthFunc) []grpc.ServerOption {
	var options []grpc.ServerOption
	add := func(unary grpc.UnaryServerInterceptor, stream grpc.StreamServerInterceptor) {
		options = append(options, grpc.ChainUnaryInterceptor(unary), grpc.ChainStreamInterceptor(stream))
	}
	if slog.Default().Enabled(context.Background(), slog.LevelDebug) {
		log, events := logging.LoggerFunc(logCall), logging.WithLogOnEvents(logging.FinishCall)
		add(logging.UnaryServerInterceptor(log, events), logging.StreamServerInterceptor(log, events))
	}
	onPanic := recovery.WithRecoveryHandlerContext(reportPanic)
	add(recovery.UnaryServerInterceptor(onPanic), recovery.StreamServerInterceptor(onPanic))
	if authorize != nil {
		add(auth.UnaryServerInterceptor(authorize), auth.StreamServerInterceptor(authorize))
	}
	add(validator.UnaryServerInterceptor(), validator.StreamServerInterceptor())
	return options
}

func logCall(ctx context.Context, _ logging.Level, message string, fields ...any) {
	slog.DebugContext(ctx, message, fields...)
}

func reportPanic(ctx context.Context, value any) error {
	method, _ := grpc.Method(ctx)
	slog.ErrorContext(ctx, "A call panicked", "method", method, "panic", value, "stack", string(debug.Stack()))
	return status.Error(codes.Internal, "internal error")
}
