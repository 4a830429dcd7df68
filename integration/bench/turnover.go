package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

const (
	// lifeMatch is long enough to allocate every server of the life scenario and to scale its Fleet to zero.
	lifeMatch   = 8 * time.Second
	lifeServers = 100
	// emptyBackOff is how long a client waits after it was told that there is no server.
	emptyBackOff  = 250 * time.Millisecond
	refillSamples = 3
)

func (b *bench) patchFleets(ctx context.Context, g *group, patch string) (err error) {
	for _, name := range g.fleets {
		err = errors.Join(err, b.client.Patch(ctx, &agonesv1.Fleet{ObjectMeta: b.meta(g, name)}, client.RawPatch(types.MergePatchType, []byte(patch))))
	}
	return err
}

// life counts the writes from the creation of servers, through one match each, until they are gone.
func (b *bench) life(ctx context.Context) error {
	servers := min(b.servers, lifeServers)
	used, err := b.measure(ctx, func() error {
		g, err := b.readyFleets(ctx, 1, servers, testenv.Annotate(devenv.MatchLength, lifeMatch.String()))
		if err != nil {
			return err
		}
		if err := errors.Join(b.takeAll(ctx, g, servers), b.patchFleets(ctx, g, `{"spec":{"replicas":0}}`)); err != nil {
			return err
		}
		defer sleep(ctx, settling)
		return b.awaitEmpty(ctx, g)
	})
	if err != nil {
		return err
	}
	lives := used.writes["gameservers POST"]
	if int(lives) != servers {
		log.Printf("life: %g servers were created for %d matches, so some had shorter lives", lives, servers)
	}
	// The kubelet ends each Pod with a delete of its own.
	used.writes["pods DELETE"] -= lives
	byNodes, byOrchestrator, ofServer := lives, 0.0, 0.0
	for _, kind := range slices.Sorted(maps.Keys(used.writes)) {
		if count := used.writes[kind]; strings.HasPrefix(kind, "pods/") {
			byNodes += count
		} else if count > 0 {
			byOrchestrator += count
			if resource, _, _ := strings.Cut(kind, " "); slices.Contains([]string{"gameservers", "pods", "events"}, resource) {
				ofServer += count
			}
			b.record("life: writes, "+kind, count/lives, "")
		}
	}
	b.record("life: API writes of the server, its Pod and Events", ofServer/lives, "")
	b.record("life: API writes with those of Fleet, set and budget", byOrchestrator/lives, "")
	b.record("life: further writes by scheduler and kubelet", byNodes/lives, "")
	return nil
}

// churn keeps taking servers from a Buffer autoscaler, for short matches.
func (b *bench) churn(ctx context.Context) error {
	g, err := b.readyFleets(ctx, 1, b.buffer, testenv.Annotate(devenv.MatchLength, b.matchLength.String()))
	if err != nil {
		return err
	}
	if err := b.autoscale(ctx, g, b.buffer); err != nil {
		return err
	}
	take := b.take(g, b.ask)
	play := func(duration time.Duration) *tally {
		return flatOut(ctx, b.sharedClients, lasting(duration), func(ctx context.Context, client, n int) error {
			err := take(ctx, client, n)
			if errors.Is(err, errNoServer) {
				sleep(ctx, emptyBackOff)
			}
			return err
		})
	}
	// The first buffer was made beforehand, so it must be used up before anything is counted.
	play(b.churnDuration / 3)
	var t *tally
	var elapsed time.Duration
	used, err := b.measure(ctx, func() error {
		t = play(b.churnDuration)
		elapsed = time.Since(t.start)
		return nil
	})
	if err != nil {
		return err
	}
	b.record("churn: matches, sustained", float64(t.successes())/elapsed.Seconds(), "/s")
	b.recordCost("churn", "match", used, float64(t.successes()))
	return nil
}

// refill empties a buffer of one, and times the next Pod.
func (b *bench) refill(ctx context.Context) error {
	g, err := b.readyFleets(ctx, 1, 1)
	if err != nil {
		return err
	}
	pods, err := b.watchPods(ctx, g)
	if err != nil {
		return err
	}
	defer pods.stop()
	if err := b.autoscale(ctx, g, 1); err != nil {
		return err
	}
	var delays []float64
	for n := range refillSamples {
		// An autoscaler that ticks must be met at any point of its interval.
		sleep(ctx, settling+rand.N(time.Duration(b.syncSeconds)*time.Second+1))
		if err := b.takeAll(ctx, g, 1); err != nil {
			return err
		}
		emptied := time.Now()
		created, err := pods.await(ctx, fmt.Sprint("Pod ", n+2))
		if err != nil {
			return err
		}
		delays = append(delays, milliseconds(created.Sub(emptied)))
		sleep(ctx, settling)
		if err := b.awaitReady(ctx, g, 1); err != nil {
			return err
		}
	}
	b.record("refill: emptied buffer to first new Pod", median(delays), "ms")
	return nil
}

// rollout replaces every server of a Fleet, with the default strategy.
func (b *bench) rollout(ctx context.Context) error {
	g, err := b.readyFleets(ctx, 1, b.servers)
	if err != nil {
		return err
	}
	const changed = "bench.stadion.dev/changed"
	used, err := b.measure(ctx, func() error {
		start := time.Now()
		if err := b.patchFleets(ctx, g, `{"spec":{"template":{"metadata":{"labels":{"`+changed+`":"true"}}}}}`); err != nil {
			return err
		}
		defer func() { b.record(fmt.Sprintf("rollout: %d servers", b.servers), time.Since(start).Seconds(), "s") }()
		return poll(ctx, pollInterval, "the rollout", func() (bool, error) {
			var sets agonesv1.GameServerSetList
			err := b.client.List(ctx, &sets, client.InNamespace(b.namespace), client.MatchingLabels{names.FleetLabel: g.fleets[0]})
			var old, ready int32
			for _, set := range sets.Items {
				if set.Spec.Template.Labels[changed] == "" {
					old += set.Status.Replicas
				} else {
					ready += set.Status.ReadyReplicas
				}
			}
			return old == 0 && int(ready) == b.servers, err
		})
	})
	b.recordCost("rollout", "server", used, float64(b.servers))
	return err
}
