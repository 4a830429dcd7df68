package kubelet

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// deadlineCheck is how often a stopping container's grace period is looked at, since it can be shortened.
const deadlineCheck = 100 * time.Millisecond

// keeper runs one container, as often as its restart policy says.
type keeper struct {
	stop context.CancelFunc
	// started is closed at the container's first start, or when there will be none.
	started chan struct{}
	done    chan struct{}
	// succeeded may be read after done.
	succeeded bool
}

// keep runs a container until its policy is content or ctx ends.
func (w *worker) keep(ctx context.Context, spec *corev1.Container, policy corev1.RestartPolicy) *keeper {
	if spec.RestartPolicy != nil {
		policy = corev1.RestartPolicy(*spec.RestartPolicy)
	}
	ctx, stop := context.WithCancel(ctx)
	k := &keeper{stop: stop, started: make(chan struct{}), done: make(chan struct{})}
	markStarted := sync.OnceFunc(func() { close(k.started) })
	go func() {
		defer close(k.done)
		defer markStarted()
		defer stop()
		for run := 0; ; run++ {
			container := w.start(ctx, spec, run)
			if container == nil {
				return
			}
			w.change(func(s *podState) { s.started(spec.Name, run, time.Now()) })
			// First starts are reported together.
			if markStarted(); run > 0 {
				w.report()
			}
			exit := w.await(ctx, container)
			k.succeeded = exit.Code == 0
			w.change(func(s *podState) { s.exited(spec.Name, exit, time.Now()) })
			// So are the exits of a Pod that is stopping.
			if w.stopping.Err() != nil {
				return
			}
			again := policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && !k.succeeded
			if again && run > 0 {
				w.change(func(s *podState) { s.waiting(spec.Name, crashLoop(backOff(run))) })
			}
			if w.report(); !again || !sleep(w.stopping, backOff(run)) {
				return
			}
		}
	}()
	return k
}

// start tries until the container starts. It returns nil if ctx ends first.
func (w *worker) start(ctx context.Context, spec *corev1.Container, run int) Container {
	for attempt := 0; ctx.Err() == nil; attempt++ {
		container, err := w.sandbox.Start(ctx, spec, run)
		if err == nil {
			return container
		}
		if ctx.Err() == nil {
			w.change(func(s *podState) { s.waiting(spec.Name, err) })
			w.report()
			sleep(ctx, backOff(attempt))
		}
	}
	return nil
}

// await waits for a container's exit. When ctx ends it sends SIGTERM, and SIGKILL after the grace period.
func (w *worker) await(ctx context.Context, container Container) Exit {
	running, exited := context.WithCancel(context.Background())
	defer exited()
	defer context.AfterFunc(ctx, func() {
		container.Terminate()
		for since := time.Now(); time.Since(since) < minGrace || w.ctx.Err() == nil && time.Now().UnixNano() < w.deadline.Load(); {
			if !sleep(running, deadlineCheck) {
				return
			}
		}
		container.Kill()
	})()
	return container.Wait()
}

func backOff(attempt int) time.Duration { return min(minBackOff<<min(attempt, 10), maxBackOff) }

func crashLoop(delay time.Duration) error {
	return &WaitingError{Reason: "CrashLoopBackOff", Message: "back-off " + delay.String() + " restarting failed container"}
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
