// Package install installs what the charts install, except the workloads, and points the API server at loopback.
package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/deploy/dev/internal/loopback"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/manifest/apply"
)

const (
	crdKind        = "CustomResourceDefinition"
	apiServiceKind = "APIService"
)

var installedKinds = []string{
	crdKind, "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding",
	"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", apiServiceKind,
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
}

// Release is what has been installed.
type Release struct {
	client  client.Client
	objects []*unstructured.Unstructured
}

// Charts installs the charts. ports has the loopback port behind each Service that the API server calls.
func Charts(ctx context.Context, c client.Client, kubeVersion string, ports map[string]int) (*Release, error) {
	documents, err := render(ctx, kubeVersion)
	if err != nil {
		return nil, fmt.Errorf("rendering the charts: %w", err)
	}
	if err := createServices(ctx, c, ports); err != nil {
		return nil, err
	}
	release := &Release{client: c}
	for _, document := range documents {
		if !slices.Contains(installedKinds, document.Kind) {
			continue
		}
		object := &unstructured.Unstructured{}
		if err := document.Decode(object); err != nil {
			return nil, err
		}
		redirect(object, ports)
		if err := apply.Object(ctx, c, devenv.Namespace, object); err != nil {
			return nil, fmt.Errorf("installing %s: %w", document.Source, err)
		}
		release.objects = append(release.objects, object)
	}
	return release, nil
}

// createServices makes each Service an alias of loopback. The API server then still checks the same name in a
// certificate as it does in a cluster.
func createServices(ctx context.Context, c client.Client, ports map[string]int) error {
	err := c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: devenv.Namespace}})
	for name := range ports {
		err = errors.Join(err, c.Create(ctx, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: devenv.Namespace, Name: name},
			Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: loopback.Host},
		}))
	}
	return err
}

func redirect(object *unstructured.Unstructured, ports map[string]int) {
	for _, config := range clientConfigs(object) {
		service, _ := config["service"].(map[string]any)
		name, _ := service["name"].(string)
		service["port"] = int64(ports[name])
	}
}

// clientConfigs returns the parts of an object that hold a Service's name and port beside a caBundle.
func clientConfigs(object *unstructured.Unstructured) []map[string]any {
	if spec, ok := object.Object["spec"].(map[string]any); ok && object.GetKind() == apiServiceKind {
		return []map[string]any{spec}
	}
	var configs []map[string]any
	for _, webhook := range items(object.Object["webhooks"]) {
		if config, ok := webhook["clientConfig"].(map[string]any); ok {
			configs = append(configs, config)
		}
	}
	return configs
}

func items(list any) []map[string]any {
	values, _ := list.([]any)
	var maps []map[string]any
	for _, value := range values {
		if item, ok := value.(map[string]any); ok {
			maps = append(maps, item)
		}
	}
	return maps
}

// Established returns an error until the API server serves every CRD.
func (r *Release) Established(ctx context.Context) error {
	return r.check(ctx, func(kind string) bool { return kind == crdKind })
}

// Recheck has the API server try the aggregated API now. Its own tries failed while the allocators were starting, and
// the next may be 30 seconds away; any change to the APIService brings one on.
func (r *Release) Recheck(ctx context.Context) error {
	touch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"stadion.dev/started":"true"}}}`))
	for _, installed := range r.objects {
		if installed.GetKind() == apiServiceKind {
			if err := r.client.Patch(ctx, installed.DeepCopy(), touch); err != nil {
				return err
			}
		}
	}
	return nil
}

// Serving returns an error until every service has published its CA, and the aggregated API is available.
func (r *Release) Serving(ctx context.Context) error {
	return r.check(ctx, func(kind string) bool { return kind != crdKind })
}

func (r *Release) check(ctx context.Context, include func(kind string) bool) error {
	for _, installed := range r.objects {
		kind := installed.GetKind()
		wanted := map[string]string{crdKind: "Established", apiServiceKind: "Available"}[kind]
		if !include(kind) || wanted == "" && len(clientConfigs(installed)) == 0 {
			continue
		}
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(installed.GroupVersionKind())
		if err := r.client.Get(ctx, client.ObjectKey{Name: installed.GetName()}, object); err != nil {
			return err
		}
		if slices.ContainsFunc(clientConfigs(object), func(config map[string]any) bool { return config["caBundle"] == nil }) {
			return fmt.Errorf("%s %s has no caBundle", kind, object.GetName())
		}
		conditions, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
		holds := func(condition map[string]any) bool {
			return condition["type"] == wanted && condition["status"] == "True"
		}
		if wanted != "" && !slices.ContainsFunc(items(conditions), holds) {
			return fmt.Errorf("%s %s is not %s: %v", kind, object.GetName(), wanted, conditions)
		}
	}
	return nil
}
