// Package owner serves the fleet service, which may create servers but must ask for any change to one.
package owner

import (
	"context"
	"encoding/json"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/maker"
	"stadion.dev/stadion/services/health/internal/store"
)

// Service implements OwnerService.
type Service struct {
	healthv1.UnimplementedOwnerServiceServer

	Registry *holder.Registry
	Store    *store.Store
	Maker    *maker.Maker
}

// Retire ends a server that holds no match.
func (s *Service) Retire(ctx context.Context, request *healthv1.RetireRequest) (*healthv1.RetireResponse, error) {
	name := types.NamespacedName{Namespace: request.Namespace, Name: request.Name}
	h, result, err := s.Registry.Do(ctx, name, types.UID(request.Uid), lifecycle.Retire{Cause: request.Cause, Message: request.Message}, 0)
	if err != nil {
		return nil, err
	}
	if result.Refusal.GetReason() == healthv1.Refusal_REASON_GONE {
		return &healthv1.RetireResponse{}, nil
	}
	// A failed server is deleted as it is, so that its state goes on saying what happened.
	if gs := h.Snapshot().Object; gs.DeletionTimestamp == nil && (gs.Status.State == names.Unhealthy || gs.Status.State == names.Error) {
		if err := s.Store.Delete(ctx, gs); err != nil {
			return nil, status.Errorf(codes.Aborted, "delete server %s: %v", name, err)
		}
		return &healthv1.RetireResponse{}, nil
	}
	return &healthv1.RetireResponse{Refusal: result.Refusal}, nil
}

// Mark puts labels and annotations on an Allocated server.
func (s *Service) Mark(ctx context.Context, request *healthv1.MarkRequest) (*healthv1.MarkResponse, error) {
	name := types.NamespacedName{Namespace: request.Namespace, Name: request.Name}
	_, result, err := s.Registry.Do(ctx, name, types.UID(request.Uid), lifecycle.Mark{Labels: request.Labels, Annotations: request.Annotations}, 0)
	if err != nil {
		return nil, err
	}
	return &healthv1.MarkResponse{Refusal: result.Refusal}, nil
}

// CheckTemplate says what stands between a GameServer and a Pod.
func (s *Service) CheckTemplate(ctx context.Context, request *healthv1.CheckTemplateRequest) (*healthv1.CheckTemplateResponse, error) {
	var gs agonesv1.GameServer
	if err := json.Unmarshal(request.GameServer, &gs); err != nil || gs.DecodeError != "" {
		return nil, status.Errorf(codes.InvalidArgument, "game_server is not a GameServer: %s", gs.DecodeError)
	}
	gs.Namespace = request.Namespace
	gs.Default()
	faults, err := s.Maker.Check(ctx, &gs)
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	response := &healthv1.CheckTemplateResponse{}
	for _, fault := range faults {
		response.Faults = append(response.Faults, &healthv1.CheckTemplateResponse_Fault{
			Type: string(fault.Type), Field: fault.Field, Detail: maker.Detail(fault.Type, fault.ErrorBody()),
		})
	}
	return response, nil
}
