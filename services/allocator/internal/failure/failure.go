// Package failure names the ways in which an allocation can fail, and gives each its gRPC status.
package failure

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Domain is the domain of the ErrorInfo that carries a Reason.
const Domain = "stadion.dev"

// Reason tells a program what happened.
type Reason string

// The reasons. docs/allocation.md says what a client should do about each.
const (
	NoMatch        Reason = "NoMatch"
	AllBusy        Reason = "AllBusy"
	Starting       Reason = "Starting"
	Contention     Reason = "Contention"
	Invalid        Reason = "Invalid"
	Forbidden      Reason = "Forbidden"
	KeyReused      Reason = "KeyReused"
	MatchEnded     Reason = "MatchEnded"
	NoPolicy       Reason = "NoPolicy"
	OutcomeUnknown Reason = "OutcomeUnknown"
	Overloaded     Reason = "Overloaded"
	NotReady       Reason = "NotReady"
	Unreachable    Reason = "ClusterUnreachable"
)

var codeOf = map[Reason]codes.Code{
	NoMatch:        codes.ResourceExhausted,
	AllBusy:        codes.ResourceExhausted,
	Starting:       codes.ResourceExhausted,
	Contention:     codes.Aborted,
	Invalid:        codes.InvalidArgument,
	Forbidden:      codes.PermissionDenied,
	KeyReused:      codes.InvalidArgument,
	MatchEnded:     codes.FailedPrecondition,
	NoPolicy:       codes.FailedPrecondition,
	OutcomeUnknown: codes.Unknown,
	Overloaded:     codes.Unavailable,
	NotReady:       codes.Unavailable,
	Unreachable:    codes.Unavailable,
}

// IsNoCapacity reports whether the request was sound and there was no server for it.
func (r Reason) IsNoCapacity() bool { return codeOf[r] == codes.ResourceExhausted }

// Error is a failed allocation.
type Error struct {
	Reason  Reason
	Code    codes.Code
	Message string
	// Fields are what is wrong with an invalid request.
	Fields field.ErrorList
}

// New returns an error with the reason's usual code. The message may quote any bytes.
func New(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Code: codeOf[reason], Message: strings.ToValidUTF8(fmt.Sprintf(format, args...), "\ufffd")}
}

// InvalidFields refuses a request, naming the first few of its faults.
func InvalidFields(fields ...*field.Error) *Error {
	const maxFields = 16
	list := field.ErrorList(fields[:min(len(fields), maxFields)])
	// The message travels in a header, and quotes what the caller sent.
	err := New(Invalid, "%.2000s", list.ToAggregate())
	err.Fields = list
	return err
}

func (e *Error) Error() string { return e.Message }

// GRPCStatus is how gRPC and REST clients see the error.
func (e *Error) GRPCStatus() *status.Status {
	details := []protoadapt.MessageV1{&errdetails.ErrorInfo{Domain: Domain, Reason: string(e.Reason)}}
	if len(e.Fields) > 0 {
		bad := &errdetails.BadRequest{}
		for _, f := range e.Fields {
			bad.FieldViolations = append(bad.FieldViolations, &errdetails.BadRequest_FieldViolation{
				Field: fmt.Sprintf("%.100s", f.Field), Description: fmt.Sprintf("%.100s", f.ErrorBody()),
			})
		}
		details = append(details, bad)
	}
	plain := status.New(e.Code, e.Message)
	if detailed, err := plain.WithDetails(details...); err == nil {
		return detailed
	}
	return plain
}

// ReasonOf finds the reason in an error, whether it was made here or by a remote allocator. It is "" if there is none.
func ReasonOf(err error) Reason {
	if own, ok := errors.AsType[*Error](err); ok {
		return own.Reason
	}
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.Domain == Domain && codeOf[Reason(info.Reason)] != codes.OK {
			return Reason(info.Reason)
		}
	}
	return ""
}

// KeyWasReused refuses a request whose key already stands for another.
func KeyWasReused() *Error {
	return New(KeyReused, "requestKey: it was used for a different request in the last 10 minutes")
}
