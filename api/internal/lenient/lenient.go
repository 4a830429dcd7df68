// Package lenient decodes stored objects so that one bad object cannot fail the list or watch that carries it.
package lenient

import (
	"encoding/json"

	fastjson "github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

// Decode fills object, whose type must not have an UnmarshalJSON method, and returns "". If data does not fit, it
// returns the reason, and fills only those top-level fields that do: the metadata, at least.
func Decode[T any](data []byte, object *T) (reason string) {
	// This decoder takes a third of the time. Kubernetes' own has the last word on whatever it will not take.
	if fastjson.Unmarshal(data, object) == nil {
		return ""
	}
	*object = *new(T)
	err := kjson.UnmarshalCaseSensitivePreserveInts(data, object)
	if err == nil {
		return ""
	}
	*object = *new(T)
	var parts map[string]json.RawMessage
	if json.Unmarshal(data, &parts) != nil {
		return err.Error()
	}
	for name, value := range parts {
		part, err := json.Marshal(map[string]json.RawMessage{name: value})
		if err == nil && kjson.UnmarshalCaseSensitivePreserveInts(part, new(T)) == nil {
			_ = kjson.UnmarshalCaseSensitivePreserveInts(part, object) // The trial above succeeded.
		}
	}
	return err.Error()
}

// Refusal is the result of validating an object for which Decode gave a reason.
func Refusal(reason string) field.ErrorList {
	return field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, "cannot be decoded: "+reason)}
}
