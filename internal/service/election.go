package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/internal/follow"
)

const (
	leaseDuration = 5 * time.Second
	renewEvery    = 1500 * time.Millisecond
)

var errDeposed = errors.New("another replica has taken the Lease")

// election chooses a leader by a Lease. It differs from client-go's in two ways. A standby watches the Lease instead
// of polling it, so it takes over the moment that it is released. And a leader gives up only when it sees another
// holder, not when it cannot renew: an outage of the API server must not restart the replica that holds half the
// sidecars. Two may therefore lead for a moment after a partition heals, which guarded writes make safe.
type election struct {
	client   client.WithWatch
	key      client.ObjectKey
	identity string
	// standAgain makes a replica that was deposed a standby. Otherwise its campaign fails.
	standAgain bool
	// term is the present one, or the next while this replica does not lead.
	term atomic.Pointer[term]

	// lease is the latest version seen, or nil if it must be read. Its age is counted from seenAt, by our own clock.
	lease  *coordinationv1.Lease
	seenAt time.Time
}

// term is one stretch of leadership.
type term struct{ begun, ended chan struct{} }

func newTerm() *term { return &term{begun: make(chan struct{}), ended: make(chan struct{})} }

func newElection(c client.WithWatch, key client.ObjectKey, standAgain bool) *election {
	host, _ := os.Hostname()
	e := &election{client: c, key: key, identity: host + "_" + rand.Text()[:8], standAgain: standAgain}
	e.term.Store(newTerm())
	return e
}

func (e *election) leading() bool { return closed(e.term.Load().begun) }

func (e *election) endTerm() { close(e.term.Swap(newTerm()).ended) }

// whileLeading calls work once in each term, until ctx ends or work returns of its own accord.
func (e *election) whileLeading(ctx context.Context, work task) error {
	for ctx.Err() == nil {
		current := e.term.Load()
		if !await(ctx, current.begun) {
			break
		}
		during, cancel := context.WithCancel(ctx)
		go func() {
			await(during, current.ended)
			cancel()
		}()
		err := work(during)
		cancel()
		if !closed(current.ended) {
			return err
		}
	}
	return nil
}

// run campaigns and renews until ctx ends, and then releases the Lease.
func (e *election) run(ctx context.Context) error {
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	seen := make(chan *coordinationv1.Lease)
	go follow.Object(watching, e.client, &coordinationv1.LeaseList{}, e.key, func(lease *coordinationv1.Lease) {
		select {
		case seen <- lease:
		case <-watching.Done():
		}
	})
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			e.release(ctx)
			return nil
		case lease := <-seen:
			if e.leading() && holder(lease) == e.identity {
				continue
			}
			// The watch may lag behind our own writes, so a leader asks again before it believes in a successor.
			if e.leading() {
				lease = nil
			}
			e.observe(lease)
		case <-timer.C:
		}
		next, err := e.step(ctx)
		if e.leading() && e.heldByAnother() {
			e.endTerm()
			if !e.standAgain {
				return fmt.Errorf("%w: %s holds %s", errDeposed, holder(e.lease), e.key)
			}
			slog.WarnContext(ctx, "No longer leading", "lease", e.key.String(), "holder", holder(e.lease))
		}
		if err != nil {
			if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && ctx.Err() == nil {
				slog.WarnContext(ctx, "Cannot reach the Lease", "lease", e.key.String(), "error", err)
				next = renewEvery
			}
			// Reading it again restarts a standby's count, so after an outage the leader has time to renew.
			e.lease = nil
		}
		timer.Reset(next)
	}
}

// step takes or renews the Lease if it may, and says when to try again.
func (e *election) step(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseDuration)
	defer cancel()
	if e.lease == nil {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: e.key.Namespace, Name: e.key.Name}}
		if err := e.client.Get(ctx, e.key, lease); client.IgnoreNotFound(err) != nil {
			return 0, err
		}
		e.observe(lease)
	}
	if left := leaseDuration - time.Since(e.seenAt); e.heldByAnother() && (left > 0 || e.leading()) {
		return left, nil
	}
	if err := e.write(ctx, e.identity); err != nil {
		return 0, err
	}
	if !e.leading() {
		close(e.term.Load().begun)
		slog.InfoContext(ctx, "Leading", "lease", e.key.String())
	}
	return renewEvery, nil
}

func (e *election) observe(lease *coordinationv1.Lease) {
	if lease == nil || e.lease == nil || lease.ResourceVersion != e.lease.ResourceVersion {
		e.lease, e.seenAt = lease, time.Now()
	}
}

func (e *election) write(ctx context.Context, identity string) error {
	lease, now := e.lease.DeepCopy(), metav1.NowMicro()
	if holder(lease) != identity {
		lease.Spec.AcquireTime = &now
	}
	lease.Spec.HolderIdentity, lease.Spec.RenewTime = &identity, &now
	lease.Spec.LeaseDurationSeconds = new(int32(leaseDuration / time.Second))
	var err error
	if lease.ResourceVersion == "" {
		err = e.client.Create(ctx, lease)
	} else {
		err = e.client.Update(ctx, lease)
	}
	if err == nil {
		e.observe(lease)
	}
	return err
}

func (e *election) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
	defer cancel()
	// A write that the stop cut short may have been stored, so the copy in hand cannot be relied on.
	e.lease = &coordinationv1.Lease{}
	err := e.client.Get(ctx, e.key, e.lease)
	if err == nil && holder(e.lease) == e.identity {
		err = e.write(ctx, "")
	}
	if err != nil && e.leading() {
		slog.WarnContext(ctx, "Cannot release the Lease, so it will expire", "lease", e.key.String(), "error", err)
	}
}

func (e *election) heldByAnother() bool {
	return holder(e.lease) != "" && holder(e.lease) != e.identity
}

func holder(lease *coordinationv1.Lease) string {
	if lease == nil {
		return ""
	}
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}
