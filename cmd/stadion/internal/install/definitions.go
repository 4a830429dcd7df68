package install

import (
	"strings"

	"stadion.dev/stadion/charts"
	"stadion.dev/stadion/internal/manifest"
)

// ownDefinitions returns the CRDs of this version of Stadion, by name.
func ownDefinitions() (map[string]object, error) {
	files, err := charts.Files("crds")
	if err != nil {
		return nil, err
	}
	all := map[string]object{}
	for _, file := range files {
		if !strings.HasPrefix(file.Name, "templates/") {
			continue
		}
		documents, err := manifest.Parse(file.Name, file.Data)
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			var definition object
			if err := document.Decode(&definition); err != nil {
				return nil, err
			}
			all[document.Name] = definition
		}
	}
	return all, nil
}
