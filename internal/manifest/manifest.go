// Package manifest reads users' Kubernetes manifests: YAML or JSON, in UTF-8 or UTF-16, with any line ending, and with
// any number of documents and Lists. It imports no Kubernetes types, so that the sidecar can use it.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// MaxSize is the largest file that ReadFile accepts, in bytes.
const MaxSize = 32 << 20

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
func (d Document) Decode(target any) error {
	if err := json.Unmarshal(d.JSON, target); err != nil {
		return fmt.Errorf("%s: %w", d.Source, err)
	}
	return nil
}

// ReadFile returns the objects in a file, in order. A file with none is not an error.
func ReadFile(path string) ([]Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", path, MaxSize>>20)
	}
	return Parse(path, data)
}

// Parse returns the objects in data, in order. Errors begin with name and the document's number.
func Parse(name string, data []byte) ([]Document, error) {
	text, err := cleanText(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var documents []Document
	number := 0
	for value, err := range jsonValues(text) {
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
func appendObjects(documents []Document, source string, value []byte) ([]Document, error) {
	head, err := readHead(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if isList := head.Kind == "List" || strings.HasSuffix(head.Kind, "List") && head.Items != nil; !isList {
		return append(documents, Document{
			Source: source, APIVersion: head.APIVersion, Kind: head.Kind,
			Namespace: head.Metadata.Namespace, Name: head.Metadata.Name, JSON: value,
		}), nil
	}
	for i, item := range head.Items {
		if documents, err = appendObjects(documents, fmt.Sprintf("%s, items[%d]", source, i), item); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

type objectHead struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"metadata"`
	Items []json.RawMessage `json:"items"`
}

func readHead(value []byte) (head objectHead, err error) {
	if !bytes.HasPrefix(value, []byte("{")) {
		return head, errors.New("not a Kubernetes object: expected a mapping with apiVersion and kind")
	}
	err = json.Unmarshal(value, &head)
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return head, fmt.Errorf("%s: a value of type %s is not allowed here", wrongType.Field, wrongType.Value)
	}
	switch {
	case err != nil:
		return head, err
	case head.Kind == "":
		return head, errors.New("kind: Required value")
	case head.APIVersion == "":
		return head, errors.New("apiVersion: Required value")
	}
	return head, nil
}
