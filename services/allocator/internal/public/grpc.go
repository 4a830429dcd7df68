package public

import (
	"context"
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
	"google.golang.org/protobuf/types/known/emptypb"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/metrics"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// register serves Allocate without the generated handler, which decodes a request before its size can be judged, and
// calls a malformed one an internal error.
func (s *service) register(server grpc.ServiceRegistrar) {
	info := &grpc.UnaryServerInfo{Server: s, FullMethod: allocation.AllocationService_Allocate_FullMethodName}
	description := allocation.AllocationService_ServiceDesc
	description.Methods = []grpc.MethodDesc{{
		MethodName: "Allocate",
		Handler: func(_ any, ctx context.Context, receive func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			raw := &emptypb.Empty{} // It keeps every field as it came.
			if err := receive(raw); err != nil {
				return nil, err
			}
			return intercept(ctx, raw, info, s.serveGRPC)
		},
	}}
	server.RegisterService(&description, nil)
}

func (s *service) serveGRPC(ctx context.Context, raw any) (any, error) {
	message, err := decodeProto(raw.(*emptypb.Empty).ProtoReflect().GetUnknown())
	if err != nil {
		return nil, err
	}
	return s.allocate(ctx, message)
}

// decodeProto refuses any field number that it does not know.
func decodeProto(data []byte) (*allocation.AllocationRequest, error) {
	if len(data) > request.MaxBytes {
		return nil, errTooLarge()
	}
	message := &allocation.AllocationRequest{}
	if err := proto.Unmarshal(data, message); err != nil {
		return nil, failure.New(failure.Invalid, "the message is not a valid request: %.500v", err)
	}
	if unknown := findUnknown(message.ProtoReflect()); unknown != "" {
		return nil, failure.InvalidFields(&field.Error{Type: field.ErrorTypeForbidden, Field: unknown, Detail: "unknown field number"})
	}
	return message, nil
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
