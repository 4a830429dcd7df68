package certs

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/base64"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// maxBundle is the most certificates of earlier CAs that a bundle keeps.
	maxBundle = 4

	rewriteAfter        = 300 * time.Millisecond
	publishedAnnotation = "stadion.dev/ca-published-in"
)

// Target is an object that tells clients which CA to trust.
type Target struct {
	kind schema.GroupVersionKind
	key  client.ObjectKey
	// path leads to the bundle: from the object, or from each item of its field list.
	list  string
	path  []string
	plain bool
	// create is false for what the charts install, and may leave out.
	create bool
}

// InConfigMap keeps the CA under CAKey in a ConfigMap.
func InConfigMap(key client.ObjectKey) Target {
	return Target{kind: schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, key: key, path: []string{"data", CAKey}, plain: true, create: true}
}

// InSecret keeps the CA under dataKey in a Secret.
func InSecret(key client.ObjectKey, dataKey string) Target {
	return Target{kind: schema.GroupVersionKind{Version: "v1", Kind: "Secret"}, key: key, path: []string{"data", dataKey}, create: true}
}

// InAPIService keeps the CA in an APIService, while that exists.
func InAPIService(name string) Target {
	kind := schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}
	return Target{kind: kind, key: client.ObjectKey{Name: name}, path: []string{"spec", "caBundle"}}
}

// InWebhooks keeps the CA in every webhook of the mutating and the validating configuration of this name, while they
// exist.
func InWebhooks(name string) []Target {
	var targets []Target
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		targets = append(targets, Target{
			kind: schema.GroupVersionKind{Group: "admissionregistration.k8s.io", Version: "v1", Kind: kind},
			key:  client.ObjectKey{Name: name}, list: "webhooks", path: []string{"clientConfig", "caBundle"},
		})
	}
	return targets
}

// CAConfigMap names the ConfigMap in which a service publishes its CA.
func CAConfigMap(service, namespace string) client.ObjectKey {
	return client.ObjectKey{Namespace: namespace, Name: service + "-ca"}
}

func (t Target) String() string { return t.kind.Kind + " " + t.key.Name }

func (t Target) emptyList() client.ObjectList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(t.kind.GroupVersion().WithKind(t.kind.Kind + "List"))
	return list
}

// publish makes the target hold roots: beside the earlier ones, or alone.
func (t Target) publish(ctx context.Context, c client.Client, roots []*x509.Certificate, alone bool) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(t.kind)
	err := c.Get(ctx, t.key, object)
	switch {
	case apierrors.IsNotFound(err) && t.create:
		object.SetNamespace(t.key.Namespace)
		object.SetName(t.key.Name)
		t.fill(object, roots, alone)
		return c.Create(ctx, object)
	case err != nil:
		return client.IgnoreNotFound(err)
	case t.fill(object, roots, alone):
		if err := c.Update(ctx, object); err != nil || t.list == "" {
			return err
		}
		return writeAgain(ctx, c, object)
	}
	return nil
}

// writeAgain follows a change to a webhook configuration with another. An API server that is admitting a request while
// the first arrives can put the earlier version back in its cache, and keeps that until the next change.
func writeAgain(ctx context.Context, c client.Client, configuration *unstructured.Unstructured) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(rewriteAfter):
	}
	err := unstructured.SetNestedField(configuration.Object, configuration.GetResourceVersion(), "metadata", "annotations", publishedAnnotation)
	if err == nil {
		err = c.Update(ctx, configuration)
	}
	if apierrors.IsConflict(err) {
		return nil // Another's change serves as well.
	}
	return err
}

// fill reports whether it changed the object.
func (t Target) fill(object *unstructured.Unstructured, roots []*x509.Certificate, alone bool) bool {
	holders := []any{object.Object}
	if t.list != "" {
		holders, _ = object.Object[t.list].([]any)
	}
	changed := false
	for _, item := range holders {
		holder, _ := item.(map[string]any)
		text, _, _ := unstructured.NestedString(holder, t.path...)
		held := []byte(text)
		if !t.plain {
			held, _ = base64.StdEncoding.DecodeString(text)
		}
		wanted := bundle(held, roots, alone)
		if bytes.Equal(wanted, held) {
			continue
		}
		if text = string(wanted); !t.plain {
			text = base64.StdEncoding.EncodeToString(wanted)
		}
		changed = unstructured.SetNestedField(holder, text, t.path...) == nil || changed
	}
	return changed
}

// bundle returns text itself if that will do, so that it never fights another writer over order or spacing.
func bundle(text []byte, roots []*x509.Certificate, alone bool) []byte {
	held := Parse(text)
	// Someone else's certificate can come with no CA, and then stands in for one. Its real issuer is better.
	if len(roots) == 1 && !roots[0].IsCA && slices.ContainsFunc(held, func(issuer *x509.Certificate) bool {
		return roots[0].CheckSignatureFrom(issuer) == nil
	}) {
		return text
	}
	earlier := without(held, roots)
	if len(without(roots, held)) == 0 && (!alone || len(earlier) == 0) {
		return text
	}
	if alone {
		return encode(roots...)
	}
	return encode(slices.Concat(roots, earlier[:min(len(earlier), maxBundle)])...)
}

func without(all, unwanted []*x509.Certificate) []*x509.Certificate {
	return slices.DeleteFunc(slices.Clone(all), func(c *x509.Certificate) bool { return slices.ContainsFunc(unwanted, c.Equal) })
}
