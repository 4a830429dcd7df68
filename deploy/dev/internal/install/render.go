package install

import (
	"context"
	"maps"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"stadion.dev/stadion/charts"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/manifest"
)

// render returns what `helm install` would, for the umbrella chart with its default values.
func render(ctx context.Context, kubeVersion string) ([]manifest.Document, error) {
	texts, err := renderTemplates(ctx, kubeVersion)
	if err != nil {
		return nil, err
	}
	var documents []manifest.Document
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if path.Ext(name) != ".yaml" {
			continue
		}
		more, err := manifest.Parse(name, []byte(texts[name]))
		if err != nil {
			return nil, err
		}
		documents = append(documents, more...)
	}
	return documents, nil
}

func renderTemplates(ctx context.Context, kubeVersion string) (map[string]string, error) {
	files, err := charts.Files(charts.Umbrella)
	if err != nil {
		return nil, err
	}
	var buffered []*archive.BufferedFile
	for _, file := range files {
		buffered = append(buffered, &archive.BufferedFile{Name: file.Name, Data: file.Data})
	}
	chart, err := loader.LoadFiles(buffered)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(chart, common.Values{}); err != nil {
		return nil, err
	}
	version, err := common.ParseKubeVersion(kubeVersion)
	if err != nil {
		return nil, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	release := common.ReleaseOptions{Name: charts.Umbrella, Namespace: devenv.Namespace, Revision: 1, IsInstall: true}
	values, err := commonutil.ToRenderValues(chart, map[string]any{}, release, capabilities)
	if err != nil {
		return nil, err
	}
	return engine.Engine{}.RenderWithContext(ctx, chart, values)
}
