package front

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/request"
)

func TestRequestsInFlightAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finish := make(chan struct{})
		desk := &Desk{MaxInFlight: DefaultMaxInFlight, Local: func(context.Context, request.Request) (*allocation.AllocationResponse, error) {
			<-finish
			return &allocation.AllocationResponse{}, nil
		}}
		allocate := func() error {
			resource := &allocationv1.GameServerAllocation{}
			resource.Namespace = "a"
			_, err := desk.Allocate(t.Context(), resource, request.Caller{})
			return err
		}
		var admitted sync.WaitGroup
		for range DefaultMaxInFlight {
			admitted.Go(func() { assert.NoError(t, allocate()) })
		}
		synctest.Wait()
		assert.Equal(t, failure.Overloaded, failure.ReasonOf(allocate()))
		close(finish)
		admitted.Wait()
		assert.NoError(t, allocate())
	})
}
