// Package install plans the two changes to a cluster that Helm cannot make: taking it over from Agones, and removing
// what an uninstall keeps.
//
// A plan is made from what the cluster holds now, so one that was interrupted is finished by planning again.
package install

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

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

// list returns the matching objects of each kind in turn. A kind that the cluster does not serve has none.
func list(ctx context.Context, cluster client.Reader, of []kind, options ...client.ListOption) ([]object, error) {
	var all []object
	for _, kind := range of {
		var found unstructured.UnstructuredList
		found.SetGroupVersionKind(kind)
		if err := cluster.List(ctx, &found, options...); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("listing %ss: %w", kind.Kind, err)
		}
		all = append(all, found.Items...)
	}
	return all, nil
}

func kinds(all ...kind) []kind { return all }

func named(name string) client.MatchingFields { return client.MatchingFields{"metadata.name": name} }

func describe(o object) string {
	if o.GetNamespace() == "" {
		return o.GetKind() + " " + o.GetName()
	}
	return o.GetKind() + " " + o.GetNamespace() + "/" + o.GetName()
}

func remove(o object) Step {
	return Step{"delete " + describe(o), func(ctx context.Context, cluster client.Client) error {
		return client.IgnoreNotFound(cluster.Delete(ctx, &o))
	}}
}

// change makes a step that edits the object as it is when the step runs.
func change(description string, o object, edit func(*object) error) Step {
	return Step{description, func(ctx context.Context, cluster client.Client) error {
		return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			if err := cluster.Get(ctx, client.ObjectKeyFromObject(&o), &o); err != nil {
				return err
			}
			if err := edit(&o); err != nil {
				return err
			}
			return cluster.Update(ctx, &o)
		}))
	}}
}

// awaitNone waits until no object of a kind matches.
func awaitNone(ctx context.Context, cluster client.Reader, of kind, options ...client.ListOption) error {
	return wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		left, err := list(ctx, cluster, kinds(of), options...)
		return len(left) == 0, err
	})
}
