// Package charts embeds Stadion's Helm charts.
//
// In a checkout, each chart's charts/ directory holds symbolic links to its dependencies, so that Helm installs it with
// no `helm dependency build`. Go does not embed links, so this package follows the declared dependencies instead.
package charts

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/yaml"
)

// Umbrella is the name of the chart that installs all the others.
const Umbrella = "stadion"

//go:embed all:allocator all:autoscaler all:common all:crds all:fleet all:health all:ping all:sidecar all:stadion
var sources embed.FS

// File is one file of a chart. Its name is a slash-separated path from the chart's root.
type File struct {
	Name string
	Data []byte
}

// Files returns a chart's files, with its dependencies under charts/, as Helm's loader takes them.
func Files(chart string) ([]File, error) {
	dependencies, err := dependenciesOf(chart)
	if err != nil {
		return nil, err
	}
	files, err := ownFiles(chart)
	if err != nil {
		return nil, err
	}
	for _, dependency := range dependencies {
		nested, err := Files(dependency)
		if err != nil {
			return nil, err
		}
		for _, file := range nested {
			files = append(files, File{Name: path.Join("charts", dependency, file.Name), Data: file.Data})
		}
	}
	return files, nil
}

func ownFiles(chart string) ([]File, error) {
	var files []File
	err := fs.WalkDir(sources, chart, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		relative := strings.TrimPrefix(name, chart+"/")
		// Where Git cannot make links, it leaves small text files in their place.
		if entry.IsDir() || strings.HasPrefix(relative, "charts/") {
			return nil
		}
		data, err := sources.ReadFile(name)
		files = append(files, File{Name: relative, Data: data})
		return err
	})
	return files, err
}

func dependenciesOf(chart string) ([]string, error) {
	data, err := sources.ReadFile(path.Join(chart, "Chart.yaml"))
	if err != nil {
		return nil, fmt.Errorf("no chart is named %q: %w", chart, err)
	}
	var metadata struct{ Dependencies []struct{ Name string } }
	if err := yaml.Unmarshal(data, &metadata); err != nil {
		return nil, fmt.Errorf("reading %s/Chart.yaml: %w", chart, err)
	}
	var names []string
	for _, dependency := range metadata.Dependencies {
		names = append(names, dependency.Name)
	}
	return names, nil
}
