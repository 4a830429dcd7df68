package public

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/request"
)

func TestACertificatesLimitTravelsWithItsRequest(t *testing.T) {
	var passed request.Caller
	s := &service{options: Options{
		Allocate: func(_ context.Context, _ *allocationv1.GameServerAllocation, caller request.Caller) (*allocation.AllocationResponse, error) {
			passed = caller
			return &allocation.AllocationResponse{}, nil
		},
	}}
	limited := &x509.Certificate{Subject: pkix.Name{Organization: []string{namespacePrefix + "a", namespacePrefix + "b"}}}
	ctx := context.WithValue(t.Context(), clientKey{}, newClient(&net.TCPAddr{}, []*x509.Certificate{limited}))

	_, err := s.allocate(ctx, &allocation.AllocationRequest{Namespace: "c"})
	assert.Equal(t, failure.Forbidden, failure.ReasonOf(err))
	_, err = s.allocate(ctx, &allocation.AllocationRequest{Namespace: "a"})
	require.NoError(t, err)
	require.NoError(t, passed.Admit(ctx, "b"))
	assert.Equal(t, failure.Forbidden, failure.ReasonOf(passed.Admit(ctx, "c")))
}
