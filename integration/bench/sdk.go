package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/sdk"
)

// start times single servers from their creation to Ready. It is meant for nodes that really run the image.
func (b *bench) start(ctx context.Context) error {
	g := b.newGroup()
	seen, err := b.watchServers(ctx, g)
	if err != nil {
		return err
	}
	defer seen.stop()
	var delays []float64
	for range b.realServers {
		start := time.Now()
		name, err := b.createServer(ctx, g)
		if err != nil {
			return err
		}
		ready, err := seen.await(ctx, name+" "+names.Ready)
		if err != nil {
			return err
		}
		delays = append(delays, milliseconds(ready.Sub(start)))
	}
	b.record("start: GameServer created to Ready", median(delays), "ms")
	return nil
}

// createServer makes a server whose game takes any free port, since a peer does not tell it its host port.
func (b *bench) createServer(ctx context.Context, g *group, args ...string) (string, error) {
	server := &agonesv1.GameServer{ObjectMeta: b.meta(g, b.newName()), Spec: b.spec(g, testenv.Args(append(args, "--port=0")...))}
	server.Spec.Lists = map[string]agonesv1.ListStatus{places: {Capacity: names.MaxListCapacity, Values: []string{}}}
	return server.Name, b.client.Create(ctx, server)
}

// game is a server whose real sidecar the benchmark calls in its game's stead.
type game struct {
	name       string
	sidecarPid int
	*sdk.Client
}

// sdk measures real sidecars, which run as processes under stadion-dev on Linux.
func (b *bench) sdk(ctx context.Context) error {
	if b.devDir == "" {
		return errors.New("it needs --dev-dir, of a stadion-dev with process nodes")
	}
	g := b.newGroup()
	seen, err := b.watchServers(ctx, g)
	if err != nil {
		return err
	}
	defer seen.stop()
	games := make([]game, b.realServers)
	used, err := b.measure(ctx, func() (err error) {
		for i := range games {
			if games[i], err = b.startGame(ctx, g); err != nil {
				return err
			}
		}
		sleep(ctx, settling)
		return nil
	})
	if err != nil {
		return err
	}
	b.record("sdk: watches of GameServers per server", used.watches/float64(len(games)), "")

	var toReady, toWatch, private, resident []float64
	for _, game := range games {
		defer game.Close()
		start := time.Now()
		if err := game.Ready(ctx); err != nil {
			return err
		}
		ready, err := seen.await(ctx, game.name+" "+names.Ready)
		if err != nil {
			return err
		}
		toReady = append(toReady, milliseconds(ready.Sub(start)))
		go game.Watch(ctx, func(server *sdk.GameServer) { seen.saw("game of " + game.name + " " + server.GetStatus().GetState()) }) //nolint:errcheck // Closing ends it.
	}
	b.record("sdk: Ready() to state Ready", median(toReady), "ms")

	sleep(ctx, b.duration)
	for _, game := range games {
		private = append(private, memory(game.sidecarPid, "Anonymous"))
		resident = append(resident, memory(game.sidecarPid, "Rss"))
	}
	b.record("sdk: idle sidecar, private memory", median(private), "MiB")
	b.record("sdk: idle sidecar, resident memory", median(resident), "MiB")

	for n := range games {
		request := b.request(&group{fleets: []string{""}}, ask{}, n)
		request.GameServerSelectors[0].MatchLabels = g.labels()
		got, err := b.allocate(ctx, n, request, b.protocol)
		replied := time.Now()
		if err != nil {
			return err
		}
		heard, err := seen.await(ctx, "game of "+got.server+" "+names.Allocated)
		if err != nil {
			return err
		}
		toWatch = append(toWatch, milliseconds(heard.Sub(replied)))
	}
	b.record("sdk: allocation reply to the game's watch", median(toWatch), "ms")
	b.timeCalls(ctx, games)
	return nil
}

// timeCalls times each call of the SDK until it returns, once on every server.
func (b *bench) timeCalls(ctx context.Context, games []game) {
	only := func(_ any, err error) error { return err }
	for _, call := range []struct {
		name string
		make func(game) error
	}{
		{"GetGameServer", func(g game) error { return only(g.GameServer(ctx)) }},
		{"Health", func(g game) error { return g.Health(ctx) }},
		{"SetLabel", func(g game) error { return g.SetLabel(ctx, "map", "desert") }},
		{"SetAnnotation", func(g game) error { return g.SetAnnotation(ctx, "map", "desert") }},
		{"GetCounter", func(g game) error { return only(g.Counter(ctx, places)) }},
		{"UpdateCounter", func(g game) error { return only(g.AddToCounter(ctx, places, 1)) }},
		{"GetList", func(g game) error { return only(g.List(ctx, places)) }},
		{"AddListValue", func(g game) error { return only(g.AddToList(ctx, places, "player")) }},
		{"RemoveListValue", func(g game) error { return only(g.RemoveFromList(ctx, places, "player")) }},
		{"UpdateList", func(g game) error { return only(g.SetListCapacity(ctx, places, 10)) }},
		{"Ready", func(g game) error { return g.Ready(ctx) }},
		{"Reserve", func(g game) error { return g.Reserve(ctx, time.Minute) }},
		{"Allocate", func(g game) error { return g.Allocate(ctx) }},
		{"Shutdown", func(g game) error { return g.Shutdown(ctx) }},
	} {
		t := paced(ctx, len(games), b.rate, func(_ context.Context, _, n int) error { return call.make(games[n]) })
		b.record("sdk call: "+call.name, median(t.latencies), "ms")
		if t.failures > 0 {
			b.recordErrors("sdk call: "+call.name, t)
		}
	}
}

func (b *bench) startGame(ctx context.Context, g *group) (started game, err error) {
	if started.name, err = b.createServer(ctx, g, "--ready=false"); err != nil {
		return started, err
	}
	var pod corev1.Pod
	err = poll(ctx, pollInterval, "a running Pod", func() (bool, error) {
		return b.client.Get(ctx, b.key(started.name), &pod) == nil && pod.Status.Phase == corev1.PodRunning, nil
	})
	if err != nil {
		return started, err
	}
	if len(pod.Spec.InitContainers) == 0 {
		return started, errors.New("the Pod has no native sidecar")
	}
	if started.sidecarPid, err = devenv.ReadPid(b.devDir.ContainerPid(string(pod.UID), pod.Spec.InitContainers[0].Name)); err != nil {
		return started, err
	}
	port, err := fromProc(started.sidecarPid, "cmdline", `--grpc-port=(\d+)`)
	if err != nil {
		return started, err
	}
	if started.Client, err = sdk.Dial("127.0.0.1:" + port); err != nil {
		return started, err
	}
	return started, poll(ctx, pollInterval, "the sidecar", func() (bool, error) {
		server, err := started.GameServer(ctx)
		return err == nil && server.GetStatus().GetAddress() != "", nil
	})
}

// memory returns a line of a process's memory map, in MiB. Anonymous memory is what no other process could share.
func memory(pid int, field string) float64 {
	text, _ := fromProc(pid, "smaps_rollup", `(?m)^`+field+`: +(\d+) kB`)
	kibibytes, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return kibibytes / 1024
}

func fromProc(pid int, file, pattern string) (string, error) {
	path := fmt.Sprintf("/proc/%d/%s", pid, file)
	data, err := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(data); match != nil {
		return string(match[1]), nil
	}
	return "", errors.Join(fmt.Errorf("%s has no %s", path, pattern), err)
}
