package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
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
