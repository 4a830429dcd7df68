package feed

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/services/health/internal/holder"
)

// Service is what allocators call.
type Service struct {
	healthv1.UnimplementedCandidateServiceServer

	Feed     *Feed
	Registry *holder.Registry
	Events   record.EventRecorder
	// Synced is closed once this replica knows the whole cluster.
	Synced <-chan struct{}
}

// Watch streams the feed.
func (s *Service) Watch(_ *healthv1.WatchRequest, stream grpc.ServerStreamingServer[healthv1.WatchResponse]) error {
	select {
	case <-s.Synced:
	case <-stream.Context().Done():
		return status.Error(codes.Unavailable, "this replica is still starting")
	}
	return status.Error(codes.Unavailable, s.Feed.Stream(stream.Context(), s.Registry.All, stream.Send).Error())
}

// Allocate stores an allocation, or says why not.
func (s *Service) Allocate(ctx context.Context, request *healthv1.AllocateRequest) (*healthv1.AllocateResponse, error) {
	if request.Allocation == nil {
		return nil, status.Error(codes.InvalidArgument, "allocation is required")
	}
	name := types.NamespacedName{Namespace: request.Namespace, Name: request.Name}
	h, result, err := s.Registry.Do(ctx, name, types.UID(request.Uid), lifecycle.Allocate{Allocation: request.Allocation}, request.Version)
	if err != nil {
		return nil, err
	}
	for _, warning := range result.Warnings {
		s.Events.Event(h.Snapshot().Object, corev1.EventTypeWarning, warning.Reason, warning.Message)
	}
	response := &healthv1.AllocateResponse{Refusal: result.Refusal, Repeated: result.Repeated}
	if result.Server != nil {
		response.Server = holder.ForAllocator(result.Server)
	}
	return response, nil
}
