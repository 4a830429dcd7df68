package testenv

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const (
	// Patience is how long a condition may take on a busy machine. It is no measure of speed.
	Patience     = 90 * time.Second
	pollInterval = 50 * time.Millisecond
)

// Env is one test's namespace in a cluster. Its methods fail the test.
type Env struct {
	*Cluster
	T         *testing.T
	Namespace string
}

// For gives a test, or a subtest, a new namespace, which is deleted after it.
func (c *Cluster) For(t *testing.T) *Env {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, c.Client.Create(t.Context(), namespace))
	e := &Env{Cluster: c, T: t, Namespace: namespace.Name}
	t.Cleanup(func() {
		if t.Failed() {
			e.describeServers()
		}
		_ = c.Client.Delete(context.Background(), namespace)
	})
	return e
}

// Eventually waits until the assertions on c all pass.
func Eventually(t testing.TB, condition func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, Patience, pollInterval)
}

// Key names an object in the test's namespace.
func (e *Env) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: e.Namespace, Name: name}
}

// TryCreate creates an object, in the test's namespace unless it names one.
func (e *Env) TryCreate(object client.Object) error {
	if namespaced, _ := e.Client.IsObjectNamespaced(object); namespaced && object.GetNamespace() == "" {
		object.SetNamespace(e.Namespace)
	}
	return e.Client.Create(e.T.Context(), object)
}

// Create is TryCreate for objects that must be accepted. Those without a namespace are deleted after the test.
func (e *Env) Create(objects ...client.Object) {
	e.T.Helper()
	for _, object := range objects {
		require.NoError(e.T, e.TryCreate(object))
		if object.GetNamespace() == "" {
			e.T.Cleanup(func() { _ = e.Client.Delete(context.Background(), object) })
		}
	}
}

// Object reads one object from YAML, as it was written.
func (e *Env) Object(text string) *unstructured.Unstructured {
	e.T.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(e.T, yaml.Unmarshal([]byte(text), object))
	return object
}

// Get reads the object again. A new one needs only its name.
func (e *Env) Get(object client.Object) {
	e.T.Helper()
	require.NoError(e.T, e.read(object))
}

func (e *Env) read(object client.Object) error {
	key := client.ObjectKeyFromObject(object)
	if key.Namespace == "" {
		key.Namespace = e.Namespace
	}
	return e.Client.Get(e.T.Context(), key, object)
}

// Edit reads the object, calls edit, and updates it, until no other write comes between.
func (e *Env) Edit(object client.Object, edit func()) {
	e.T.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	require.NoError(e.T, retry.RetryOnConflict(backoff, func() error {
		e.Get(object)
		edit()
		return e.Client.Update(e.T.Context(), object)
	}))
}

// Delete deletes the object, and does not wait.
func (e *Env) Delete(object client.Object, options ...client.DeleteOption) {
	e.T.Helper()
	require.NoError(e.T, e.Client.Delete(e.T.Context(), object, options...))
}

// Await reads the object until the assertions on c all pass.
func (e *Env) Await(object client.Object, condition func(c *assert.CollectT)) {
	e.T.Helper()
	Eventually(e.T, func(c *assert.CollectT) {
		require.NoError(c, e.read(object))
		condition(c)
	})
}

// AwaitGone waits until the object no longer exists.
func (e *Env) AwaitGone(object client.Object) {
	e.T.Helper()
	Eventually(e.T, func(c *assert.CollectT) {
		err := e.read(object)
		require.Error(c, err, "%s still exists", object.GetName())
		require.NoError(c, client.IgnoreNotFound(err))
	})
}

// AwaitEvent waits for an Event about the named object whose reason or message contains the text.
func (e *Env) AwaitEvent(name, text string) (found corev1.Event) {
	e.T.Helper()
	Eventually(e.T, func(c *assert.CollectT) {
		var events corev1.EventList
		require.NoError(c, e.Client.List(e.T.Context(), &events, client.InNamespace(e.Namespace), client.MatchingFields{"involvedObject.name": name}))
		var seen []string
		for _, found = range events.Items {
			if seen = append(seen, fmt.Sprintf("%s: %s", found.Reason, found.Message)); strings.Contains(seen[len(seen)-1], text) {
				return
			}
		}
		c.Errorf("no Event of %s has %q, only %q", name, text, seen)
	})
	return found
}
