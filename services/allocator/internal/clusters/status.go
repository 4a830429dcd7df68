package clusters

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	multiclusterv1 "stadion.dev/stadion/api/multicluster/v1"
)

const (
	probeInterval       = 15 * time.Second
	failedProbeInterval = 2 * time.Second
)

// Watch keeps every policy's connections open and its status current. Each replica does so, since each needs
// connections of its own; a status is written only when it changes.
func (r *Router) Watch(m manager.Manager) error {
	// Asking for the informer now makes the replica wait for the policies before it serves.
	if _, err := m.GetCache().GetInformer(context.Background(), &policy{}); err != nil {
		return err
	}
	return builder.ControllerManagedBy(m).
		For(&policy{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: 16}).
		Complete(reconcile.Func(r.reconcile))
}

func (r *Router) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &policy{}
	if err := r.policies.Get(ctx, request.NamespacedName, p); err != nil {
		if apierrors.IsNotFound(err) {
			r.remotes.replace(request.NamespacedName, nil)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before := p.DeepCopy()
	condition := metav1.Condition{Type: multiclusterv1.Reachable, Status: metav1.ConditionFalse, ObservedGeneration: p.Generation}
	var reachable bool
	if reachable, condition.Reason, condition.Message = r.examine(ctx, p); reachable {
		condition.Status = metav1.ConditionTrue
	}
	result := reconcile.Result{RequeueAfter: failedProbeInterval}
	switch condition.Reason {
	case multiclusterv1.ReasonConnected, multiclusterv1.ReasonLocal, multiclusterv1.ReasonInvalid:
		result.RequeueAfter = probeInterval
	}
	if ctx.Err() != nil || !meta.SetStatusCondition(&p.Status.Conditions, condition) {
		return result, nil
	}
	p.Status.ObservedGeneration = p.Generation
	err := r.policies.Status().Patch(ctx, p, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return reconcile.Result{}, err
	}
	return result, nil
}

// ownAddress is our end of a connection in a network error. It differs each time, and would cause a write each time.
var ownAddress = regexp.MustCompile(`\S+:\d+->`)

func (r *Router) examine(ctx context.Context, p *policy) (reachable bool, reason, message string) {
	if errs := p.Validate(); len(errs) > 0 {
		r.remotes.replace(client.ObjectKeyFromObject(p), nil)
		return false, multiclusterv1.ReasonInvalid, fmt.Sprintf("%.1000s", errs.ToAggregate())
	}
	if isLocal(p) {
		r.remotes.replace(client.ObjectKeyFromObject(p), nil)
		return true, multiclusterv1.ReasonLocal, "The policy has no endpoints, so it names this cluster."
	}
	cluster, err := r.remotes.get(ctx, p, true)
	if err != nil {
		return false, multiclusterv1.ReasonBadConnectionInfo, fmt.Sprintf("The policy cannot be used: %.1000v", err)
	}

	failures := make([]error, len(cluster.endpoints))
	var probes sync.WaitGroup
	for i, e := range cluster.endpoints {
		probes.Go(func() { failures[i] = e.probe(ctx) })
	}
	probes.Wait()
	var faults []string
	for i, err := range failures {
		if err != nil {
			faults = append(faults, fmt.Sprintf("%s: %.300s", cluster.endpoints[i].address, ownAddress.ReplaceAllString(status.Convert(err).Message(), "")))
		}
	}
	switch len(faults) {
	case 0:
		return true, multiclusterv1.ReasonConnected, "Every endpoint answers."
	case len(failures):
		return false, multiclusterv1.ReasonUnreachable, strings.Join(faults, "; ")
	}
	return true, multiclusterv1.ReasonDegraded, strings.Join(faults, "; ")
}
