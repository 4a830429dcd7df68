package holder

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/follow"
)

// stalledLink is a session on a server whose writer is waiting for the API server.
func stalledLink() Link { return &attachment{held: &Held{wake: follow.NewSignal()}} }

func calls(count int, call *healthv1.Call) *healthv1.ConnectRequest {
	message := &healthv1.ConnectRequest{}
	for range count {
		message.Calls = append(message.Calls, call)
	}
	return message
}

func TestAServersQueueIsBoundedInCountAndBytes(t *testing.T) {
	link := stalledLink()
	require.NoError(t, link.Submit(calls(4096, &healthv1.Call{})))
	require.ErrorIs(t, link.Submit(calls(1, &healthv1.Call{})), ErrQueueFull)

	mebibyte := &healthv1.Call{Change: &healthv1.Change{Kind: &healthv1.Change_ConnectPlayer{ConnectPlayer: strings.Repeat("x", 1<<20-8)}}}
	require.Equal(t, 1<<20, proto.Size(mebibyte))
	link = stalledLink()
	require.NoError(t, link.Submit(calls(8, mebibyte)))
	require.ErrorIs(t, link.Submit(calls(1, &healthv1.Call{Sequence: 1})), ErrQueueFull)
}

func TestAFullQueueMakesRoomOfWhatWasTakenOrAbandoned(t *testing.T) {
	ctx, abandon := context.WithCancel(t.Context())
	var q queue
	half := func(ctx context.Context) []*request { return []*request{{ctx: ctx, bytes: maxQueueBytes / 2}} }
	require.NoError(t, q.push(half(ctx)))
	require.NoError(t, q.push(half(t.Context())))
	require.ErrorIs(t, q.push(half(t.Context())), ErrQueueFull)

	abandon()
	require.NoError(t, q.push(half(t.Context())))

	var taken []*request
	q.takeWhile(func(r *request) bool {
		taken = append(taken, r)
		return true
	})
	require.NoError(t, q.push(half(t.Context())))
	q.putBack(taken)
	require.Equal(t, maxQueueBytes/2*3, q.bytes)
}
