// Package admission serves a kind's Default and Validate methods as webhooks.
package admission

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Object is a pointer to one of Stadion's kinds.
type Object[T any] interface {
	*T
	client.Object
	Default()
	Validate() field.ErrorList
}

// Register serves /default/<plural> and /validate/<plural>. An update is judged by ValidateUpdate(old), if the kind
// has that.
//
// Check, which may be nil, finds the faults that Validate cannot see. It is given defaulted objects, of which old is
// nil on create, and is asked only when Validate has found nothing. Neither is asked about an update that leaves the
// spec alone or whose object is being deleted, so a stored object that breaks a newer rule can still be cleaned up.
// Its context holds the request, for controller-runtime's admission.RequestFromContext.
func Register[T any, P Object[T]](mux *http.ServeMux, plural string, check func(ctx context.Context, object, old P) field.ErrorList) {
	mux.Handle("POST /default/"+plural, &admission.Webhook{Handler: admission.HandlerFunc(setDefaults[T, P])})
	mux.Handle("POST /validate/"+plural, &admission.Webhook{Handler: admission.HandlerFunc(
		func(ctx context.Context, request admission.Request) admission.Response {
			var warnings []string
			ctx = admission.NewContextWithRequest(ctx, request)
			response := validate(context.WithValue(ctx, warningsKey{}, &warnings), request, check)
			return response.WithWarnings(warnings...)
		},
	)})
}

type warningsKey struct{}

// Warn lets a check tell the user something without refusing the object.
func Warn(ctx context.Context, text string) {
	if warnings, ok := ctx.Value(warningsKey{}).(*[]string); ok {
		*warnings = append(*warnings, text)
	}
}

func setDefaults[T any, P Object[T]](_ context.Context, request admission.Request) admission.Response {
	object, err := decode[T, P](request.Object.Raw, request.Namespace)
	if err != nil || object.GetDeletionTimestamp() != nil {
		// The schema and the validating webhook come next, and say better what is wrong.
		return admission.Allowed("")
	}
	wanted, err := json.Marshal(withDefaults(tree(json.RawMessage(request.Object.Raw)), tree(object), tree(defaulted(object))))
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, wanted)
}

func validate[T any, P Object[T]](ctx context.Context, request admission.Request, check func(context.Context, P, P) field.ErrorList) admission.Response {
	if len(request.Object.Raw) == 0 {
		return admission.Allowed("")
	}
	object, err := decode[T, P](request.Object.Raw, request.Namespace)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	// Old stays nil on create.
	old, _ := decode[T, P](request.OldObject.Raw, request.Namespace)
	// The defaulting webhook may have filled in a spec that the user left alone.
	if old != nil && (object.GetDeletionTimestamp() != nil || sameSpec(object, old) || sameSpec(object, defaulted(old))) {
		return admission.Allowed("")
	}
	var faults field.ErrorList
	if updatable, ok := any(object).(interface{ ValidateUpdate(P) field.ErrorList }); ok && old != nil {
		faults = updatable.ValidateUpdate(old)
	} else {
		faults = object.Validate()
	}
	if len(faults) == 0 && check != nil {
		faults = check(ctx, defaulted(object), defaulted(old))
	}
	if len(faults) == 0 {
		return admission.Allowed("")
	}
	refusal := admission.Denied("")
	refusal.Result = &apierrors.NewInvalid(schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}, object.GetName(), faults).ErrStatus
	return refusal
}

func decode[T any, P Object[T]](raw []byte, namespace string) (P, error) {
	object := P(new(T))
	if err := kjson.Unmarshal(raw, object); err != nil {
		return nil, err
	}
	object.SetNamespace(namespace)
	return object, nil
}

func defaulted[T any, P Object[T]](object P) P {
	if object == nil {
		return nil
	}
	result := object.DeepCopyObject().(P)
	result.Default()
	return result
}

func sameSpec(a, b any) bool {
	first, _ := tree(a).(map[string]any)
	second, _ := tree(b).(map[string]any)
	return reflect.DeepEqual(first["spec"], second["spec"])
}
