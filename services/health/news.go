package main

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/kube"
	"stadion.dev/stadion/internal/service"
	"stadion.dev/stadion/services/health/internal/feed"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/keeper"
	"stadion.dev/stadion/services/health/internal/maker"
	"stadion.dev/stadion/services/health/internal/observe"
	"stadion.dev/stadion/services/health/internal/ports"
	"stadion.dev/stadion/services/health/internal/store"
	"stadion.dev/stadion/services/health/internal/world"
)

// news passes each change in the cluster to the parts that it concerns.
type news struct {
	registry *holder.Registry
	world    *world.World
	feed     *feed.Feed
	keeper   *keeper.Keeper
	book     *ports.Book
	observer *observe.Observer
	leading  func() bool
	// synced is closed once all that existed at the start has been passed on.
	synced chan struct{}
}

func cacheOptions(installNamespace string) cache.Options {
	byObject := map[client.Object]cache.ByObject{&agonesv1.GameServer{}: {Transform: kube.Summarize(store.Normalize)}}
	world.CacheOptions(byObject)
	maker.CacheOptions(byObject, installNamespace)
	return cache.Options{ByObject: byObject}
}

func (n *news) watch(ctx context.Context, svc *service.Service) error {
	informers := svc.Manager.GetCache()
	synced, worldErr := n.world.Watch(ctx, informers, n)
	servers, serversErr := kube.Watch(ctx, informers, &agonesv1.GameServer{}, n.registry.Learn)
	_, budgetsErr := kube.Watch(ctx, informers, &policyv1.PodDisruptionBudget{}, n.budgetChanged)
	_, accountsErr := informers.GetInformer(ctx, &corev1.ServiceAccount{})
	_, configErr := informers.GetInformer(ctx, &corev1.ConfigMap{})

	svc.Go(func(ctx context.Context) error {
		if toolscache.WaitForCacheSync(ctx.Done(), append(synced, servers)...) {
			close(n.synced)
		}
		return nil
	})
	return errors.Join(worldErr, serversErr, budgetsErr, accountsErr, configErr)
}

func (n *news) revisit(h *holder.Held) {
	n.feed.Touch(h)
	n.keeper.Enqueue(h)
}

func (n *news) Stored(h *holder.Held, before, after *healthv1.Server) {
	n.revisit(h)
	if before != nil && n.leading() {
		n.observer.Stored(before, after)
	}
}

func (n *news) Touched(h *holder.Held) { n.feed.Touch(h) }

func (n *news) Gone(h *holder.Held) { n.revisit(h) }

func (n *news) PodChanged(pod *world.Pod, gone bool) {
	if gone {
		n.book.Hold(pod.Server, nil)
	} else {
		n.book.Hold(pod.Server, pod.HostPorts)
	}
	if h := n.registry.Named(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}); h != nil {
		h.PodChanged()
		n.revisit(h)
	}
}

// NodeChanged leaves out servers whose Pod is gone or not yet seen. They are not offered, and the Pod's arrival has
// them looked at.
func (n *news) NodeChanged(name string) {
	for _, pod := range n.world.PodsOn(name) {
		if h := n.registry.Named(pod); h != nil {
			n.revisit(h)
		}
	}
}

func (n *news) OwnerChanged(uid types.UID) {
	for _, set := range append(n.world.SetsOf(uid), uid) {
		for _, h := range n.registry.OfSet(set) {
			n.feed.Touch(h)
		}
	}
}

// budgetChanged has a budget that somebody deleted or loosened put back. Its status changes with every Pod.
func (n *news) budgetChanged(budget *policyv1.PodDisruptionBudget, gone bool) {
	if gone || !maker.IsSound(budget) {
		n.each(func(gs *agonesv1.GameServer) bool { return gs.Namespace == budget.Namespace }, n.keeper.Enqueue)
	}
}

// each does nothing before the start is complete, since all servers are looked at then.
func (n *news) each(concerns func(*agonesv1.GameServer) bool, tell func(*holder.Held)) {
	select {
	case <-n.synced:
	default:
		return
	}
	for _, h := range n.registry.All() {
		if concerns(h.Snapshot().Object) {
			tell(h)
		}
	}
}
