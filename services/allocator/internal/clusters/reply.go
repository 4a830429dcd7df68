package clusters

import (
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/services/allocator/internal/failure"
)

// readReply takes a reply with no server for a lack of capacity: Agones can be set to report one that way.
func readReply(response *allocation.AllocationResponse, err error) (*allocation.AllocationResponse, error) {
	if err == nil && response.GameServerName == "" {
		return nil, status.Error(codes.ResourceExhausted, "the reply names no server")
	}
	return response, err
}

// codeOf is Unknown for a number that gRPC does not define, such as Agones' 422.
func codeOf(err error) codes.Code {
	if code := status.Code(err); code <= codes.Unauthenticated {
		return code
	}
	return codes.Unknown
}

// isFinal reports whether asking the same cluster again would get the same answer.
func isFinal(err error) bool {
	if reason := failure.ReasonOf(err); reason != "" {
		return reason != failure.Overloaded && reason != failure.NotReady
	}
	return !slices.Contains([]codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Unknown, codes.Internal}, status.Code(err))
}

// explain names the cluster in its error, and keeps the code.
func (r *remote) explain(err error) error {
	if err == nil {
		return nil
	}
	reason, code := failure.ReasonOf(err), codeOf(err)
	switch {
	case reason != "":
	case code == codes.ResourceExhausted:
		reason = failure.AllBusy
	case code == codes.Aborted:
		reason = failure.Contention
	default:
		reason = failure.Unreachable
	}
	explained := failure.New(reason, "cluster %s: %.1000s", r.name, status.Convert(err).Message())
	if reason == failure.Unreachable {
		explained.Code = code
	}
	return explained
}
