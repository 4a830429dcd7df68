// Package apply stores the objects of a manifest in a cluster.
package apply

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/internal/manifest"
)

const (
	// webhookPatience covers a webhook that is starting, or whose CA the API server has not seen yet.
	webhookPatience = time.Minute
	// kindPatience covers a CRD that an earlier document made.
	kindPatience  = 5 * time.Second
	retryInterval = 100 * time.Millisecond

	strict = client.FieldValidation(metav1.FieldValidationStrict)
)

// Documents creates each object, or merges it into the one that exists. Objects that name no namespace go to the given
// one. It stops at the first refusal; unknown fields are refused, as by kubectl.
func Documents(ctx context.Context, c client.Client, namespace string, documents []manifest.Document) error {
	for _, document := range documents {
		object := &unstructured.Unstructured{}
		if err := document.Decode(object); err != nil {
			return err
		}
		if err := Object(ctx, c, namespace, object); err != nil {
			return fmt.Errorf("%s: %w", document.Source, err)
		}
	}
	return nil
}

// Object does the same for one object.
func Object(ctx context.Context, c client.Client, namespace string, object *unstructured.Unstructured) error {
	if object.GetNamespace() == "" {
		// The API server drops it from an object that is not namespaced.
		object.SetNamespace(namespace)
	}
	// What `kubectl get` printed can be applied again.
	object.SetResourceVersion("")
	object.SetUID("")
	for start := time.Now(); ; {
		err := store(ctx, c, object)
		if err == nil || time.Since(start) >= patience(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryInterval):
		}
	}
}

func store(ctx context.Context, c client.Client, object *unstructured.Unstructured) error {
	err := c.Create(ctx, object.DeepCopy(), strict)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	patch, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return c.Patch(ctx, object.DeepCopy(), client.RawPatch(types.MergePatchType, patch), strict)
}

// patience says for how long an error may only mean that the cluster is not ready.
func patience(err error) time.Duration {
	switch {
	case apierrors.IsServiceUnavailable(err), apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook"):
		return webhookPatience
	case meta.IsNoMatchError(err), apierrors.IsForbidden(err) && strings.Contains(err.Error(), "error looking up service account"):
		return kindPatience
	}
	return 0
}
