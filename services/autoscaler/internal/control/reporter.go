package control

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/internal/turns"
)

// A busy Fleet's size changes with every match, and the API server has better things to do than record each change.
const (
	statusInterval     = 2 * time.Second
	scaleEventInterval = time.Minute
	// All autoscalers together are held to this many statuses a second, after a burst. Answers to edits are extra.
	totalStatusRate  = 20
	totalStatusBurst = 500
)

// reporter writes statuses and Events in the background, so that no decision waits for the API server.
type reporter struct {
	client    client.Client
	events    record.EventRecorder
	isCurrent func(autoscaler) bool
	queue     workqueue.TypedDelayingInterface[key]
	total     *rate.Limiter

	mu      sync.Mutex
	reports map[key]*report
}

type report struct {
	autoscaler      autoscaler
	status, written autoscalingv1.FleetAutoscalerStatus
	why             string

	writtenAt, announcedAt time.Time
	turn                   turns.Turn
}

func newReporter(c client.Client, events record.EventRecorder, isCurrent func(autoscaler) bool) *reporter {
	return &reporter{
		client: c, events: events, isCurrent: isCurrent, reports: map[key]*report{},
		queue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[key]{Name: "autoscaler-status"}),
		total: rate.NewLimiter(totalStatusRate, totalStatusBurst),
	}
}

func (r *reporter) report(a autoscaler, o outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isCurrent(a) {
		return
	}
	name := client.ObjectKeyFromObject(a)
	entry := r.reports[name]
	if entry == nil {
		entry = &report{status: a.Status, written: a.Status}
		r.reports[name] = entry
	}
	entry.autoscaler, entry.why = a, o.why
	entry.status = o.apply(entry.status, a.Generation)
	if o.scaled && time.Since(entry.announcedAt) >= scaleEventInterval {
		entry.announcedAt = time.Now()
		r.events.Eventf(a.FleetAutoscaler, corev1.EventTypeNormal, "AutoScalingFleet", "Scaling Fleet %s to %d (%s)", a.Spec.FleetName, o.desired, o.why)
	}
	if !equality.Semantic.DeepEqual(entry.status, entry.written) {
		r.queue.Add(name)
	}
}

func (r *reporter) forget(object *autoscalingv1.FleetAutoscaler) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.reports, client.ObjectKeyFromObject(object))
}

// write stores an autoscaler's latest status: at once if it answers an edit, and otherwise when it is due.
func (r *reporter) write(ctx context.Context, name key) time.Time {
	r.mu.Lock()
	entry := r.reports[name]
	if entry == nil {
		r.mu.Unlock()
		return time.Time{}
	}
	due, postponed := r.postpone(entry, time.Now())
	latest := *entry
	r.mu.Unlock()
	if postponed {
		return due
	}
	if err := r.store(ctx, latest.autoscaler, latest.status); err != nil {
		if client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "Cannot write an autoscaler's status", "autoscaler", name.String(), "error", err)
		}
		return time.Now().Add(statusInterval)
	}
	for _, event := range eventsBetween(name.Name, latest.written, latest.status, latest.why) {
		r.events.Event(latest.autoscaler.FleetAutoscaler, event.sort, event.reason, event.message)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	entry.written, entry.writtenAt = latest.status, time.Now()
	// The status may have gone back to what was written before, in which case nothing has queued it.
	return entry.writtenAt
}

// postpone reports whether a status is not to be written now, and until when: zero if it has nothing new. A routine one
// waits for its interval, and then for its turn among all. It is called with the lock held.
func (r *reporter) postpone(entry *report, now time.Time) (time.Time, bool) {
	if equality.Semantic.DeepEqual(entry.status, entry.written) {
		entry.turn = turns.Turn{}
		return time.Time{}, true
	}
	if entry.status.ObservedGeneration == entry.written.ObservedGeneration {
		if due := entry.writtenAt.Add(statusInterval); now.Before(due) {
			return due, true
		}
		if wait := entry.turn.Wait(r.total, now); wait > 0 {
			return now.Add(wait), true
		}
	}
	entry.turn = turns.Turn{}
	return time.Time{}, false
}

// store replaces the status whole. A patch needs no fresh copy, and works on an object whose spec we cannot read.
func (r *reporter) store(ctx context.Context, a autoscaler, status autoscalingv1.FleetAutoscalerStatus) error {
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": a.UID},
		{"op": "add", "path": "/status", "value": status},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return r.client.Status().Patch(ctx, a.DeepCopy(), client.RawPatch(types.JSONPatchType, patch))
}
