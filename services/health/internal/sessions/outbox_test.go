package sessions

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/follow"
)

func TestASidecarThatReadsNothingLosesItsSession(t *testing.T) {
	ctx, end := context.WithCancelCause(t.Context())
	out := &outbox{end: end, wake: follow.NewSignal()}
	for range 1024 {
		out.Send(&healthv1.ConnectResponse{})
	}
	require.NoError(t, ctx.Err())

	out.Send(&healthv1.ConnectResponse{})
	require.ErrorIs(t, context.Cause(ctx), errTooSlow)
	require.Len(t, out.take(), 1024)
	out.Send(&healthv1.ConnectResponse{})
	require.Empty(t, out.take(), "nothing follows a dropped message")
}
