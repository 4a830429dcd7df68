package holder

import (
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
