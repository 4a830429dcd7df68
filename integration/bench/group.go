package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

const (
	// groupLabel is on all that the benchmark makes for one scenario.
	groupLabel = "bench.stadion.dev/group"

	pollInterval = 100 * time.Millisecond
	patience     = 30 * time.Minute
	// settling lets the writes that follow a change, such as statuses and Events, end before the next measurement.
	settling = 2 * time.Second
)

// group is the Fleets, or single servers, of one scenario.
type group struct {
	name   string
	fleets []string
	ledger ledger
}

func (b *bench) newName() string { return "bench-" + rand.String(5) }

func (b *bench) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: b.namespace, Name: name}
}

// newGroup returns a group that is removed after the scenario.
func (b *bench) newGroup() *group {
	g := &group{name: b.newName()}
	b.groups = append(b.groups, g)
	return g
}

func (g *group) labels() client.MatchingLabels { return client.MatchingLabels{groupLabel: g.name} }

func (b *bench) meta(g *group, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: b.namespace, Name: name, Labels: g.labels()}
}

// spec is a server in the shape that the flags ask for.
func (b *bench) spec(g *group, options ...testenv.Option) agonesv1.GameServerSpec {
	shape := func(spec *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		pod.Labels, pod.Spec.Containers[0].Image = g.labels(), b.image
		for n := range b.templateKiB {
			variable := corev1.EnvVar{Name: "SETTING_" + strconv.Itoa(n), Value: strings.Repeat("x", 990)}
			pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, variable)
		}
		spec.Counters = map[string]agonesv1.CounterStatus{places: {Capacity: 1 << 40}}
		if b.listValues > 0 {
			list := agonesv1.ListStatus{Capacity: names.MaxListCapacity}
			for n := range b.listValues {
				list.Values = append(list.Values, fmt.Sprintf("player-%029d", n))
			}
			spec.Lists = map[string]agonesv1.ListStatus{"players": list}
		}
	}
	return testenv.Spec(append([]testenv.Option{
		shape, testenv.Annotate(devenv.RunDelay, b.runDelay.String()), testenv.Annotate(devenv.ReadyDelay, b.readyDelay.String()),
	}, options...)...)
}

// createFleets deals servers out to so many Fleets, in the order in which requests will ask for them.
func (b *bench) createFleets(ctx context.Context, fleets, servers int, options ...testenv.Option) (*group, error) {
	g := b.newGroup()
	fleets = min(fleets, servers)
	for n := range fleets {
		fleet := &agonesv1.Fleet{ObjectMeta: b.meta(g, g.name+"-"+strconv.Itoa(n))}
		fleet.Spec.Replicas = int32((servers - n + fleets - 1) / fleets)
		fleet.Spec.Template.Labels, fleet.Spec.Template.Spec = g.labels(), b.spec(g, options...)
		if err := b.client.Create(ctx, fleet); err != nil {
			return nil, err
		}
		g.fleets = append(g.fleets, fleet.Name)
	}
	return g, nil
}

// readyFleets also waits until all is Ready and quiet.
func (b *bench) readyFleets(ctx context.Context, fleets, servers int, options ...testenv.Option) (*group, error) {
	g, err := b.createFleets(ctx, fleets, servers, options...)
	if err != nil {
		return nil, err
	}
	return g, errors.Join(b.awaitReady(ctx, g, servers), b.awaitQuiet(ctx))
}

func (b *bench) awaitReady(ctx context.Context, g *group, servers int) error {
	// Listing many Fleets costs more, so it is done less often.
	interval := pollInterval * time.Duration(1+len(g.fleets)/25)
	return poll(ctx, interval, fmt.Sprintf("%d Ready servers", servers), func() (bool, error) {
		var fleets agonesv1.FleetList
		err := b.client.List(ctx, &fleets, client.InNamespace(b.namespace), g.labels())
		ready := 0
		for _, fleet := range fleets.Items {
			ready += int(fleet.Status.ReadyReplicas)
		}
		return ready >= servers, err
	})
}

func (b *bench) autoscale(ctx context.Context, g *group, buffer int) error {
	autoscaler := &autoscalingv1.FleetAutoscaler{ObjectMeta: b.meta(g, g.fleets[0])}
	autoscaler.Spec.FleetName, autoscaler.Spec.Policy.Type = g.fleets[0], autoscalingv1.Buffer
	autoscaler.Spec.Policy.Buffer = &autoscalingv1.BufferPolicy{BufferSize: intstr.FromInt(buffer), MinReplicas: int32(buffer), MaxReplicas: 10000}
	if b.syncSeconds > 0 {
		autoscaler.Spec.Sync = &autoscalingv1.Sync{Type: autoscalingv1.FixedInterval}
		autoscaler.Spec.Sync.FixedInterval.Seconds = int32(b.syncSeconds)
	}
	return b.client.Create(ctx, autoscaler)
}

func (b *bench) listServers(ctx context.Context, g *group) ([]agonesv1.GameServer, error) {
	var list agonesv1.GameServerList
	err := b.client.List(ctx, &list, client.InNamespace(b.namespace), g.labels())
	return list.Items, err
}

// checkStored makes sure that every server that was given out is stored as Allocated.
func (b *bench) checkStored(ctx context.Context, g *group) error {
	servers, err := b.listServers(ctx, g)
	states := map[string]string{}
	for _, server := range servers {
		states[server.Name] = server.Status.State
	}
	for given := range g.ledger.given.Range {
		if name := given.(grant).server; err == nil && name != "" && states[name] != names.Allocated {
			b.fault("%s was given out, and is stored as %q", name, states[name])
		}
	}
	return err
}

// remove deletes a group, and waits until its servers and Pods are gone.
func (b *bench) remove(ctx context.Context, g *group) error {
	kinds := []client.Object{&autoscalingv1.FleetAutoscaler{}, &agonesv1.Fleet{}}
	if len(g.fleets) == 0 {
		kinds = []client.Object{&agonesv1.GameServer{}}
	}
	for _, kind := range kinds {
		if err := b.client.DeleteAllOf(ctx, kind, client.InNamespace(b.namespace), g.labels()); err != nil {
			return err
		}
	}
	defer sleep(ctx, settling)
	return b.awaitEmpty(ctx, g)
}

func (b *bench) awaitEmpty(ctx context.Context, g *group) error {
	return poll(ctx, 5*pollInterval, "the servers to go", func() (bool, error) {
		var servers agonesv1.GameServerList
		var pods corev1.PodList
		one := []client.ListOption{client.InNamespace(b.namespace), g.labels(), client.Limit(1)}
		err := errors.Join(b.client.List(ctx, &servers, one...), b.client.List(ctx, &pods, one...))
		return len(servers.Items)+len(pods.Items) == 0, err
	})
}

func poll(ctx context.Context, interval time.Duration, what string, done func() (bool, error)) error {
	for start := time.Now(); ; sleep(ctx, interval) {
		if ok, err := done(); ok || err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if time.Since(start) > patience {
			return fmt.Errorf("gave up waiting for %s after %s", what, patience)
		}
	}
}
