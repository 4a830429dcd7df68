// Package follow watches a few Kubernetes objects outside a manager's cache. It selects them on the server, so a role
// that names single objects is enough.
package follow

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Object calls changed with the object, or with nil while there is none: once at the start, and after each change.
// List is an empty list of its kind. It blocks until ctx ends.
func Object[T client.Object](ctx context.Context, c client.WithWatch, list client.ObjectList, key client.ObjectKey, changed func(T)) {
	List(ctx, c, list, func(objects []T) {
		var object T
		if len(objects) > 0 {
			object = objects[0]
		}
		changed(object)
	}, client.InNamespace(key.Namespace), client.MatchingFields{metav1.ObjectNameField: key.Name})
}

// List calls changed with all the selected objects, which it must not modify: once at the start, and after each change.
// Changes in quick succession may be merged. It blocks until ctx ends.
func List[T client.Object](ctx context.Context, c client.WithWatch, list client.ObjectList, changed func([]T), selection ...client.ListOption) {
	selected := func(raw metav1.ListOptions) *client.ListOptions {
		return (&client.ListOptions{Raw: &raw}).ApplyOptions(selection)
	}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			result := list.DeepCopyObject().(client.ObjectList)
			return result, c.List(ctx, result, selected(raw))
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, list.DeepCopyObject().(client.ObjectList), selected(raw))
		},
	}
	store := &signallingStore{Store: cache.NewStore(cache.MetaNamespaceKeyFunc), changed: NewSignal()}
	reflector := cache.NewReflectorWithOptions(source, nil, store, cache.ReflectorOptions{
		Name:            "follow",
		TypeDescription: fmt.Sprintf("%T", list),
		Backoff:         &retry,
	})
	go reflector.RunWithContext(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-store.changed:
		}
		var objects []T
		for _, item := range store.List() {
			objects = append(objects, item.(T))
		}
		changed(objects)
	}
}

// retry is quicker than client-go's own half minute, which is meant for lists that are costly to serve.
var retry = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 5, Cap: 3 * time.Second}

// Signal wakes one waiting loop. Raising it never blocks, and several raises may wake the loop once.
type Signal chan struct{}

// NewSignal returns a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise wakes the loop, now or when it next waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

type signallingStore struct {
	cache.Store
	changed Signal
}

func (s *signallingStore) Add(object any) error { return s.Update(object) }

func (s *signallingStore) Update(object any) error {
	defer s.changed.Raise()
	return s.Store.Update(object)
}

func (s *signallingStore) Delete(object any) error {
	defer s.changed.Raise()
	return s.Store.Delete(object)
}

func (s *signallingStore) Replace(objects []any, version string) error {
	defer s.changed.Raise()
	return s.Store.Replace(objects, version)
}
