package holder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lanes"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/stored"
	"stadion.dev/stadion/services/health/internal/observe"
	"stadion.dev/stadion/services/health/internal/store"
	"stadion.dev/stadion/services/health/internal/world"
)

// These bound the writes in flight. The rest wait here, where one whose caller has gone can still be dropped. A
// namespace has a bound of its own, since an admission webhook there may hold each write for seconds.
const (
	maxNamespaceWrites = 128
	maxWrites          = 512
)

// Listener hears of changes to servers. Its methods must not block.
type Listener interface {
	// Stored is called once for each version that this replica learns of. before is nil for the first.
	Stored(h *Held, before, after *healthv1.Server)
	// Touched is called when something else in a server's snapshot has changed.
	Touched(h *Held)
	Gone(h *Held)
}

// Registry holds every server in the cluster.
type Registry struct {
	store    *store.Store
	world    *world.World
	observer *observe.Observer
	listener Listener
	slots    *lanes.Lanes
	stopping atomic.Bool

	mu      sync.RWMutex
	servers map[types.NamespacedName]*Held
	bySet   map[types.UID]sets.Set[*Held]
}

// NewRegistry returns an empty registry, for a watch to fill.
func NewRegistry(store *store.Store, world *world.World, observer *observe.Observer, listener Listener) *Registry {
	return &Registry{
		store: store, world: world, observer: observer, listener: listener,
		slots: lanes.New(maxNamespaceWrites, maxWrites), servers: map[types.NamespacedName]*Held{}, bySet: map[types.UID]sets.Set[*Held]{},
	}
}

// Learn takes in what the watch reports, in the watch's order.
func (r *Registry) Learn(gs *agonesv1.GameServer, gone bool) {
	name := types.NamespacedName{Namespace: gs.Namespace, Name: gs.Name}
	h, set := r.Named(name), world.SetOf(gs)
	if h == nil {
		h = &Held{registry: r, template: unique.Make(gs.Spec.Template.Raw), object: gs, server: stored.Read(gs)}
		first := h.server
		r.mu.Lock()
		r.servers[name] = h
		r.file(h, set)
		r.mu.Unlock()
		r.listener.Stored(h, nil, first)
	} else {
		h.adopt(gs)
		if set != h.set {
			r.mu.Lock()
			r.file(h, set)
			r.mu.Unlock()
			// News of the set may have come while the server was filed elsewhere.
			r.listener.Touched(h)
		}
	}
	if gone {
		r.mu.Lock()
		delete(r.servers, name)
		r.file(h, "")
		r.mu.Unlock()
		h.markGone()
	}
}

// file moves a server to a set, or to none. The lock must be held.
func (r *Registry) file(h *Held, set types.UID) {
	if r.bySet[h.set].Delete(h).Len() == 0 {
		delete(r.bySet, h.set)
	}
	if h.set = set; set == "" {
		return
	}
	if r.bySet[set] == nil {
		r.bySet[set] = sets.New[*Held]()
	}
	r.bySet[set].Insert(h)
}

// OfSet returns the servers that a GameServerSet controls.
func (r *Registry) OfSet(uid types.UID) []*Held {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.bySet[uid].UnsortedList()
}

// Named returns the server of that name, or nil.
func (r *Registry) Named(name types.NamespacedName) *Held {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.servers[name]
}

// All returns every server.
func (r *Registry) All() []*Held {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.AppendSeq(make([]*Held, 0, len(r.servers)), maps.Values(r.servers))
}

// Do is Held.Do for another service, which names the server. Its error is a gRPC status.
func (r *Registry) Do(ctx context.Context, name types.NamespacedName, uid types.UID, input lifecycle.Input, seenVersion uint64) (*Held, lifecycle.Result, error) {
	result := lifecycle.Result{Refusal: &healthv1.Refusal{Reason: healthv1.Refusal_REASON_GONE, Message: ErrGone.Error()}}
	h, err := r.find(ctx, name, uid)
	if h != nil {
		result, err = h.Do(ctx, input, seenVersion)
	}
	if err != nil && ctx.Err() != nil {
		return nil, result, status.FromContextError(ctx.Err()).Err()
	}
	if err != nil {
		return nil, result, status.Error(codes.Unavailable, err.Error())
	}
	return h, result, nil
}

// find returns a server that a caller has seen, or nil if it is gone. The caller's watch may be ahead of ours.
func (r *Registry) find(ctx context.Context, name types.NamespacedName, uid types.UID) (*Held, error) {
	var found *Held
	err := AwaitWatch(ctx, func(ctx context.Context) (bool, error) {
		if h := r.Named(name); h != nil && h.Snapshot().Object.UID == uid {
			found = h
			return true, nil
		}
		fresh, err := r.store.Get(ctx, &agonesv1.GameServer{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, UID: uid}})
		return fresh == nil, err
	})
	if err != nil {
		return nil, fmt.Errorf("find server %s: %w", name, err)
	}
	return found, nil
}

// AwaitWatch gives a watch a few seconds to bring what somebody else has already seen.
func AwaitWatch(ctx context.Context, arrived wait.ConditionWithContextFunc) error {
	return wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Steps: 11}, arrived)
}

// Flush stores at once the changes that were waiting for company, and returns when all queues are empty or
// ctx ends.
func (r *Registry) Flush(ctx context.Context) {
	r.stopping.Store(true)
	_ = wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(r.All(), func(h *Held) bool {
			h.mu.Lock()
			defer h.mu.Unlock()
			return h.wake != nil
		}), nil
	})
}
