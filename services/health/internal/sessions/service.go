// Package sessions serves the sidecars.
package sessions

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/follow"
	"stadion.dev/stadion/internal/identity"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/observe"
	"stadion.dev/stadion/services/health/internal/world"
)

type stream = grpc.BidiStreamingServer[healthv1.ConnectRequest, healthv1.ConnectResponse]

// Service implements SessionService.
type Service struct {
	healthv1.UnimplementedSessionServiceServer

	Registry *holder.Registry
	World    *world.World
	Observer *observe.Observer
	// Touch is told of a server whose session has begun.
	Touch func(*holder.Held)
}

// Connect holds one sidecar's session.
func (s *Service) Connect(stream stream) error {
	h, err := s.serverOf(stream.Context())
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	out := &outbox{end: end, wake: follow.NewSignal()}
	link := h.Attach(out)
	defer link.Detach()
	s.Touch(h)
	defer s.Observer.SessionOpened()()

	go func() { end(receive(stream, link)) }()
	for {
		select {
		case <-out.wake:
		case <-ctx.Done():
		}
		// Also at the end, so that the sidecar hears the last that was stored.
		for _, message := range out.take() {
			if err := stream.Send(message); err != nil {
				return err
			}
		}
		if ctx.Err() != nil {
			return statusOf(context.Cause(ctx))
		}
	}
}

// serverOf returns the one server that the caller may change: the one that controls the Pod its token is bound to.
// The Pod's uid must match, so the token is no use for a later Pod of the same name.
func (s *Service) serverOf(ctx context.Context) (*holder.Held, error) {
	caller := identity.From(ctx)
	name := types.NamespacedName{Namespace: caller.Namespace, Name: caller.Pod}
	var h *holder.Held
	err := holder.AwaitWatch(ctx, func(context.Context) (bool, error) {
		if h = s.Registry.Named(name); h == nil {
			return false, nil
		}
		pod := s.World.PodOf(h.Snapshot().Object)
		return pod != nil && string(pod.UID) == caller.PodUID, nil
	})
	if err != nil {
		return nil, status.Errorf(codes.PermissionDenied, "the token's Pod %s is not the Pod of a GameServer", name)
	}
	return h, nil
}

func receive(stream stream, link holder.Link) error {
	for {
		message, err := stream.Recv()
		if err == nil {
			err = link.Submit(message)
		}
		if err != nil {
			return err
		}
	}
}

func statusOf(cause error) error {
	switch {
	case errors.Is(cause, io.EOF):
		return nil
	case errors.Is(cause, holder.ErrGone):
		return status.Error(codes.NotFound, cause.Error())
	case errors.Is(cause, holder.ErrQueueFull):
		return status.Error(codes.ResourceExhausted, cause.Error())
	default:
		return status.Error(codes.Unavailable, cause.Error())
	}
}
