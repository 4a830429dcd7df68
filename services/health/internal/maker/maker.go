// Package maker creates game Pods, with what the cluster must give them: ports, a sidecar and a disruption budget.
package maker

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/health/internal/pods"
	"stadion.dev/stadion/services/health/internal/ports"
	"stadion.dev/stadion/services/health/internal/store"
)

// Maker is safe for concurrent use.
type Maker struct {
	// Client reads from the cache, and APIReader past it.
	Client    client.Client
	APIReader client.Reader
	Ranges    ports.Ranges
	Book      *ports.Book
	Sidecars  *Sidecars

	budgets singleflight.Group
	survey  survey
}

// CacheOptions limits the cache to the objects that a Maker reads.
func CacheOptions(byObject map[client.Object]cache.ByObject, installNamespace string) {
	named := func(name string) cache.ByObject {
		return cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", name)}
	}
	byObject[&corev1.ServiceAccount{}] = named(names.SDKServiceAccount)
	byObject[&policyv1.PodDisruptionBudget{}] = named(names.DisruptionBudget)
	config := named(SidecarConfigMap)
	config.Namespaces = map[string]cache.Config{installNamespace: {}}
	byObject[&corev1.ConfigMap{}] = config
}

// RefusedError says that trying again will not help, unless a person changes something.
type RefusedError struct{ error }

// Create creates a server's Pod.
func (m *Maker) Create(ctx context.Context, gs *agonesv1.GameServer) error {
	template, err := gs.Spec.Template.Decode()
	if err != nil {
		return RefusedError{err}
	}
	if err := m.checkSecrets(ctx, gs, &template.Spec); err != nil {
		return err
	}
	cluster, err := m.cluster(ctx, gs.Namespace)
	if err != nil {
		return err
	}
	cluster.Pick = func(wanted []agonesv1.GameServerPort) ([]agonesv1.GameServerPort, error) {
		return m.Book.Pick(gs.UID, wanted)
	}
	pod, err := pods.Build(gs, template, cluster)
	if err != nil {
		return RefusedError{err}
	}
	if err = m.Client.Create(ctx, pod); err == nil {
		return nil
	}
	m.Book.Hold(gs.UID, nil)
	if isRefusal(err) {
		return RefusedError{err}
	}
	return err
}

func isRefusal(err error) bool {
	// A new namespace has no default account for a moment, and a new quota no usage.
	passing := strings.Contains(err.Error(), `serviceaccount "default" not found`) || strings.Contains(err.Error(), "status unknown for quota") ||
		// Our own rights are gone while Stadion is being reinstalled.
		strings.Contains(err.Error(), `cannot create resource "pods"`)
	return !passing && store.IsRefusal(err)
}

func (m *Maker) cluster(ctx context.Context, namespace string) (pods.Cluster, error) {
	sidecar, sidecarErr := m.Sidecars.Current(ctx)
	accountErr := m.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: names.SDKServiceAccount}, &corev1.ServiceAccount{})
	if err := errors.Join(sidecarErr, client.IgnoreNotFound(accountErr)); err != nil {
		return pods.Cluster{}, fmt.Errorf("prepare the Pod: %w", err)
	}
	return pods.Cluster{Sidecar: sidecar, HasSDKAccount: accountErr == nil}, nil
}
