// Package controller joins the roster to the cluster: watches feed it, and workers carry out what it hands out.
//
// Each Fleet has three lanes, so that none waits for another: growing, which needs only the API server; shrinking,
// which needs health; and publishing, which writes status at a measured pace.
package controller

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lanes"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

const (
	// Work is bounded for one namespace and for all, so that an admission webhook that hangs in one leaves room for
	// the others. The steps are those of each lane, and a step has up to parallelCalls requests under way.
	stepsOfOne, stepsOfAll         = 16, 64
	creationsOfOne, creationsOfAll = 32, 128
	parallelCalls                  = 16
	callTimeout                    = 8 * time.Second

	// A generated name is a prefix and a suffix, and must fit a label.
	maxNameLength = 63
	suffixLength  = 5
)

// Options are what a Controller works with.
type Options struct {
	GameServers rest.Interface
	// Cache must have been made with CacheOptions.
	Cache cache.Informers
	// Client must not read from a cache.
	Client client.Client
	Events record.EventRecorder
	Health healthv1.OwnerServiceClient
	// Created is told how long each batch of creations took.
	Created func(servers int, took time.Duration, err error)
}

// Controller runs every Fleet and GameServerSet.
type Controller struct {
	Options
	creations *lanes.Lanes

	growing, shrinking, publishing lane
	// leading is closed once the roster is complete.
	leading chan struct{}

	mu      sync.Mutex
	roster  *roster.Roster
	pace    pace
	readers map[*reader]struct{}
	// autoscalers holds those that the watch has shown.
	autoscalers map[types.UID]bool
}

// New returns a controller that does nothing until it runs.
func New(options Options) *Controller {
	c := &Controller{
		Options: options, creations: lanes.New(creationsOfOne, creationsOfAll), leading: make(chan struct{}),
		pace: newPace(), readers: map[*reader]struct{}{}, autoscalers: map[types.UID]bool{},
	}
	c.Client = client.WithFieldOwner(options.Client, roster.FieldManager)
	c.growing, c.shrinking, c.publishing = newLane("grow", c.grow), newLane("shrink", c.shrink), newLane("publish", c.publish)
	return c
}

// Run is for the leader, and returns when ctx has ended. The watches begin only now, from a consistent listing: a
// cache that a standby had kept warm could lack the last leader's latest creations.
func (c *Controller) Run(ctx context.Context) error {
	c.mu.Lock()
	c.roster = roster.New(time.Now(), func(prefix string) string { return joinName(prefix, utilrand.String(suffixLength)) }, c.changed)
	c.mu.Unlock()

	var running sync.WaitGroup
	defer running.Wait()
	all := []lane{c.growing, c.shrinking, c.publishing}
	for _, l := range all {
		defer l.ShutDown()
	}
	if err := c.watch(ctx); err != nil {
		return fmt.Errorf("watch the cluster: %w", err)
	}
	close(c.leading)
	for _, l := range all {
		running.Go(func() { l.work(ctx, c.namespaceOf) })
	}
	<-ctx.Done()
	return nil
}

// Census takes stock for the metrics. Only the leader has any.
func (c *Controller) Census() (census roster.Census, leading bool) {
	if !c.isLeading() {
		return census, false
	}
	c.with(func(r *roster.Roster, now time.Time) { census = r.Census(now) })
	return census, true
}

func (c *Controller) isLeading() bool {
	select {
	case <-c.leading:
		return true
	default:
		return false
	}
}

// with is the only way to the roster.
func (c *Controller) with(use func(r *roster.Roster, now time.Time)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	use(c.roster, time.Now())
}

func (c *Controller) namespaceOf(fleet types.UID) (namespace string) {
	c.with(func(r *roster.Roster, _ time.Time) { namespace = r.NamespaceOf(fleet) })
	return namespace
}

// changed is called by the roster, with the lock held.
func (c *Controller) changed(fleet types.UID, change roster.Change) {
	if change == roster.Makeup {
		c.growing.Add(fleet)
		c.shrinking.Add(fleet)
	}
	if delay, ok := c.pace.schedule(fleet, time.Now()); ok {
		c.publishing.AddAfter(fleet, delay)
	}
	for r := range c.readers {
		r.note(fleet)
	}
}

func joinName(prefix, suffix string) string {
	return prefix[:min(len(prefix), maxNameLength-suffixLength)] + suffix
}
