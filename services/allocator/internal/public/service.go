package public

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/metrics"
	"stadion.dev/stadion/services/allocator/internal/request"
)

type service struct {
	allocation.UnimplementedAllocationServiceServer
	options Options
}

// Allocate is the gRPC method.
func (s *service) Allocate(ctx context.Context, message *allocation.AllocationRequest) (*allocation.AllocationResponse, error) {
	if proto.Size(message) > request.MaxBytes {
		return nil, errTooLarge()
	}
	if unknown := findUnknown(message.ProtoReflect()); unknown != "" {
		return nil, failure.InvalidFields(&field.Error{Type: field.ErrorTypeForbidden, Field: unknown, Detail: "unknown field number"})
	}
	return s.allocate(ctx, message)
}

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

// findUnknown returns the path of a field that this version does not know, which may be a condition that it would
// otherwise ignore. A reserved number is known, and ignored on purpose.
func findUnknown(message protoreflect.Message) (path string) {
	for rest := message.GetUnknown(); len(rest) > 0; {
		number, _, length := protowire.ConsumeField(rest)
		if length < 0 || !message.Descriptor().ReservedRanges().Has(number) {
			return strconv.Itoa(int(number))
		}
		rest = rest[length:]
	}
	message.Range(func(f protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case f.IsMap() && f.MapValue().Message() != nil:
			value.Map().Range(func(key protoreflect.MapKey, item protoreflect.Value) bool {
				if inner := findUnknown(item.Message()); inner != "" {
					path = fmt.Sprintf("%s[%s].%s", f.Name(), key, inner)
				}
				return path == ""
			})
		case f.IsMap() || f.Message() == nil:
		case f.IsList():
			for i := 0; i < value.List().Len() && path == ""; i++ {
				if inner := findUnknown(value.List().Get(i).Message()); inner != "" {
					path = fmt.Sprintf("%s[%d].%s", f.Name(), i, inner)
				}
			}
		default:
			if inner := findUnknown(value.Message()); inner != "" {
				path = fmt.Sprintf("%s.%s", f.Name(), inner)
			}
		}
		return path == ""
	})
	return path
}

func measure(ctx context.Context, in any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	started := time.Now()
	out, err := handle(ctx, in)
	method := strings.TrimPrefix(info.FullMethod, "/")
	metrics.RPCs.WithLabelValues(method, code.Code(status.Code(err)).String()).Inc()
	metrics.RPCLatency.WithLabelValues(method).Observe(time.Since(started).Seconds() * 1000)
	received, _ := in.(proto.Message)
	sent, _ := out.(proto.Message)
	metrics.RPCReceived.WithLabelValues(method).Observe(float64(proto.Size(received)))
	metrics.RPCSent.WithLabelValues(method).Observe(float64(proto.Size(sent)))
	return out, err
}
