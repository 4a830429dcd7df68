package v1

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	kjson "sigs.k8s.io/json"
)

// PodTemplate is a Kubernetes PodTemplateSpec. It is kept as it was written and checked at admission, so that the
// many readers and writers that never look inside do not pay for it.
//
// +kubebuilder:validation:Type=object
// +kubebuilder:pruning:PreserveUnknownFields
// +structType=atomic
type PodTemplate struct {
	// Raw is JSON. It is a string so that copies can share it.
	Raw string `json:"-"`
}

// NewPodTemplate encodes a template.
func NewPodTemplate(template corev1.PodTemplateSpec) PodTemplate {
	raw, err := json.Marshal(template)
	if err != nil {
		panic(fmt.Sprintf("a PodTemplateSpec always has a JSON form: %v", err))
	}
	return PodTemplate{Raw: string(raw)}
}

// Decode returns a fresh copy of the template, without any fields that it does not know.
func (t PodTemplate) Decode() (*corev1.PodTemplateSpec, error) {
	if fault := t.checkQuantities(nil); fault != nil {
		return nil, fmt.Errorf("decode the Pod template: %w", fault)
	}
	var template corev1.PodTemplateSpec
	if err := t.decodeInto(&template); err != nil {
		return nil, fmt.Errorf("decode the Pod template: %w", err)
	}
	return &template, nil
}

func (t PodTemplate) decodeInto(value any) error {
	return kjson.UnmarshalCaseSensitivePreserveInts(t.bytes(), value)
}

func (t PodTemplate) bytes() []byte {
	if t.Raw == "" {
		return []byte("{}")
	}
	return []byte(t.Raw)
}

// MarshalJSON returns the template as it was written.
func (t PodTemplate) MarshalJSON() ([]byte, error) { return t.bytes(), nil }

// UnmarshalJSON keeps the template without looking inside.
func (t *PodTemplate) UnmarshalJSON(data []byte) error {
	if t.Raw = string(data); t.Raw == "null" {
		t.Raw = ""
	}
	return nil
}
