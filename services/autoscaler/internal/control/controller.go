// Package control keeps each autoscaled Fleet at the size that its policy asks for, and reports on it.
package control

import (
	"context"
	"sync"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/internal/kube"
	"stadion.dev/stadion/internal/peers"
	"stadion.dev/stadion/services/autoscaler/internal/remote"
)

const (
	// A turn makes one call to the fleet service, and never waits for a user's code.
	scalingWorkers = 8
	statusWorkers  = 2
)

// Options are what a Controller works with.
type Options struct {
	Manager    manager.Manager
	Events     record.EventRecorder
	Fleet      *peers.Set
	Allocators *peers.Set
	Reach      remote.Reach
}

// Controller gives a Fleet a turn whenever its situation changes, or its policy asks for one.
type Controller struct {
	options  Options
	world    *world
	reporter *reporter
	turns    workqueue.TypedDelayingInterface[key]
	synced   []toolscache.InformerSynced
	// scalers holds a *scaler for each Fleet that has autoscalers. The queue lets one worker at a time use each.
	scalers sync.Map
}

// New starts to watch, but decides nothing until Run.
func New(ctx context.Context, options Options) (*Controller, error) {
	c := &Controller{options: options, turns: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[key]{Name: "autoscale"})}
	c.world = newWorld(c.turns.Add)
	c.reporter = newReporter(options.Manager.GetClient(), options.Events, c.world.isCurrent)

	informers := options.Manager.GetCache()
	autoscalers, err := kube.Watch(ctx, informers, &autoscalingv1.FleetAutoscaler{}, func(object *autoscalingv1.FleetAutoscaler, gone bool) {
		c.world.learnAutoscaler(object, gone)
		if gone {
			c.reporter.forget(object)
		}
	})
	if err != nil {
		return nil, err
	}
	fleets, err := kube.Watch(ctx, informers, &agonesv1.Fleet{}, c.world.learnFleet)
	c.synced = []toolscache.InformerSynced{autoscalers, fleets}
	return c, err
}

// Run works until ctx ends. Only one replica may run at a time.
func (c *Controller) Run(ctx context.Context) error {
	// Before all the autoscalers are known, a decision in force would look like nobody's.
	if !toolscache.WaitForCacheSync(ctx.Done(), c.synced...) {
		return nil
	}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { c.options.Fleet.Each(ctx, c.world.followTallies) })
	running.Go(func() { c.options.Allocators.Each(ctx, c.world.followDemand) })
	running.Go(func() { work(ctx, c.turns, scalingWorkers, c.takeTurn) })
	running.Go(func() { work(ctx, c.reporter.queue, statusWorkers, c.reporter.write) })
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-c.world.unshared:
			c.world.shareDemand()
		}
	}
}

// work handles a queue's keys until ctx ends. A handler says when it wants the key again, or zero for never.
func work(ctx context.Context, queue workqueue.TypedDelayingInterface[key], workers int, handle func(context.Context, key) time.Time) {
	context.AfterFunc(ctx, queue.ShutDown)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for name, stopped := queue.Get(); !stopped && ctx.Err() == nil; name, stopped = queue.Get() {
				if next := handle(ctx, name); !next.IsZero() {
					queue.AddAfter(name, time.Until(next))
				}
				queue.Done(name)
			}
		})
	}
	running.Wait()
}

func (c *Controller) takeTurn(ctx context.Context, fleet key) time.Time {
	situation := c.world.situationOf(fleet)
	stored, found := c.scalers.Load(fleet)
	if !found {
		stored = &scaler{reach: c.options.Reach, report: c.reporter.report, wake: func() { c.turns.Add(fleet) }}
		c.scalers.Store(fleet, stored)
	}
	next := stored.(*scaler).turn(ctx, situation, time.Now())
	if len(situation.autoscalers) == 0 && next.IsZero() {
		c.scalers.Delete(fleet)
	}
	return next
}
