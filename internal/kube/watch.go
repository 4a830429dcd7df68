package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Watch calls learn, in order, with each version of each object of a kind, and once more when the object is gone. An
// object that another of the same name has replaced while the watch was down is reported gone first. T is what the
// cache's transform makes of the kind. The result says when the objects that existed at the start have been learned.
func Watch[T metav1.Object](ctx context.Context, informers cache.Informers, kind client.Object, learn func(object T, gone bool)) (toolscache.InformerSynced, error) {
	informer, err := informers.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, fmt.Errorf("watch %T: %w", kind, err)
	}
	registration, err := informer.AddEventHandlerWithResyncPeriod(Handler(learn), 0)
	if err != nil {
		return nil, fmt.Errorf("watch %T: %w", kind, err)
	}
	return registration.HasSynced, nil
}

// Handler is what Watch registers, for an informer that belongs to no cache.
func Handler[T metav1.Object](learn func(object T, gone bool)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { learn(object.(T), false) },
		UpdateFunc: func(old, object any) {
			if old.(T).GetUID() != object.(T).GetUID() {
				learn(old.(T), true)
			}
			learn(object.(T), false)
		},
		DeleteFunc: func(object any) {
			if tombstone, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = tombstone.Obj
			}
			learn(object.(T), true)
		},
	}
}

// Summarize makes a cache transform that keeps only a summary of each object. A cache may pass it a summary again.
func Summarize[Object, Summary any](summarize func(Object) Summary) toolscache.TransformFunc {
	return func(item any) (any, error) {
		if object, ok := item.(Object); ok {
			return summarize(object), nil
		}
		return item, nil
	}
}
