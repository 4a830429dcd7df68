package public

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/request"
)

const (
	restPath    = "/gameserverallocation"
	bodyTimeout = 30 * time.Second
)

func (s *service) serveREST(w http.ResponseWriter, r *http.Request) {
	var reply proto.Message
	reply, err := s.allocateREST(w, r)
	code := http.StatusOK
	if err != nil {
		failed := status.Convert(err)
		reply, code = failed.Proto(), runtime.HTTPStatusFromCode(failed.Code())
	}
	body, err := protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(reply)
	if err != nil {
		http.Error(w, "the reply cannot be encoded", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(code)
	w.Write(body) //nolint:errcheck,gosec // It is JSON, and an error means that the caller has gone.
}

func (s *service) allocateREST(w http.ResponseWriter, r *http.Request) (*allocation.AllocationResponse, error) {
	switch {
	case r.URL.Path != restPath:
		return nil, status.Error(codes.NotFound, "the only route is POST "+restPath)
	case r.Method != http.MethodPost:
		return nil, status.Error(codes.Unimplemented, "the method must be POST")
	}
	// The deadline must not outlast the body, or net/http would take a waiting request's silence for its end.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, request.MaxBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errTooLarge()
	} else if err != nil {
		return nil, failure.New(failure.Invalid, "reading the body: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})

	message, err := decodeJSON(body)
	if err != nil {
		return nil, err
	}
	return s.allocate(otel.GetTextMapPropagator().Extract(r.Context(), propagation.HeaderCarrier(r.Header)), message)
}

// decodeJSON refuses any name that it does not know.
func decodeJSON(body []byte) (*allocation.AllocationRequest, error) {
	message := &allocation.AllocationRequest{}
	if body = bytes.TrimPrefix(body, []byte("\ufeff")); len(bytes.TrimSpace(body)) == 0 {
		return message, nil
	}
	if err := protojson.Unmarshal(body, message); err != nil {
		hint := ""
		if bytes.Contains([]byte(err.Error()), []byte(`unknown field "selectors"`)) {
			hint = ` (here it is "gameServerSelectors")`
		}
		return nil, failure.New(failure.Invalid, "the body is not a valid request: %.500v%s", err, hint)
	}
	return message, nil
}

// CodeFor returns the gRPC code that REST clients see as the given HTTP status.
func CodeFor(httpStatus int) (codes.Code, error) {
	if httpStatus == http.StatusUnprocessableEntity {
		return codes.InvalidArgument, nil
	}
	for code := codes.Canceled; code <= codes.Unauthenticated; code++ {
		if code != codes.Unknown && runtime.HTTPStatusFromCode(code) == httpStatus {
			return code, nil
		}
	}
	return 0, fmt.Errorf("%d is not one of 400, 401, 403, 404, 409, 422, 429, 499, 500, 501, 503 and 504", httpStatus)
}
