package controller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/internal/kube"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

var autoscalerKind = autoscalingv1.GroupVersion.WithKind("FleetAutoscaler")

// CacheOptions says what the cache keeps of each kind.
func CacheOptions() cache.Options {
	return cache.Options{ByObject: map[client.Object]cache.ByObject{
		&agonesv1.GameServer{}: {Transform: kube.Summarize(roster.FactsOf)},
		&corev1.Node{}:         {Transform: kube.Summarize(summarizeNode)},
		// A Fleet keeps its managed fields, which say who wrote spec.replicas.
		&agonesv1.Fleet{}: {Transform: func(fleet any) (any, error) { return fleet, nil }},
	}}
}

// watch starts the watches, and returns when the roster holds all that there is.
func (c *Controller) watch(ctx context.Context) error {
	w := &watches{ctx: ctx, c: c}
	feed(w, &agonesv1.GameServer{}, (*roster.Roster).ForgetServer,
		func(r *roster.Roster, server *roster.Facts, now time.Time) { r.SeeServer(server, c.isLeading(), now) })
	feed(w, &agonesv1.GameServerSet{}, (*roster.Roster).ForgetSet, (*roster.Roster).SeeSet)
	feed(w, &agonesv1.Fleet{},
		func(r *roster.Roster, fleet roster.Ref, now time.Time) { r.ForgetFleet(fleet.UID, now) }, (*roster.Roster).SeeFleet)
	feed(w, &corev1.Node{},
		func(r *roster.Roster, n roster.Ref, now time.Time) { r.ForgetNode(n.Name, now) },
		func(r *roster.Roster, n *node, now time.Time) { r.SeeNode(n.Name, n.NodeFacts, now) })
	feed(w, metadataOf(autoscalerKind),
		func(r *roster.Roster, autoscaler roster.Ref, _ time.Time) {
			delete(c.autoscalers, autoscaler.UID)
			for _, fleet := range r.DecidedBy(autoscaler.UID) {
				c.publishing.Add(fleet)
			}
		},
		func(_ *roster.Roster, autoscaler metav1.Object, _ time.Time) {
			c.autoscalers[autoscaler.GetUID()] = true
		})

	if w.err == nil && !toolscache.WaitForCacheSync(ctx.Done(), w.synced...) {
		return ctx.Err()
	}
	return w.err
}

type watches struct {
	ctx    context.Context
	c      *Controller
	synced []toolscache.InformerSynced
	err    error
}

func feed[T metav1.Object](w *watches, kind client.Object, forget func(*roster.Roster, roster.Ref, time.Time), see func(*roster.Roster, T, time.Time)) {
	synced, err := kube.Watch(w.ctx, w.c.Cache, kind, func(object T, gone bool) {
		w.c.with(func(r *roster.Roster, now time.Time) {
			if gone {
				forget(r, roster.RefOf(object), now)
			} else {
				see(r, object, now)
			}
		})
	})
	w.synced, w.err = append(w.synced, synced), errors.Join(w.err, err)
}

type node struct {
	metav1.ObjectMeta
	roster.NodeFacts
}

func summarizeNode(n *corev1.Node) *node {
	system := slices.ContainsFunc(n.Spec.Taints, func(taint corev1.Taint) bool { return strings.HasPrefix(taint.Key, "agones.dev/") })
	return &node{
		metav1.ObjectMeta{Name: n.Name, UID: n.UID, ResourceVersion: n.ResourceVersion},
		roster.NodeFacts{Draining: kube.IsDraining(n), System: system},
	}
}
