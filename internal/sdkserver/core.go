package sdkserver

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// core is what the three SDK services and the three protocols share.
type core struct {
	Config
}

// do makes a change, and gives a refusal as an error.
func (c *core) do(ctx context.Context, change *healthv1.Change) (lifecycle.Result, error) {
	result, err := c.Backend.Do(ctx, change)
	if err == nil && result.Refusal != nil {
		err = RefusalError(result.Refusal)
	}
	return result, err
}

// RefusalError gives a refusal its gRPC code. A broken rule is Unknown because games written for Agones expect that,
// and read the text.
func RefusalError(refusal *healthv1.Refusal) error {
	code := codes.Unknown
	switch refusal.GetReason() {
	case healthv1.Refusal_REASON_INVALID:
		code = codes.InvalidArgument
	case healthv1.Refusal_REASON_MISMATCH:
		code = codes.FailedPrecondition
	case healthv1.Refusal_REASON_GONE:
		return status.Errorf(code, "not found: %s", refusal.GetMessage())
	}
	return status.Error(code, refusal.GetMessage())
}

func (c *core) ping() { c.called(sdkpb.SDK_Health_FullMethodName, nil) }

func (c *core) watch(ctx context.Context, send func(*sdkpb.GameServer) error) error {
	c.called(sdkpb.SDK_WatchGameServer_FullMethodName, nil)
	return c.Feed.Watch(ctx, send)
}

func (c *core) observe(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	reply, err := handle(ctx, request)
	if err == nil {
		c.called(info.FullMethod, request)
	}
	return reply, err
}

func (c *core) called(method string, request any) {
	if c.OnCall != nil {
		c.OnCall(method, request)
	}
}
