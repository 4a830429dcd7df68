package sdkserver

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"stadion.dev/stadion/gen/go/agones/dev/sdk/beta"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// betaSDK serves counters and lists.
type betaSDK struct {
	beta.UnimplementedSDKServer
	*core
}

func (s betaSDK) GetCounter(ctx context.Context, request *beta.GetCounterRequest) (*beta.Counter, error) {
	server, err := s.Backend.Current(ctx)
	if err != nil {
		return nil, err
	}
	return counterOf(server, request.GetName())
}

func (s betaSDK) UpdateCounter(ctx context.Context, request *beta.UpdateCounterRequest) (*beta.Counter, error) {
	wanted := request.GetCounterUpdateRequest()
	result, err := s.do(ctx, &healthv1.Change{Kind: &healthv1.Change_UpdateCounter_{UpdateCounter: &healthv1.Change_UpdateCounter{
		Name:      wanted.GetName(),
		Capacity:  optional(wanted.GetCapacity()),
		Count:     optional(wanted.GetCount()),
		CountDiff: wanted.GetCountDiff(),
	}}})
	if err != nil {
		return nil, err
	}
	return counterOf(result.Server, wanted.GetName())
}

func (s betaSDK) GetList(ctx context.Context, request *beta.GetListRequest) (*beta.List, error) {
	server, err := s.Backend.Current(ctx)
	if err != nil {
		return nil, err
	}
	return listOf(server, request.GetName())
}

func (s betaSDK) UpdateList(ctx context.Context, request *beta.UpdateListRequest) (*beta.List, error) {
	update, err := listUpdate(request)
	if err != nil {
		return nil, err
	}
	return s.changeList(ctx, update.GetName(), &healthv1.Change{Kind: &healthv1.Change_UpdateList_{UpdateList: update}})
}

func (s betaSDK) AddListValue(ctx context.Context, request *beta.AddListValueRequest) (*beta.List, error) {
	value := &healthv1.Change_ListValue{Name: request.GetName(), Value: request.GetValue()}
	return s.changeList(ctx, value.GetName(), &healthv1.Change{Kind: &healthv1.Change_AddListValue{AddListValue: value}})
}

func (s betaSDK) RemoveListValue(ctx context.Context, request *beta.RemoveListValueRequest) (*beta.List, error) {
	value := &healthv1.Change_ListValue{Name: request.GetName(), Value: request.GetValue()}
	return s.changeList(ctx, value.GetName(), &healthv1.Change{Kind: &healthv1.Change_RemoveListValue{RemoveListValue: value}})
}

func (s betaSDK) changeList(ctx context.Context, name string, change *healthv1.Change) (*beta.List, error) {
	result, err := s.do(ctx, change)
	if err != nil {
		return nil, err
	}
	return listOf(result.Server, name)
}

// listUpdate keeps the fields that the mask names.
func listUpdate(request *beta.UpdateListRequest) (*healthv1.Change_UpdateList, error) {
	list := request.GetList()
	if list == nil || request.GetUpdateMask() == nil {
		return nil, status.Error(codes.Unknown, "invalid argument. The request needs a list and an update mask")
	}
	paths := request.GetUpdateMask().GetPaths()
	if len(paths) == 0 && len(list.GetValues()) == 0 {
		// This is how the Node.js SDK sets a capacity.
		paths = []string{"capacity"}
	}
	if len(paths) == 0 {
		return nil, status.Error(codes.Unknown, "invalid argument. The update mask must name capacity, values or both")
	}
	update := &healthv1.Change_UpdateList{Name: list.GetName()}
	for _, path := range paths {
		switch path {
		case "name":
		case "capacity":
			update.Capacity = new(list.GetCapacity())
		case "values":
			update.SetValues, update.Values = true, list.GetValues()
		default:
			return nil, status.Errorf(codes.Unknown, "invalid argument. The update mask may name capacity and values, not %.80q", path)
		}
	}
	return update, nil
}

func counterOf(server *healthv1.Server, name string) (*beta.Counter, error) {
	counter, refusal := lifecycle.FindCounter(server, name)
	if refusal != nil {
		return nil, RefusalError(refusal)
	}
	return &beta.Counter{Name: name, Count: counter.GetCount(), Capacity: counter.GetCapacity()}, nil
}

func listOf(server *healthv1.Server, name string) (*beta.List, error) {
	list, refusal := lifecycle.FindList(server, name)
	if refusal != nil {
		return nil, RefusalError(refusal)
	}
	return &beta.List{Name: name, Capacity: list.GetCapacity(), Values: list.GetValues()}, nil
}

func optional(value *wrapperspb.Int64Value) *int64 {
	if value == nil {
		return nil
	}
	return new(value.GetValue())
}
