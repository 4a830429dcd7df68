// Command bench measures a game server orchestrator through Agones' public interfaces, so that it can measure Stadion
// and Agones alike, beside the cheapest write that the same API server can do.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

type scenario struct {
	name string
	// nodes is the kind that it wants of a stadion-dev that the benchmark starts.
	nodes string
	run   func(*bench, context.Context) error
}

// scenarios run in this order. bare is first, since others are compared with it.
var scenarios = []scenario{
	{"bare", "simulated", (*bench).bare},
	{"latency", "simulated", (*bench).latency},
	{"shared", "simulated", (*bench).shared},
	{"burst", "simulated", (*bench).burst},
	{"life", "simulated", (*bench).life},
	{"refill", "simulated", (*bench).refill},
	{"churn", "simulated", (*bench).churn},
	{"variants", "simulated", (*bench).variants},
	{"waiting", "simulated", (*bench).waiting},
	{"rollout", "simulated", (*bench).rollout},
	{"scale", "simulated", (*bench).scale},
	{"sdk", "process", (*bench).sdk},
	{"start", "process", (*bench).start},
}

func scenarioNames() (names []string) {
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

func main() {
	log.SetFlags(log.Ltime)
	ctrllog.SetLogger(logr.Discard())
	var o options
	o.register(pflag.CommandLine)
	pflag.Parse()
	if err := o.check(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	// A second Ctrl-C skips the clean-up.
	context.AfterFunc(ctx, stop)

	var measured results
	var err error
	if len(o.sides) > 0 {
		err = compare(o)
	} else {
		err = errors.Join(measureAll(ctx, o, &measured), report(&measured, o.jsonFile))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
	if err != nil || len(measured.Faults) > 0 {
		os.Exit(1)
	}
}

func measureAll(ctx context.Context, o options, measured *results) error {
	for _, nodes := range []string{"simulated", "process"} {
		chosen := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
			return s.nodes != nodes || !slices.Contains(o.scenarios, s.name)
		})
		if len(chosen) == 0 {
			continue
		}
		err := withTarget(o, nodes, measured, func(b *bench) error {
			for run := range o.runs {
				for i, s := range chosen {
					log.Printf("run %d of %d: %s", run+1, o.runs, s.name)
					if err := b.runScenario(ctx, s, run == o.runs-1 && i == len(chosen)-1); err != nil {
						return fmt.Errorf("%s: %w", s.name, err)
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) runScenario(ctx context.Context, s scenario, isLast bool) error {
	err := s.run(b, ctx)
	// Also after an interruption: the cluster may be somebody's own.
	cleanUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
	defer cancel()
	for _, g := range b.groups {
		for _, twice := range g.ledger.twice {
			b.fault("given out twice: %+v", twice)
		}
		if !isLast || !b.disposable {
			err = errors.Join(err, b.remove(cleanUp, g))
		}
	}
	b.groups = nil
	return errors.Join(err, ctx.Err())
}

func report(measured *results, jsonFile string) error {
	if len(measured.Rows) > 0 {
		fmt.Println()
		measured.print(os.Stdout)
	}
	if jsonFile == "" {
		return nil
	}
	return measured.save(jsonFile)
}
