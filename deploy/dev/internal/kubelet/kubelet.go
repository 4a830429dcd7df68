// Package kubelet stands in for the kubelets of all nodes: it runs each bound Pod's containers in a Runtime, in the
// order and with the restarts that a kubelet would, reports their status, and finishes deletions.
package kubelet

import (
	"context"
	"log/slog"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// maxWrites bounds the requests in flight. The administrator is exempt from the API server's own fairness, and
// thousands of Pods may start at once.
const maxWrites = 32

// Kubelet runs Pods until its context ends.
type Kubelet struct {
	ctx     context.Context
	client  kubernetes.Interface
	runtime Runtime
	log     *slog.Logger
	writes  chan struct{}

	mu      sync.Mutex
	workers map[types.UID]*worker
	running sync.WaitGroup
}

// New returns a kubelet. When ctx ends, it kills every container.
func New(ctx context.Context, client kubernetes.Interface, runtime Runtime, log *slog.Logger) *Kubelet {
	return &Kubelet{
		ctx: ctx, client: client, runtime: runtime, log: log,
		writes: make(chan struct{}, maxWrites), workers: map[types.UID]*worker{},
	}
}

// Pod takes note of a Pod that has changed or is gone.
func (k *Kubelet) Pod(pod *corev1.Pod, gone bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if pod.Spec.NodeName == "" || k.ctx.Err() != nil {
		return
	}
	w, known := k.workers[pod.UID]
	if !known {
		w = newWorker(k, pod)
		k.workers[pod.UID] = w
	}
	w.observe(pod, gone)
	if !known {
		k.running.Go(w.run)
	}
	if gone {
		delete(k.workers, pod.UID)
	}
}

// Node takes note of a node that has changed or is gone. A node takes its Pods with it, as Kubernetes' Pod garbage
// collector sees to in a cluster.
func (k *Kubelet) Node(node *corev1.Node, gone bool) {
	if !gone {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range k.workers {
		if w.pod.Spec.NodeName == node.Name {
			go w.deletePod()
		}
	}
}

// Wait returns when the context has ended, and every container with it.
func (k *Kubelet) Wait() {
	<-k.ctx.Done()
	// Whoever takes the lock after this starts no worker.
	k.mu.Lock()
	clear(k.workers)
	k.mu.Unlock()
	k.running.Wait()
}
