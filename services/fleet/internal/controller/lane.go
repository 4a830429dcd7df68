package controller

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"stadion.dev/stadion/internal/lanes"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

// errNotYet is from a step that waits for its alarm. It neither counts as a failure nor clears the earlier ones.
var errNotYet = errors.New("the step's turn has not come")

// lane takes each Fleet through one kind of step, one step at a time.
type lane struct {
	workqueue.TypedRateLimitingInterface[types.UID]
	name string
	step func(context.Context, types.UID) (roster.Alarm, error)
}

func newLane(name string, step func(context.Context, types.UID) (roster.Alarm, error)) lane {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](50*time.Millisecond, 5*time.Second)
	queue := workqueue.NewTypedRateLimitingQueueWithConfig(retries, workqueue.TypedRateLimitingQueueConfig[types.UID]{Name: "fleet-" + name})
	return lane{queue, name, step}
}

// work returns when the lane has been shut down, and its steps have ended.
func (l lane) work(ctx context.Context, namespaceOf func(types.UID) string) {
	var running sync.WaitGroup
	defer running.Wait()
	steps := lanes.New(stepsOfOne, stepsOfAll)
	for fleet, closed := l.Get(); !closed; fleet, closed = l.Get() {
		running.Add(1)
		steps.Go(namespaceOf(fleet), func() {
			defer running.Done()
			defer l.Done(fleet)
			if ctx.Err() == nil {
				l.take(ctx, fleet)
			}
		})
	}
}

func (l lane) take(ctx context.Context, fleet types.UID) {
	alarm, err := l.step(ctx, fleet)
	if !alarm.At.IsZero() {
		l.AddAfter(fleet, time.Until(alarm.At))
	}
	if err == nil {
		l.Forget(fleet)
	} else if ctx.Err() == nil && !errors.Is(err, errNotYet) {
		// The first failure is most often a lost race, and a namespace that is being deleted refuses everything.
		level := slog.LevelWarn
		if l.NumRequeues(fleet) == 0 || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			level = slog.LevelDebug
		}
		slog.Log(ctx, level, "A step failed, and will be tried again", "step", l.name, "error", err)
		l.AddRateLimited(fleet)
	}
}
