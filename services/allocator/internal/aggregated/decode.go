package aggregated

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/internal/manifest"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// maxStrictFaults is where the decoder stops reporting unknown fields.
const maxStrictFaults = 100

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, request.MaxBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit is %d bytes", request.MaxBytes))
	} else if err != nil {
		return nil, apierrors.NewBadRequest("reading the body: " + err.Error())
	}
	return body, nil
}

// decode refuses an unknown field whatever fieldValidation asks for: dropping a misspelt selector would allocate any
// server at all.
func decode(contentType string, body []byte) (*allocationv1.GameServerAllocation, error) {
	switch media, _, _ := mime.ParseMediaType(contentType); media {
	case "application/json", "":
		body = bytes.TrimPrefix(body, []byte("\ufeff"))
	case "application/yaml":
		documents, err := manifest.Parse("the body", body)
		if err != nil {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("the body is not YAML: %.500v", err))
		}
		if len(documents) != 1 {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("the body must hold one document, and holds %d", len(documents)))
		}
		body = documents[0].JSON
	default:
		return nil, statusError(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, "the body must be application/json or application/yaml")
	}

	object := &allocationv1.GameServerAllocation{}
	faults, err := strictjson.UnmarshalStrict(body, object)
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the body is not a %s: %.500v", kind, err))
	}
	var errs field.ErrorList
	for _, fault := range faults {
		// A status is never read, and a client's own may have fields that ours lacks. So many could hide another fault.
		if f, ok := errors.AsType[strictjson.FieldError](fault); ok && (!strings.HasPrefix(f.FieldPath(), "status.") || len(faults) >= maxStrictFaults) {
			errs = append(errs, &field.Error{Type: field.ErrorTypeForbidden, Field: f.FieldPath(), Detail: fault.Error()})
		}
	}
	if object.Kind != "" && object.Kind != kind {
		errs = append(errs, field.NotSupported(field.NewPath("kind"), object.Kind, []string{kind}))
	}
	if len(errs) > 0 {
		return nil, toAPIError(object.Name, failure.InvalidFields(errs...))
	}
	return object, nil
}
