package public

import (
	"context"
	"errors"
	"strings"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// service is what gRPC and REST have in common.
type service struct{ options Options }

func (s *service) allocate(ctx context.Context, message *allocation.AllocationRequest) (*allocation.AllocationResponse, error) {
	client := clientOf(ctx)
	if err := client.admit(ctx, message.Namespace); err != nil && message.Namespace != "" {
		return nil, err
	}
	response, err := s.options.Allocate(ctx, allocationwire.FromRequest(message), request.Caller{Name: client.name, Admit: client.admit})
	if failed, ok := errors.AsType[*failure.Error](err); ok {
		switch {
		case failed.Reason.IsNoCapacity():
			failed.Code = s.options.NoCapacity
		case len(failed.Fields) > 0:
			for _, f := range failed.Fields {
				f.Field = wireName(f.Field)
			}
			return nil, failure.InvalidFields(failed.Fields...)
		}
	}
	return response, err
}

// wireName turns the path of a field in the resource into its path in the request.
func wireName(path string) string {
	for from, to := range map[string]string{
		"spec.selectors": "gameServerSelectors", "spec.required": "requiredGameServerSelector", "spec.preferred": "preferredGameServerSelectors",
	} {
		if rest, ok := strings.CutPrefix(path, from); ok {
			return to + strings.Replace(rest, ".labelSelector", ".{matchLabels,matchExpressions}", 1)
		}
	}
	return strings.TrimPrefix(path, "spec.")
}

func errTooLarge() error {
	return failure.New(failure.Invalid, "the request is larger than %d bytes", request.MaxBytes)
}
