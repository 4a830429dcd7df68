package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

const mebibyte = 1 << 20

// scale holds a large Fleet, and measures what that costs and what it slows down.
func (b *bench) scale(ctx context.Context) error {
	prefix := fmt.Sprintf("at %d servers", b.scaleServers)
	g, err := b.readyFleets(ctx, b.fleets, b.scaleServers)
	if err != nil {
		return err
	}
	used, err := b.measure(ctx, func() error {
		sleep(ctx, b.duration)
		return nil
	})
	if err != nil {
		return err
	}
	b.recordCost(prefix+", idle", "second", used, b.duration.Seconds())
	total, own := 0.0, 0.0
	for _, service := range slices.Sorted(maps.Keys(used.memoryOfServices)) {
		total += used.memoryOfServices[service] / mebibyte
		own += used.ownMemoryOfServices[service] / mebibyte
		b.record(prefix+": memory of "+service, used.memoryOfServices[service]/mebibyte, "MiB")
	}
	if total > 0 {
		b.record(prefix+": memory of one replica of each service", total, "MiB")
		b.record(prefix+": the same, without the programs' pages", own, "MiB")
	}
	b.record(prefix+": memory of the API server", used.apiMemory/mebibyte, "MiB")
	b.recordLatency(prefix+", latency", b.series(ctx, g, b.ask, 0, min(b.requests, b.scaleServers/2)))

	// The rest needs Stadion's own programs and pid files.
	env, err := b.devDir.Read()
	if b.devDir == "" || err != nil || len(env.Replicas) == 0 {
		return b.checkStored(ctx, g)
	}
	if err := b.timeCLI(ctx, prefix, g); err != nil {
		return err
	}
	for _, service := range []string{"allocator", "health", "fleet", "autoscaler"} {
		replicas := slices.DeleteFunc(slices.Clone(env.Replicas), func(replica devenv.Replica) bool { return replica.Service != service })
		if err := b.timeRestart(ctx, prefix+": all of "+service+" killed, ", g, replicas); err != nil {
			return err
		}
	}
	return b.checkStored(ctx, g)
}

// timeRestart kills all replicas of a service at once. The times include stadion-dev's 100 ms before a restart.
func (b *bench) timeRestart(ctx context.Context, prefix string, g *group, replicas []devenv.Replica) error {
	start := time.Now()
	for _, replica := range replicas {
		pid, err := b.devDir.Pid(replica.Name)
		if err != nil {
			return err
		}
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			return err
		}
	}
	until := func(what string, done func() bool) error {
		defer func() { b.record(prefix+"until "+what, time.Since(start).Seconds(), "s") }()
		return poll(ctx, pollInterval/2, what, func() (bool, error) { return done(), nil })
	}
	sleep(ctx, pollInterval)
	err := until("ready", func() bool {
		return !slices.ContainsFunc(replicas, func(replica devenv.Replica) bool {
			_, err := fetch(ctx, http.DefaultClient, "http://"+replica.Metrics+"/ready")
			return err != nil
		})
	})
	service := replicas[0].Service
	if err == nil && (service == "allocator" || service == "health") {
		err = until("an allocation", func() bool { return flatOut(ctx, 1, times(1), b.take(g, b.ask)).successes() == 1 })
	}
	if err == nil && service == "health" {
		err = until("every sidecar is back", func() bool {
			sessions := 0.0
			for _, replica := range replicas {
				metrics, _ := scrape(ctx, http.DefaultClient, "http://"+replica.Metrics+"/metrics")
				sessions += metrics.sum("stadion_sidecar_sessions")
			}
			return int(sessions) >= b.scaleServers
		})
	}
	sleep(ctx, settling)
	return err
}

func (b *bench) timeCLI(ctx context.Context, prefix string, g *group) error {
	cli := func(ctx context.Context, args ...string) *exec.Cmd {
		return exec.CommandContext(ctx, testenv.Bin("stadion"), append(args, "--kubeconfig", b.kubeconfig, "--namespace", b.namespace)...)
	}
	for _, args := range [][]string{{"get", "fleets"}, {"get", "servers"}, {"allocate", "--fleet", g.fleets[0]}} {
		start := time.Now()
		if output, err := cli(ctx, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("stadion %s: %w: %s", strings.Join(args, " "), err, output)
		}
		b.record(prefix+": stadion "+strings.TrimSuffix(args[0]+" "+args[1], " --fleet"), milliseconds(time.Since(start)), "ms")
	}

	ctx, stop := context.WithTimeout(ctx, 2*time.Minute)
	defer stop()
	start, dashboard := time.Now(), cli(ctx, "dashboard", "--address", "127.0.0.1:0")
	output, err := dashboard.StdoutPipe()
	if err = errors.Join(err, dashboard.Start()); err != nil {
		return err
	}
	defer func() {
		stop()
		_ = dashboard.Wait()
	}()
	line, _ := bufio.NewReader(output).ReadString('\n')
	_, address, _ := strings.Cut(strings.TrimSpace(line), "http://")
	if err := awaitText(ctx, "http://"+strings.TrimSuffix(address, "/")+"/api/live", g.fleets[0]); err != nil {
		return fmt.Errorf("the dashboard: %w", err)
	}
	b.record(prefix+": stadion dashboard, to its first data", milliseconds(time.Since(start)), "ms")
	return nil
}

// awaitText reads a stream of lines until one has the text.
func awaitText(ctx context.Context, url, text string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for lines := bufio.NewReader(response.Body); ; {
		if line, err := lines.ReadString('\n'); err != nil || strings.Contains(line, text) {
			return err
		}
	}
}
