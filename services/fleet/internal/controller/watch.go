package controller

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/internal/kube"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

// watch starts the watches, and returns when the roster holds all that there is.
func (c *Controller) watch(ctx context.Context, running *sync.WaitGroup) error {
	core, err := corev1client.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	partial, err := metadata.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	autoscalers := partial.Resource(autoscalingv1.GroupVersion.WithResource("fleetautoscalers"))

	var synced []cache.DoneChecker
	start := func(options cache.InformerOptions) cache.Store {
		store, informer := cache.NewInformerWithOptions(options)
		running.Go(func() { informer.RunWithContext(ctx) })
		synced = append(synced, informer.HasSyncedChecker())
		return store
	}

	start(informer(c, listWatch(c.agones, "gameservers"), roster.FactsOf,
		func(r *roster.Roster, s *roster.Facts, news bool, now time.Time) { r.SeeServer(s, news, now) },
		(*roster.Roster).ForgetServer))
	start(informer(c, listWatch(c.agones, "gameserversets"), withoutManagedFields[*agonesv1.GameServerSet],
		func(r *roster.Roster, set *agonesv1.GameServerSet, _ bool, now time.Time) { r.SeeSet(set, now) },
		func(r *roster.Roster, set roster.Ref, now time.Time) { r.ForgetSet(set.UID, now) }))
	// A Fleet keeps its managed fields, which say who wrote spec.replicas.
	start(informer(c, listWatch(c.agones, "fleets"), func(f *agonesv1.Fleet) *agonesv1.Fleet { return f },
		func(r *roster.Roster, f *agonesv1.Fleet, _ bool, now time.Time) { r.SeeFleet(f, now) },
		func(r *roster.Roster, f roster.Ref, now time.Time) { r.ForgetFleet(f.UID, now) }))
	start(informer(c, listWatch(core.RESTClient(), "nodes"), slimNode,
		func(r *roster.Roster, n *node, _ bool, now time.Time) { r.SeeNode(n.Name, n.NodeFacts, now) },
		func(r *roster.Roster, n roster.Ref, now time.Time) { r.ForgetNode(n.Name, now) }))

	known := start(informer(c, &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return autoscalers.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return autoscalers.Watch(ctx, options)
		},
	}, withoutManagedFields[*metav1.PartialObjectMetadata],
		func(*roster.Roster, *metav1.PartialObjectMetadata, bool, time.Time) {},
		func(r *roster.Roster, autoscaler roster.Ref, _ time.Time) {
			for _, fleet := range r.DecidedBy(autoscaler.UID) {
				c.publishing.Add(fleet)
			}
		}))
	c.autoscalers = func(ref roster.Ref) bool {
		found, exists, _ := known.GetByKey(ref.String())
		return exists && found.(metav1.Object).GetUID() == ref.UID
	}

	if !cache.WaitFor(ctx, "", synced...) {
		return ctx.Err()
	}
	return nil
}

// listWatch never settles for a listing from a stale replica of the API server.
func listWatch(client cache.Getter, resource string) cache.ListerWatcher {
	return cache.NewFilteredListWatchFromClient(client, resource, metav1.NamespaceAll, func(options *metav1.ListOptions) {
		if !options.Watch && options.ResourceVersion == "0" {
			options.ResourceVersion = ""
		}
	})
}

// informer feeds the roster with what keep leaves of each object of one kind.
func informer[T any, Object interface {
	*T
	runtime.Object
}, Kept metav1.Object](
	c *Controller, source cache.ListerWatcher, keep func(Object) Kept,
	see func(r *roster.Roster, object Kept, news bool, now time.Time), forget func(*roster.Roster, roster.Ref, time.Time),
) cache.InformerOptions {
	return cache.InformerOptions{
		ListerWatcher: source,
		ObjectType:    Object(new(T)),
		Transform: func(object any) (any, error) {
			if whole, ok := object.(Object); ok {
				return keep(whole), nil
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerDetailedFuncs{
			AddFunc: func(object any, listed bool) {
				c.with(func(r *roster.Roster, now time.Time) { see(r, object.(Kept), !listed, now) })
			},
			UpdateFunc: func(before, after any) {
				c.with(func(r *roster.Roster, now time.Time) {
					// After a gap in the watch, a name may have passed to another object.
					if gone := roster.RefOf(before.(Kept)); gone.UID != after.(Kept).GetUID() {
						forget(r, gone, now)
					}
					see(r, after.(Kept), true, now)
				})
			},
			DeleteFunc: func(object any) {
				if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
					object = missed.Obj
				}
				if gone, ok := object.(Kept); ok {
					c.with(func(r *roster.Roster, now time.Time) { forget(r, roster.RefOf(gone), now) })
				}
			},
		},
	}
}

func withoutManagedFields[T metav1.Object](object T) T {
	if object.GetManagedFields() != nil {
		object.SetManagedFields(nil)
	}
	return object
}

type node struct {
	metav1.ObjectMeta
	roster.NodeFacts
}

func slimNode(n *corev1.Node) *node {
	system := slices.ContainsFunc(n.Spec.Taints, func(taint corev1.Taint) bool { return strings.HasPrefix(taint.Key, "agones.dev/") })
	return &node{
		metav1.ObjectMeta{Name: n.Name, UID: n.UID, ResourceVersion: n.ResourceVersion},
		roster.NodeFacts{Draining: kube.IsDraining(n), System: system},
	}
}
