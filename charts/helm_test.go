package charts_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/manifest"
)

// helms returns the Helm programs to test with: those in HELMS, which is a list like PATH, or else the first one found.
func helms(t *testing.T) []string {
	if list := os.Getenv("HELMS"); list != "" {
		return filepath.SplitList(list)
	}
	for _, candidate := range []string{"helm", "../.tools/helm"} {
		if path, err := exec.LookPath(candidate); err == nil {
			return []string{path}
		}
	}
	t.Skip("these tests need Helm: put it on the PATH, or run `make .tools/helm`")
	return nil
}

func template(helm, chart string, settings ...string) ([]byte, error) {
	args := []string{"template", "stadion", chart, "--namespace=agones-system", "--kube-version=1.34.0"}
	for _, setting := range settings {
		args = append(args, "--set="+setting)
	}
	var stderr bytes.Buffer
	command := exec.Command(helm, args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return nil, errors.Join(err, errors.New(stderr.String()))
	}
	return out, nil
}

// rendered holds objects by "Kind name", or "Kind namespace/name" outside the install namespace.
type rendered map[string]manifest.Document

func parse(t *testing.T, text []byte) rendered {
	documents, err := manifest.Parse("the render", text)
	require.NoError(t, err)
	objects := rendered{}
	for _, document := range documents {
		key := document.Kind + " " + document.Name
		if document.Namespace != "" && document.Namespace != "agones-system" {
			key = document.Kind + " " + document.Namespace + "/" + document.Name
		}
		require.NotContains(t, objects, key, "rendered twice")
		document.Source = key
		objects[key] = document
	}
	return objects
}

func render(t *testing.T, chart string, settings ...string) rendered {
	text, err := template(helms(t)[0], chart, settings...)
	require.NoError(t, err)
	return parse(t, text)
}

func get[T any](t *testing.T, objects rendered, key string) T {
	document, ok := objects[key]
	require.True(t, ok, "%s was not rendered", key)
	var object T
	require.NoError(t, document.Decode(&object))
	return object
}

func all[T any](t *testing.T, objects rendered, kind string) []T {
	var found []T
	for key := range objects {
		if strings.HasPrefix(key, kind+" ") {
			found = append(found, get[T](t, objects, key))
		}
	}
	return found
}
