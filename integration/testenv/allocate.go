package testenv

import (
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"stadion.dev/stadion/gen/go/allocation"
)

// Dial connects, in plain text, until the test ends.
func (e *Env) Dial(address string) *grpc.ClientConn {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(e.T, err)
	e.T.Cleanup(func() { conn.Close() })
	return conn
}

// Allocator returns a new client of the nth allocator, counting round.
func (e *Env) Allocator(n int) allocation.AllocationServiceClient {
	return allocation.NewAllocationServiceClient(e.Dial(e.AllocatorGRPC[n%len(e.AllocatorGRPC)]))
}

// Request asks for a Ready server of the test's namespace that has these labels.
func (e *Env) Request(labels map[string]string) *allocation.AllocationRequest {
	return &allocation.AllocationRequest{Namespace: e.Namespace, GameServerSelectors: []*allocation.GameServerSelector{{MatchLabels: labels}}}
}

// Allocate takes a Ready server that has these labels, waiting for one if need be.
func (e *Env) Allocate(labels map[string]string) *allocation.AllocationResponse {
	e.T.Helper()
	request := e.Request(labels)
	request.WaitSeconds = 50
	response, err := e.Allocator(0).Allocate(e.T.Context(), request)
	require.NoError(e.T, err)
	return response
}
