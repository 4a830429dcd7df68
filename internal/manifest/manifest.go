// Package manifest reads users' Kubernetes manifests: YAML or JSON, in UTF-8 or UTF-16, with any line ending, and with
// any number of documents and Lists. It imports no Kubernetes types, so that the sidecar can use it.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	kjson "sigs.k8s.io/json"
)

// Document is one object of a manifest.
type Document struct {
	// Source says where the object came from, such as "fleet.yaml, document 2". Empty documents are not counted.
	Source     string
	APIVersion string
	Kind       string
	Namespace  string
	Name       string
	JSON       []byte
}

// Decode fills target from the object. Fields that target does not have are ignored.
func (d Document) Decode(target any) error { return d.explain(json.Unmarshal(d.JSON, target)) }

// DecodeStrict refuses those fields, as the API server does.
func (d Document) DecodeStrict(target any) error {
	unknown, err := kjson.UnmarshalStrict(d.JSON, target)
	return d.explain(errors.Join(append(unknown, err)...))
}

func (d Document) explain(err error) error {
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s: a value of type %s is not allowed here", wrongType.Field, wrongType.Value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.Source, err)
	}
	return nil
}

// ReadFile returns the objects in a file, in order. A file with none is not an error.
func ReadFile(path string) ([]Document, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

// Read does the same for a stream. Errors begin with name and the document's number.
func Read(name string, r io.Reader) ([]Document, error) {
	text, err := readText(name, r)
	if err != nil {
		return nil, err
	}
	return parse(name, text)
}

// Parse is Read for data that is at hand.
func Parse(name string, data []byte) ([]Document, error) { return Read(name, bytes.NewReader(data)) }

func parse(name, text string) (documents []Document, _ error) {
	number := 0
	for value, err := range values(text) {
		number++
		source := fmt.Sprintf("%s, document %d", name, number)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		if documents, err = appendObjects(documents, source, value); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// appendObjects appends the object in value, or its items if it is a List.
func appendObjects(documents []Document, source string, value any) ([]Document, error) {
	object, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s: not a Kubernetes object: expected a mapping with apiVersion and kind", source)
	}
	kind, _ := object["kind"].(string)
	items, hasItems := object["items"].([]any)
	if isList := strings.HasSuffix(kind, "List") && hasItems || kind == "List" && object["items"] == nil; !isList {
		document, err := newDocument(source, object)
		return append(documents, document), err
	}
	for i, item := range items {
		var err error
		if documents, err = appendObjects(documents, fmt.Sprintf("%s, items[%d]", source, i), item); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

func newDocument(source string, object map[string]any) (d Document, err error) {
	d.Source = source
	if d.JSON, err = json.Marshal(object); err != nil {
		return d, fmt.Errorf("%s: %w", source, err)
	}
	var head struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
	}
	switch err := d.Decode(&head); {
	case err != nil:
		return d, err
	case head.Kind == "":
		return d, fmt.Errorf("%s: kind: Required value", source)
	case head.APIVersion == "":
		return d, fmt.Errorf("%s: apiVersion: Required value", source)
	case head.Kind == "List":
		return d, fmt.Errorf("%s: items: expected a sequence of objects", source)
	}
	d.APIVersion, d.Kind, d.Namespace, d.Name = head.APIVersion, head.Kind, head.Metadata.Namespace, head.Metadata.Name
	return d, nil
}
