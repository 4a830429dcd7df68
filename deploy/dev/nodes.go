package main

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"stadion.dev/stadion/deploy/dev/internal/binder"
	"stadion.dev/stadion/deploy/dev/internal/kubelet"
	"stadion.dev/stadion/deploy/dev/internal/localpod"
	"stadion.dev/stadion/deploy/dev/internal/simpod"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/kube"
)

// startNodes makes the nodes, and runs the Pods on them and on any that others make. stop ends every container.
func (c *cluster) startNodes(ctx context.Context) (stop func(), err error) {
	if c.nodes == noNodes {
		return func() {}, nil
	}
	for n := range c.nodeCount {
		if _, err := c.plane.Client.CoreV1().Nodes().Create(ctx, devenv.Node(fmt.Sprintf("%s-%d", c.nodes, n)), metav1.CreateOptions{}); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var runtime kubelet.Runtime = simpod.New(ctx, c.plane)
	if c.nodes == processNodes {
		runtime = &localpod.Runtime{Images: c.images, Dir: c.dir, Plane: c.plane, Reaper: c.reaper}
	}
	scheduler, kubelets := binder.New(c.plane.Client, c.nodes == processNodes, c.log), kubelet.New(ctx, c.plane.Client, runtime, c.log)
	go scheduler.Run(ctx)
	err = errors.Join(
		watch(ctx, coreinformers.NewNodeInformer(c.plane.Client, 0, nil), scheduler.Node, kubelets.Node),
		watch(ctx, coreinformers.NewPodInformer(c.plane.Client, metav1.NamespaceAll, 0, nil), scheduler.Pod, kubelets.Pod),
	)
	return func() {
		cancel()
		kubelets.Wait()
	}, err
}

// watch tells the handlers of each object that has changed or is gone.
func watch[T metav1.Object](ctx context.Context, informer cache.SharedIndexInformer, handlers ...func(object T, gone bool)) error {
	_, err := informer.AddEventHandler(kube.Handler(func(object T, gone bool) {
		for _, handler := range handlers {
			handler(object, gone)
		}
	}))
	err = errors.Join(err, informer.SetTransform(func(object any) (any, error) {
		if object, ok := object.(T); ok {
			object.SetManagedFields(nil)
		}
		return object, nil
	}))
	go informer.RunWithContext(ctx)
	return err
}
