// Package install plans the two changes to a cluster that Helm cannot make: taking it over from Agones, and removing
// what an uninstall keeps.
//
// A plan is made from what the cluster holds now, so one that was interrupted is finished by planning again.
package install

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const pageSize = 500

// Step is one change to a cluster.
type Step struct {
	Description string
	Run         func(ctx context.Context, cluster client.Client) error
}

type (
	object = unstructured.Unstructured
	kind   = schema.GroupVersionKind
)

var (
	apiServices         = schema.FromAPIVersionAndKind("apiregistration.k8s.io/v1", "APIService")
	budgets             = schema.FromAPIVersionAndKind("policy/v1", "PodDisruptionBudget")
	clusterRoleBindings = schema.FromAPIVersionAndKind("rbac.authorization.k8s.io/v1", "ClusterRoleBinding")
	clusterRoles        = schema.FromAPIVersionAndKind("rbac.authorization.k8s.io/v1", "ClusterRole")
	configMaps          = schema.FromAPIVersionAndKind("v1", "ConfigMap")
	definitions         = schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	deployments         = schema.FromAPIVersionAndKind("apps/v1", "Deployment")
	gameServers         = schema.FromAPIVersionAndKind("agones.dev/v1", "GameServer")
	leases              = schema.FromAPIVersionAndKind("coordination.k8s.io/v1", "Lease")
	mutatingWebhooks    = schema.FromAPIVersionAndKind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
	pods                = schema.FromAPIVersionAndKind("v1", "Pod")
	roleBindings        = schema.FromAPIVersionAndKind("rbac.authorization.k8s.io/v1", "RoleBinding")
	secrets             = schema.FromAPIVersionAndKind("v1", "Secret")
	serviceAccounts     = schema.FromAPIVersionAndKind("v1", "ServiceAccount")
	services            = schema.FromAPIVersionAndKind("v1", "Service")
	validatingWebhooks  = schema.FromAPIVersionAndKind("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
)

// list returns the matching objects of each kind in turn.
func list(ctx context.Context, cluster client.Reader, of []kind, options ...client.ListOption) ([]object, error) {
	var all []object
	for _, kind := range of {
		if err := each(ctx, cluster, kind, func(o object) { all = append(all, o) }, options...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// listNamed returns the objects that have one of the names.
func listNamed(ctx context.Context, cluster client.Reader, of []kind, names []string, options ...client.ListOption) ([]object, error) {
	var all []object
	for _, name := range names {
		found, err := list(ctx, cluster, of, append(slices.Clip(options), named(name))...)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// each visits the matching objects, a page at a time. A kind that the cluster does not serve has none.
func each(ctx context.Context, cluster client.Reader, of kind, visit func(object), options ...client.ListOption) error {
	for next := ""; ; {
		var page unstructured.UnstructuredList
		page.SetGroupVersionKind(of)
		switch err := cluster.List(ctx, &page, append(slices.Clip(options), client.Limit(pageSize), client.Continue(next))...); {
		case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return fmt.Errorf("listing %ss: %w", of.Kind, err)
		}
		for _, o := range page.Items {
			visit(o)
		}
		if next = page.GetContinue(); next == "" {
			return nil
		}
	}
}

// reference returns just enough of an object to remove or change it.
func reference(o object) (small object) {
	small.SetGroupVersionKind(o.GroupVersionKind())
	small.SetNamespace(o.GetNamespace())
	small.SetName(o.GetName())
	small.SetUID(o.GetUID())
	return small
}

func kinds(all ...kind) []kind { return all }

func named(name string) client.MatchingFields { return client.MatchingFields{"metadata.name": name} }

func describe(o object) string {
	if o.GetNamespace() == "" {
		return o.GetKind() + " " + o.GetName()
	}
	return o.GetKind() + " " + o.GetNamespace() + "/" + o.GetName()
}

// remove deletes the object that was planned for, and not one that has taken its name since.
func remove(o object) Step {
	return Step{"delete " + describe(o), func(ctx context.Context, cluster client.Client) error {
		err := cluster.Delete(ctx, &o, client.Preconditions{UID: new(o.GetUID())})
		if apierrors.IsConflict(err) {
			return nil
		}
		return client.IgnoreNotFound(err)
	}}
}

// change makes a step that edits the object as it is when the step runs.
func change(description string, o object, edit func(*object) error) Step {
	return Step{description, func(ctx context.Context, cluster client.Client) error {
		return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			current := reference(o)
			if err := cluster.Get(ctx, client.ObjectKeyFromObject(&o), &current); err != nil {
				return err
			}
			if err := edit(&current); err != nil {
				return err
			}
			return cluster.Update(ctx, &current)
		}))
	}}
}

// awaitNone waits until no object of a kind matches.
func awaitNone(ctx context.Context, cluster client.Reader, of kind, options ...client.ListOption) error {
	var left []object
	err := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		found, err := list(ctx, cluster, kinds(of), options...)
		if err == nil {
			left = found
		}
		return len(found) == 0, err
	})
	if err != nil && len(left) > 0 {
		return fmt.Errorf("%s is still there, perhaps held by a finalizer: %w", describe(left[0]), err)
	}
	return err
}
