package kubelet

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// minGrace is the least time between SIGTERM and SIGKILL, as in the kubelet.
	minGrace = 2 * time.Second
	// slowStart is how long a Pod may take to start before its progress is reported.
	slowStart = time.Second
	// The kubelet's back-off runs from 10 seconds to 5 minutes, which is too long to wait for at a desk.
	minBackOff = 500 * time.Millisecond
	maxBackOff = 30 * time.Second
)

// worker runs one Pod.
type worker struct {
	*Kubelet
	// pod is as it was first seen. Its spec does not change.
	pod     *corev1.Pod
	sandbox Sandbox

	// stopping ends when the Pod is to stop, and removed when its object is to go or has gone.
	stopping, removed context.Context
	stop, remove      context.CancelFunc
	// deadline is when the grace period ends, in Unix nanoseconds; 0 until it begins.
	deadline atomic.Int64
	// muted is set when the Pod's status is no longer ours to write.
	muted atomic.Bool
	gone  atomic.Bool

	stateMu sync.Mutex
	state   podState
	// reportMu orders the writes of the status, and guards reported.
	reportMu sync.Mutex
	reported *corev1.PodStatus
}

func newWorker(k *Kubelet, pod *corev1.Pod) *worker {
	w := &worker{Kubelet: k, pod: pod, sandbox: k.runtime.NewSandbox(pod), state: newPodState(pod, time.Now())}
	w.removed, w.remove = context.WithCancel(k.ctx)
	w.stopping, w.stop = context.WithCancel(w.removed)
	return w
}

func (w *worker) observe(pod *corev1.Pod, gone bool) {
	w.sandbox.Update(pod)
	if ended := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded; ended || gone {
		w.muted.Store(true)
		w.beginGrace(new(int64(0)))
	}
	if gone {
		w.gone.Store(true)
	}
	if gone || pod.DeletionTimestamp != nil {
		w.beginGrace(pod.DeletionGracePeriodSeconds)
		w.remove()
	}
}

// beginGrace stops the Pod. A grace period that has begun can only be shortened.
func (w *worker) beginGrace(seconds *int64) {
	deadline := time.Now().UnixNano()
	if seconds != nil {
		deadline += *seconds * int64(time.Second)
	}
	if old := w.deadline.Load(); old == 0 || deadline < old {
		w.deadline.Store(deadline)
	}
	w.stop()
}

func (w *worker) run() {
	progress := time.AfterFunc(slowStart, w.report)
	sidecars, initialized := w.runInitContainers()
	if initialized {
		w.change(func(s *podState) { s.initialized = true })
		var runs []*keeper
		for i := range w.pod.Spec.Containers {
			runs = append(runs, w.keep(w.stopping, &w.pod.Spec.Containers[i], w.pod.Spec.RestartPolicy))
		}
		for _, run := range runs {
			<-run.started
		}
		progress.Stop()
		w.report()
		for _, run := range runs {
			<-run.done
		}
	}
	progress.Stop()
	w.beginGrace(w.pod.Spec.TerminationGracePeriodSeconds)
	for _, sidecar := range slices.Backward(sidecars) {
		sidecar.stop()
		<-sidecar.done
	}
	w.sandbox.Close()
	w.change(func(s *podState) { s.finish(time.Now()) })
	w.report()

	<-w.removed.Done()
	w.deletePod()
}

// runInitContainers runs each in turn: an ordinary one to its end, and a sidecar until it has started.
func (w *worker) runInitContainers() (sidecars []*keeper, ok bool) {
	for i := range w.pod.Spec.InitContainers {
		container := &w.pod.Spec.InitContainers[i]
		if w.stopping.Err() != nil {
			break
		}
		if isNativeSidecar(container) {
			sidecar := w.keep(w.ctx, container, corev1.RestartPolicyAlways)
			sidecars = append(sidecars, sidecar)
			select {
			case <-sidecar.started:
			case <-w.stopping.Done():
			}
			continue
		}
		policy := corev1.RestartPolicyOnFailure
		if w.pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
			policy = corev1.RestartPolicyNever
		}
		run := w.keep(w.stopping, container, policy)
		if <-run.done; !run.succeeded {
			return sidecars, false
		}
	}
	return sidecars, w.stopping.Err() == nil
}

func isNativeSidecar(container *corev1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func (w *worker) change(edit func(*podState)) {
	w.stateMu.Lock()
	defer w.stateMu.Unlock()
	edit(&w.state)
}
