package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"time"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

// warmUps is how many requests go before a measured series, to open the connections.
const warmUps = 4

func (b *bench) recordErrors(prefix string, t *tally) {
	b.record(prefix+": errors", float64(t.failures), "")
	if t.firstError != nil {
		log.Printf("%s: %d errors, the first: %v", prefix, t.failures, t.firstError)
	}
}

// series times count requests at the steady rate. They take the servers of the group from number first on.
func (b *bench) series(ctx context.Context, g *group, a ask, first, count int) *tally {
	take := b.take(g, a)
	from := func(first int) operation {
		return func(ctx context.Context, client, n int) error { return take(ctx, client, first+n) }
	}
	flatOut(ctx, warmUps, times(warmUps), from(first))
	return paced(ctx, count, b.rate, from(first+warmUps))
}

func (b *bench) recordLatency(prefix string, t *tally) {
	b.record(prefix+": p50", median(t.latencies), "ms")
	b.record(prefix+": p99", percentile(t.latencies, 99), "ms")
	b.recordErrors(prefix, t)
}

func (b *bench) latency(ctx context.Context) error {
	g, err := b.readyFleets(ctx, b.fleets, b.requests+b.requests/4+warmUps)
	if err != nil {
		return err
	}
	var t *tally
	used, err := b.measure(ctx, func() error {
		t = b.series(ctx, g, b.ask, 0, b.requests)
		return nil
	})
	if err != nil {
		return err
	}
	b.recordLatency("latency", t)
	b.compare("latency: p50", bareLatency, "latency: p50 over one bare write")
	b.recordCost("latency", "allocation", used, float64(t.successes()+warmUps))
	return b.checkStored(ctx, g)
}

// variants times each way of asking, one after another on the same Fleets.
func (b *bench) variants(ctx context.Context) error {
	variants := []struct {
		name string
		ask
	}{
		{"gRPC", ask{protocol: viaGRPC}},
		{"REST", ask{protocol: viaREST}},
		{"aggregated API", ask{protocol: viaAPI}},
		{"with a key", ask{keyed: true}},
		{"by expressions only", ask{selector: byExpression}},
		{"by a counter", ask{selector: byCounter}},
	}
	each := max(1, b.requests/2)
	g, err := b.readyFleets(ctx, 1, len(variants)*(each+warmUps)+each)
	if err != nil {
		return err
	}
	for i, variant := range variants {
		b.recordLatency("latency, "+variant.name, b.series(ctx, g, variant.ask, i*(each+warmUps), each))
	}
	return b.checkStored(ctx, g)
}

func (b *bench) burst(ctx context.Context) error {
	var g *group
	used, err := b.measure(ctx, func() (err error) {
		start := time.Now()
		if g, err = b.createFleets(ctx, b.fleets, b.servers); err != nil {
			return err
		}
		err = b.awaitReady(ctx, g, b.servers)
		b.record(fmt.Sprintf("scale-up: from 0 to %d Ready", b.servers), time.Since(start).Seconds(), "s")
		return errors.Join(err, b.awaitQuiet(ctx))
	})
	if err != nil {
		return err
	}
	b.recordCost("scale-up", "server", used, float64(b.servers))

	var t *tally
	used, err = b.measure(ctx, func() error {
		t = flatOut(ctx, b.clients, times(b.servers), b.take(g, b.ask))
		return nil
	})
	if err != nil {
		return err
	}
	b.recordRate("burst", t, used)
	return b.checkStored(ctx, g)
}

func (b *bench) recordRate(prefix string, t *tally, used usage) {
	b.record(prefix+": rate", t.rate(), "/s")
	b.compare(prefix+": rate", bareRate, prefix+": rate over the bare write rate")
	b.recordLatency(prefix, t)
	b.recordCost(prefix, "allocation", used, float64(t.successes()))
}

// shared has many clients take places on a few servers that are already Allocated.
func (b *bench) shared(ctx context.Context) error {
	g, err := b.readyFleets(ctx, 1, b.sharedServers)
	if err != nil {
		return err
	}
	if err := b.takeAll(ctx, g, b.sharedServers); err != nil {
		return err
	}
	sleep(ctx, settling)
	a := b.ask
	a.place = true
	var t *tally
	used, err := b.measure(ctx, func() error {
		t = flatOut(ctx, b.sharedClients, lasting(b.duration), b.take(g, a))
		return nil
	})
	if err != nil {
		return err
	}
	b.recordRate("shared", t, used)

	servers, err := b.listServers(ctx, g)
	stored := 0
	for _, server := range servers {
		stored += int(server.Status.Counters[places].Count)
	}
	// A request that failed may still have been stored.
	if err == nil && (stored < t.successes() || stored > t.successes()+t.failures) {
		b.fault("%d places were given out, and %d are stored", t.successes(), stored)
	}
	return err
}

// takeAll allocates so many servers, trying again after errors.
func (b *bench) takeAll(ctx context.Context, g *group, servers int) error {
	for attempt := 0; servers > 0; attempt++ {
		t := flatOut(ctx, b.clients, times(servers), b.take(g, ask{protocol: b.protocol}))
		if servers -= t.successes(); servers > 0 && attempt == 10 || ctx.Err() != nil {
			return fmt.Errorf("%d servers could not be allocated: %w", servers, errors.Join(t.firstError, ctx.Err()))
		}
	}
	return nil
}

// waiting times requests that are made before their servers exist, from each server's own Ready to the reply.
func (b *bench) waiting(ctx context.Context) error {
	servers := min(b.servers, b.sharedServers)
	g, err := b.createFleets(ctx, 1, servers, testenv.Annotate(devenv.ReadyDelay, settling.String()))
	if err != nil {
		return err
	}
	seen, err := b.watchServers(ctx, g)
	if err != nil {
		return err
	}
	defer seen.stop()
	delays := make([]float64, servers)
	t := flatOut(ctx, servers, times(servers), func(ctx context.Context, client, n int) error {
		got, err := b.allocate(ctx, client, b.request(g, ask{waitSeconds: 25}, n), b.protocol)
		replied := time.Now()
		if delays[n] = math.NaN(); err != nil {
			return err
		}
		ready, err := seen.await(ctx, got.server+" "+names.Ready)
		delays[n] = milliseconds(replied.Sub(ready))
		return err
	})
	b.record("waiting: server seen Ready to the reply", median(slices.DeleteFunc(delays, math.IsNaN)), "ms")
	b.recordErrors("waiting", t)
	return nil
}
