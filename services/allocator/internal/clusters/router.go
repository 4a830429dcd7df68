package clusters

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	multiclusterv1 "stadion.dev/stadion/api/multicluster/v1"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/egress"
	"stadion.dev/stadion/services/allocator/internal/claims"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/front"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// Timeouts bound the time that another cluster is given, beyond the request's own wait.
type Timeouts struct {
	Call, Cluster time.Duration
}

// Router serves multi-cluster allocations.
type Router struct {
	policies client.Client
	remotes  *remotes
	claims   claims.Store
	local    front.Func
	timeouts Timeouts
}

// NewRouter reads policies through a cache, and their Secrets without one.
func NewRouter(policies client.Client, secrets client.Reader, guard egress.Guard, store claims.Store, local front.Func, timeouts Timeouts) *Router {
	return &Router{policies: policies, remotes: newRemotes(secrets, guard), claims: store, local: local, timeouts: timeouts}
}

// tour is one request's way through the clusters.
type tour struct {
	request.Request
	id, digest string
	// remoteKey goes with every call to another cluster, so that repeating one is safe.
	remoteKey string
	// pin is the cluster that the key stands for, as far as this request knows.
	pin string
	// followed says that the pin was left by an earlier request.
	followed bool
}

// Allocate returns the first success, or the outcome in the last cluster that was tried.
func (r *Router) Allocate(ctx context.Context, asked request.Request) (*allocation.AllocationResponse, error) {
	arrived := time.Now()
	t := &tour{Request: asked, remoteKey: cmp.Or(asked.Spec.RequestKey, rand.Text())}
	t.id, t.digest = asked.Identity()
	clusters, err := r.plan(ctx, t)
	if err != nil {
		return nil, err
	}

	// No request waits in one cluster while another has a server. After that it waits in the best one that is full.
	response, full, err := r.visit(ctx, t, clusters, 0)
	if left := (asked.Wait() - time.Since(arrived)).Round(time.Second); full != nil && left > 0 {
		response, _, err = r.visit(ctx, t, []*policy{full}, left)
	}
	if t.pin != "" && failure.ReasonOf(err).IsNoCapacity() {
		r.claims.Claim(ctx, t.claim())
	}
	return response, err
}

func (r *Router) plan(ctx context.Context, t *tour) ([]*policy, error) {
	selector, err := metav1.LabelSelectorAsSelector(&t.Spec.MultiClusterSetting.PolicySelector)
	if err != nil {
		return nil, err
	}
	var found multiclusterv1.GameServerAllocationPolicyList
	err = r.policies.List(ctx, &found, client.InNamespace(t.Namespace), client.MatchingLabelsSelector{Selector: selector}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, failure.New(failure.NotReady, "reading the allocation policies: %v", err)
	}
	usable := slices.DeleteFunc(found.Items, func(p policy) bool { return p.DecodeError != "" || t.DryRun && !isLocal(&p) })
	// The id seeds the draw, so that retries of a key take the same way even with no Redis.
	clusters := order(usable, mathrand.New(mathrand.NewChaCha8(sha256.Sum256([]byte(t.id)))))
	switch {
	case len(clusters) > 0:
		return clusters, nil
	case t.DryRun:
		return nil, failure.New(failure.NoMatch, "a dry run asks no other cluster, and no policy names this one")
	}
	return nil, failure.New(failure.NoPolicy,
		"no GameServerAllocationPolicy in namespace %q matches multiClusterSetting.policySelector and has a weight above 0", t.Namespace)
}

// visit tries clusters in turn. If none serves the request, full is the first that only lacked capacity.
func (r *Router) visit(ctx context.Context, t *tour, clusters []*policy, wait time.Duration) (response *allocation.AllocationResponse, full *policy, err error) {
	remaining := slices.DeleteFunc(slices.Clone(clusters), r.remotes.isDown)
	if len(remaining) == 0 {
		remaining = slices.Clone(clusters)
	}
	for len(remaining) > 0 {
		next, pinErr := r.pinNext(ctx, t, remaining[0], clusters)
		if pinErr != nil {
			return nil, nil, pinErr
		}
		remaining = slices.DeleteFunc(remaining, func(p *policy) bool { return p == next })

		response, err = r.try(ctx, t, next, wait, len(remaining) > 0)
		switch reason := failure.ReasonOf(err); {
		case err == nil, reason == failure.KeyReused, reason == failure.MatchEnded:
			return response, nil, err
		case ctx.Err() != nil:
			return nil, nil, status.FromContextError(ctx.Err()).Err()
		case reason == failure.OutcomeUnknown && isLocal(next):
			return nil, nil, err
		case reason == failure.NotReady && isLocal(next) && t.followed:
			// The key may stand for a server here, and the next cluster would give a second one.
			return nil, nil, err
		case reason.IsNoCapacity() && full == nil:
			full = next
		}
	}
	return nil, full, err
}

// pinNext returns the cluster to try: the one that an earlier request with the key went to, or else the one proposed,
// to which the key is then pinned.
func (r *Router) pinNext(ctx context.Context, t *tour, proposed *policy, all []*policy) (*policy, error) {
	for t.digest != "" && !t.DryRun {
		claim := t.claim()
		claim.Pins = []string{t.digest + " " + nameOf(proposed)}
		earlier := r.claims.Claim(ctx, claim).Pin
		if t.pin, t.followed = cmp.Or(earlier, claim.Pins[0]), earlier != ""; !t.followed {
			break
		}
		digest, cluster, _ := strings.Cut(earlier, " ")
		if digest != t.digest {
			return nil, failure.KeyWasReused()
		}
		if i := position(all, cluster); i >= 0 {
			return all[i], nil
		}
	}
	return proposed, nil
}

func (t *tour) claim() claims.Claim {
	return claims.Claim{Namespace: t.Namespace, Key: "cluster:" + t.id, Replaces: t.pin}
}

func (r *Router) try(ctx context.Context, t *tour, p *policy, wait time.Duration, othersLeft bool) (*allocation.AllocationResponse, error) {
	leg := t.Request
	leg.Namespace = cmp.Or(p.Spec.ConnectionInfo.Namespace, t.Namespace)
	leg.Spec.MultiClusterSetting, leg.Spec.WaitSeconds = allocationv1.MultiClusterSetting{}, int32(wait/time.Second)
	if isLocal(p) {
		// Writing a policy must not be a way into another namespace. Another cluster checks the policy's certificate.
		if err := t.MayUse(ctx, leg.Namespace); err != nil {
			return nil, err
		}
		// The wait for health is cut short, not the context: a write that has started must be seen to its end.
		if deadline, ok := ctx.Deadline(); ok && othersLeft && !t.followed {
			leg.Patience = time.Until(deadline) / 2
		}
		return r.local(ctx, leg)
	}
	cluster, err := r.remotes.get(ctx, p, false)
	if err != nil {
		return nil, failure.New(failure.Unreachable, "cluster %.300s: %.1000v", nameOf(p), err)
	}

	// A cluster that never answers may use half of the caller's time, so that the next still has some.
	budget := r.timeouts.Cluster + wait
	if deadline, ok := ctx.Deadline(); ok && othersLeft {
		budget = min(budget, time.Until(deadline)/2)
	}
	leg.Spec.RequestKey = t.remoteKey
	return cluster.allocate(ctx, leg, attemptLimits{call: r.timeouts.Call + wait, total: budget, othersLeft: othersLeft, pinned: t.followed})
}

func isLocal(p *policy) bool { return len(p.Spec.ConnectionInfo.AllocationEndpoints) == 0 }
