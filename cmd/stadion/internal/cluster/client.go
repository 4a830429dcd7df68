package cluster

import (
	"cmp"
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api"
)

// Client makes a client for Stadion's kinds. It sends nothing until it is used.
func (t *Target) Client() (client.WithWatch, error) {
	return client.NewWithWatch(t.Config, client.Options{Scheme: api.Scheme})
}

// ListWatch lists and watches the objects of an empty list's kind that the options select.
func ListWatch(c client.WithWatch, empty client.ObjectList, options ...client.ListOption) *cache.ListWatch {
	request := func(raw metav1.ListOptions) (client.ObjectList, *client.ListOptions) {
		all := &client.ListOptions{Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}
		return empty.DeepCopyObject().(client.ObjectList), all.ApplyOptions(options)
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			list, all := request(raw)
			return list, c.List(ctx, list, all)
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			list, all := request(raw)
			return c.Watch(ctx, list, all)
		},
	}
}

// Noting returns a source that tells note how each of its requests went. An informer retries in silence.
func Noting(source *cache.ListWatch, note func(error)) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, options)
			note(err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			watcher, err := source.WatchWithContext(ctx, options)
			note(err)
			return watcher, err
		},
	}
}

// ErrGone says that an object was deleted, or replaced by another of its name.
var ErrGone = errors.New("it was deleted")

// Follow calls see with an object, now and after each change, until see returns true or an error. It outlasts an
// outage, but not a refusal.
func Follow[O client.Object](ctx context.Context, c client.WithWatch, empty client.ObjectList, object O, see func(O) (bool, error)) error {
	watching, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	source := Noting(ListWatch(c, empty, client.InNamespace(object.GetNamespace()), client.MatchingFields{"metadata.name": object.GetName()}), func(err error) {
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			stop(err)
		}
	})
	exists := func(store cache.Store) (bool, error) {
		if len(store.List()) == 0 {
			return false, ErrGone
		}
		return false, nil
	}
	_, err := watchtools.UntilWithSync(watching, source, object, exists, func(event watch.Event) (bool, error) {
		seen, ok := event.Object.(O)
		if event.Type == watch.Deleted || !ok || seen.GetUID() != object.GetUID() {
			return false, ErrGone
		}
		return see(seen)
	})
	if err == nil {
		return nil
	}
	return cmp.Or(ctx.Err(), context.Cause(watching), err)
}

// List returns what view makes of each object that the options select. It reads in pages, so that neither the API
// server nor the CLI holds a large fleet whole.
func List[O runtime.Object, V any](ctx context.Context, c client.WithWatch, empty client.ObjectList, view func(O) V, options ...client.ListOption) ([]V, error) {
	views := []V{}
	err := pager.New(ListWatch(c, empty, options...).ListWithContext).EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		views = append(views, view(object.(O)))
		return nil
	})
	return views, err
}

// Whole is the view that keeps all of an object.
func Whole[O runtime.Object](object O) O { return object }
