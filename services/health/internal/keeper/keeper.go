// Package keeper is the leader's work: it gives each server a Pod, watches over it, and clears both away at the end.
package keeper

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/internal/lanes"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/maker"
	"stadion.dev/stadion/services/health/internal/observe"
	"stadion.dev/stadion/services/health/internal/store"
	"stadion.dev/stadion/services/health/internal/world"
)

const (
	// These are far below the holder's limits on writes, so that a large scale-up leaves room for allocations. A
	// namespace whose Pods hang in admission holds only its own share.
	namespaceWorkers, workers = 32, 128
	// patience bounds one look at one server, so that a server that cannot be written holds no worker for long.
	patience = 20 * time.Second
	// longestWait bounds how long the queue remembers a server that has gone before its timer.
	longestWait = 5 * time.Minute
)

// Keeper does nothing until it runs.
type Keeper struct {
	Client    client.Client
	APIReader client.Reader
	Events    record.EventRecorder
	Registry  *holder.Registry
	World     *world.World
	Store     *store.Store
	Maker     *maker.Maker
	Observer  *observe.Observer

	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[*holder.Held]]
	// memos holds a *memo for each server. Only the worker that has the server touches it.
	memos sync.Map
	began time.Time
}

// Enqueue has a server looked at, if this replica leads.
func (k *Keeper) Enqueue(h *holder.Held) {
	if queue := k.queue.Load(); queue != nil {
		(*queue).Add(h)
	}
}

// Run works until ctx ends. It can then be called again, and remembers nothing: another leader has come between.
func (k *Keeper) Run(ctx context.Context) {
	queue := workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[*holder.Held](20*time.Millisecond, 10*time.Second),
		workqueue.TypedRateLimitingQueueConfig[*holder.Held]{Name: "gameservers"})
	k.began = time.Now()
	k.queue.Store(&queue)
	for _, h := range k.Registry.All() {
		queue.Add(h)
	}

	var running sync.WaitGroup
	running.Go(func() { k.rollSidecars(ctx) })
	context.AfterFunc(ctx, queue.ShutDown)
	crew := lanes.New(namespaceWorkers, workers)
	for {
		h, done := queue.Get()
		if done {
			break
		}
		running.Add(1)
		crew.Go(h.Snapshot().Server.Namespace, func() {
			defer running.Done()
			k.work(ctx, queue, h)
			queue.Done(h)
		})
	}
	k.queue.Store(nil)
	running.Wait()
	k.memos.Clear()
}

func (k *Keeper) work(ctx context.Context, queue workqueue.TypedRateLimitingInterface[*holder.Held], h *holder.Held) {
	if ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	kept, ok := k.memos.Load(h)
	if !ok {
		kept = &memo{}
		k.memos.Store(h, kept)
	}

	v := &visit{Keeper: k, held: h, Snapshot: h.Snapshot(), memo: kept.(*memo), now: time.Now()}
	if err := v.reconcile(ctx); err != nil {
		if !apierrors.IsConflict(err) && ctx.Err() != context.Canceled {
			slog.WarnContext(ctx, "A server could not be brought up to date, and will be tried again",
				"namespace", v.Server.Namespace, "server", v.Server.Name, "error", err)
		}
		queue.AddRateLimited(h)
		return
	}
	queue.Forget(h)
	if v.Gone {
		// A visit that was already planned must still find that the server has been closed.
		time.AfterFunc(time.Until(v.memo.plannedUntil)+time.Second, func() { k.memos.Delete(h) })
	} else if !v.next.IsZero() {
		wait := min(time.Until(v.next), longestWait)
		v.memo.plannedUntil = time.Now().Add(wait)
		queue.AddAfter(h, wait)
	}
}
