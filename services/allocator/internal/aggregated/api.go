// Package aggregated serves GameServerAllocation as an extension of the Kubernetes API. It has one verb on one
// resource, so it does without the generic API server and its memory.
package aggregated

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/front"
	"stadion.dev/stadion/services/allocator/internal/request"
)

const (
	// APIService is the object that makes the API server send requests here.
	APIService = "v1.allocation.agones.dev"

	kind     = "GameServerAllocation"
	resource = "gameserverallocations"

	// The API server ends a request after 60 seconds. An answer that it would not pass on must not be a server.
	maxWaitSeconds = 50
	requestTimeout = 58 * time.Second
)

var (
	groupVersion = allocationv1.GroupVersion
	root         = "/apis/" + groupVersion.String()
	collection   = root + "/namespaces/{namespace}/" + resource
)

// AllocateFunc serves an allocation, which it defaults in place.
type AllocateFunc = func(context.Context, *allocationv1.GameServerAllocation, request.Caller) (*allocation.AllocationResponse, error)

// API is the group allocation.agones.dev.
type API struct {
	*delegate
	allocate AllocateFunc
}

// New returns an API that refuses everybody until it runs.
func New(cluster client.WithWatch, allocate AllocateFunc) *API {
	return &API{delegate: newDelegate(cluster), allocate: allocate}
}

// Register adds the API's routes.
func (a *API) Register(mux *http.ServeMux) {
	mux.HandleFunc("POST "+collection, a.serveCreate)
	for _, path := range []string{collection, collection + "/{name}", root + "/" + resource} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			replyError(w, r, apierrors.NewMethodNotSupported(groupVersion.WithResource(resource).GroupResource(), strings.ToLower(r.Method)))
		})
	}
	registerDiscovery(mux)
}

func (a *API) serveCreate(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(otel.GetTextMapPropagator().Extract(r.Context(), propagation.HeaderCarrier(r.Header)), requestTimeout)
	defer cancel()
	object, err := a.create(ctx, w, r)
	if err != nil {
		replyError(w, r, err)
		return
	}
	reply(w, r, http.StatusCreated, object)
}

func (a *API) create(ctx context.Context, w http.ResponseWriter, r *http.Request) (*allocationv1.GameServerAllocation, error) {
	namespace := r.PathValue("namespace")
	caller, err := a.admit(ctx, r, namespace)
	if err != nil {
		return nil, err
	}
	for _, value := range r.URL.Query()["dryRun"] {
		if caller.DryRun = true; value != metav1.DryRunAll {
			return nil, apierrors.NewBadRequest(`dryRun must be "All"`)
		}
	}
	body, err := readBody(w, r)
	if err != nil {
		return nil, err
	}
	object, err := decode(r.Header.Get("Content-Type"), body)
	if err != nil {
		return nil, err
	}

	object.SetGroupVersionKind(groupVersion.WithKind(kind))
	object.Namespace, object.CreationTimestamp = namespace, metav1.Now()
	object.Spec.WaitSeconds = shortened(object.Spec.WaitSeconds)
	response, err := a.allocate(ctx, object, caller)
	switch outcome := front.Outcome(err); outcome {
	case allocationv1.Allocated:
		object.Name, object.Status = response.GameServerName, allocationwire.FromResponse(response)
	case allocationv1.UnAllocated, allocationv1.Contention:
		object.Status = allocationv1.GameServerAllocationStatus{State: outcome, Message: err.Error()}
	default:
		return nil, toAPIError(object.Name, err)
	}
	if caller.DryRun {
		w.Header().Add("Warning", `299 - "this was a dry run: no server has been allocated"`)
	}
	return object, nil
}

// shortened leaves a wait that is too long for any door, so that validation refuses it.
func shortened(waitSeconds int32) int32 {
	if waitSeconds > allocationv1.MaxWaitSeconds {
		return waitSeconds
	}
	return min(waitSeconds, maxWaitSeconds)
}

func toAPIError(name string, err error) error {
	failed, _ := errors.AsType[*failure.Error](err)
	switch {
	case failed == nil:
	case len(failed.Fields) > 0:
		return apierrors.NewInvalid(groupVersion.WithKind(kind).GroupKind(), name, failed.Fields)
	case failed.Reason == failure.KeyReused, failed.Reason == failure.MatchEnded:
		return statusError(http.StatusConflict, metav1.StatusReasonConflict, failed.Message)
	}
	answer := status.Convert(err)
	return statusError(runtime.HTTPStatusFromCode(answer.Code()), metav1.StatusReasonUnknown, answer.Message())
}

func statusError(code int, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Reason: reason, Message: message}}
}

func replyError(w http.ResponseWriter, r *http.Request, err error) {
	failed, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		failed = apierrors.NewInternalError(err)
	}
	answer := failed.Status()
	answer.APIVersion, answer.Kind = "v1", "Status"
	reply(w, r, int(answer.Code), answer)
}

func reply(w http.ResponseWriter, r *http.Request, code int, object any) {
	contentType, encode := "application/json", json.Marshal
	if strings.HasPrefix(r.Header.Get("Accept"), "application/yaml") {
		contentType, encode = "application/yaml", yaml.Marshal
	}
	body, err := encode(object)
	if err != nil {
		http.Error(w, "the reply cannot be encoded", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(code)
	w.Write(body) //nolint:errcheck // The caller has gone.
}
