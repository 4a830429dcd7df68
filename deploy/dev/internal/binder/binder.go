// Package binder stands in for the scheduler. It honours host ports, cordons, taints, node selectors and required node
// affinity, and packs or spreads. It does not count CPU or memory.
package binder

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
)

const workers = 16

// Binder gives each Pod a node.
type Binder struct {
	client kubernetes.Interface
	log    *slog.Logger
	queue  workqueue.TypedRateLimitingInterface[types.UID]

	mu      sync.Mutex
	cluster *cluster
	unbound map[types.UID]*corev1.Pod
	// waiting are those for which no node was found.
	waiting map[types.UID]bool
}

// New returns a binder. With oneMachine, a host port that is used on one node is used on all.
func New(client kubernetes.Interface, oneMachine bool, log *slog.Logger) *Binder {
	return &Binder{
		client:  client,
		log:     log,
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[types.UID]()),
		cluster: newCluster(oneMachine),
		unbound: map[types.UID]*corev1.Pod{},
		waiting: map[types.UID]bool{},
	}
}

// Node takes note of a node that has changed or is gone.
func (b *Binder) Node(node *corev1.Node, gone bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cluster.nodes[node.Name] = node
	if gone {
		delete(b.cluster.nodes, node.Name)
	}
	b.retryWaiting()
}

// Pod takes note of a Pod that has changed or is gone.
func (b *Binder) Pod(pod *corev1.Pod, gone bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.unbound, pod.UID)
	switch {
	case gone, pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed:
		if b.cluster.remove(pod.UID) {
			b.retryWaiting()
		}
	case pod.Spec.NodeName != "":
		b.cluster.place(pod, pod.Spec.NodeName)
	case len(pod.Spec.SchedulingGates) == 0 && pod.DeletionTimestamp == nil:
		b.unbound[pod.UID] = pod
		b.queue.Add(pod.UID)
	}
}

func (b *Binder) retryWaiting() {
	for pod := range b.waiting {
		b.queue.Add(pod)
	}
	clear(b.waiting)
}

// Run binds until ctx ends.
func (b *Binder) Run(ctx context.Context) {
	for range workers {
		go func() {
			for b.next(ctx) {
			}
		}()
	}
	<-ctx.Done()
	b.queue.ShutDown()
}

func (b *Binder) next(ctx context.Context) bool {
	uid, closed := b.queue.Get()
	if closed {
		return false
	}
	defer b.queue.Done(uid)
	var err error
	if pod, node, whyNone := b.decide(uid); node != "" {
		err = b.bind(ctx, pod, node)
	} else if pod != nil {
		err = b.markUnschedulable(ctx, pod, whyNone)
	}
	if err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil {
		b.log.Warn("scheduling a Pod", "uid", uid, "error", err)
		b.queue.AddRateLimited(uid)
	} else {
		b.queue.Forget(uid)
	}
	return true
}

// decide counts the Pod on its node at once, so that the next decision does not wait for the binding.
func (b *Binder) decide(uid types.UID) (pod *corev1.Pod, node, whyNone string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, placed := b.cluster.placed[uid]; placed || b.unbound[uid] == nil {
		return nil, "", ""
	}
	pod = b.unbound[uid]
	if node, whyNone = b.cluster.choose(pod); node != "" {
		b.cluster.place(pod, node)
	} else {
		b.waiting[uid] = true
	}
	return pod, node, whyNone
}

func (b *Binder) bind(ctx context.Context, pod *corev1.Pod, node string) error {
	err := b.client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
	if err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.unbound[pod.UID] != nil {
			b.cluster.remove(pod.UID)
			b.retryWaiting()
		}
	}
	return err
}

func (b *Binder) markUnschedulable(ctx context.Context, pod *corev1.Pod, message string) error {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Message == message {
			return nil
		}
	}
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"uid": pod.UID},
		"status": corev1.PodStatus{Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse,
			Reason: corev1.PodReasonUnschedulable, Message: message, LastTransitionTime: metav1.Now(),
		}}},
	})
	if err != nil {
		return err
	}
	_, err = b.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
