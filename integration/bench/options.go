package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// target says what to measure. With no kubeconfig, the benchmark starts stadion-dev itself.
type target struct {
	kubeconfig, namespace string
	allocatorAddresses    []string
	ca, cert, keyFile     string
	metricsURLs           []string
	dir                   string
	devFlags              []string
	tracing, disposable   bool
}

// shape says what the servers and requests are like, and how many.
type shape struct {
	ask
	image                             string
	fleets, templateKiB, listValues   int
	runDelay, readyDelay, matchLength time.Duration
	servers, clients, requests        int
	sharedServers, sharedClients      int
	scaleServers, realServers         int
	buffer, syncSeconds               int
	rate                              float64
	duration, churnDuration           time.Duration
}

type options struct {
	target
	shape
	scenarios []string
	runs      int
	jsonFile  string
	sides     []string
	chartFile string
}

func (o *options) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringSliceVar(&o.scenarios, "scenarios", []string{"bare", "latency", "burst", "shared"},
		"all, or some of: "+strings.Join(scenarioNames(), ", "))
	flags.IntVar(&o.runs, "runs", 3, "how often to run each")
	flags.StringVar(&o.jsonFile, "json", "", "also write every run's values to this file")
	flags.StringArrayVar(&o.sides, "compare", nil, "measure nothing, but show the files of --json side by side, as NAME=FILE; repeatable")
	flags.StringVar(&o.chartFile, "chart", "", "with --compare, also draw the headline measures in this SVG file")

	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "the cluster to measure (default: start stadion-dev with three allocators, Redis and mutual TLS)")
	flags.StringVar(&o.namespace, "namespace", "default", "where to make servers")
	flags.StringSliceVar(&o.allocatorAddresses, "allocators", nil, "the allocators' HOST:PORT, for gRPC and REST")
	flags.StringVar(&o.ca, "ca", "", "the allocators' CA file (default: plaintext)")
	flags.StringVar(&o.cert, "cert", "", "the client's certificate file")
	flags.StringVar(&o.keyFile, "key", "", "the client's key file")
	flags.StringSliceVar(&o.metricsURLs, "metrics", nil, "each replica's metrics, as SERVICE=URL, for CPU and memory")
	flags.StringVar(&o.dir, "dev-dir", "", "the directory of the stadion-dev that runs the cluster, to find its processes")
	flags.BoolVar(&o.disposable, "disposable", false, "leave the last scenario's servers, since the cluster is about to be thrown away")
	flags.StringArrayVar(&o.devFlags, "dev-flag", nil, "a further flag for the stadion-dev that is started; repeatable")
	flags.BoolVar(&o.tracing, "tracing", false, "make the stadion-dev that is started send every span to a sink")

	flags.StringVar(&o.protocol, "protocol", viaGRPC, "how to allocate: grpc, rest, or api for the aggregated API")
	flags.StringVar(&o.selector, "selector", byLabel, "what requests select by: label, expression or counter")
	flags.BoolVar(&o.keyed, "keyed", false, "give each request a key")
	flags.StringVar(&o.image, "image", "example-game", "the image of example-game")
	flags.IntVar(&o.fleets, "fleets", 1, "how many Fleets share the servers of latency, burst and scale")
	flags.IntVar(&o.templateKiB, "template-kib", 0, "how much to add to each Pod template")
	flags.IntVar(&o.listValues, "list-values", 0, "how many values each server's list holds")
	flags.DurationVar(&o.runDelay, "run-delay", 500*time.Millisecond, "from a simulated Pod's binding to its start")
	flags.DurationVar(&o.readyDelay, "ready-delay", 500*time.Millisecond, "from then to its call of Ready")

	flags.IntVar(&o.servers, "servers", 1000, "servers of burst and rollout")
	flags.IntVar(&o.clients, "clients", 64, "clients of burst and bare")
	flags.IntVar(&o.requests, "requests", 200, "requests in a series that measures latency")
	flags.Float64Var(&o.rate, "rate", 20, "their rate, per second")
	flags.IntVar(&o.sharedServers, "shared-servers", 20, "servers of shared and waiting")
	flags.IntVar(&o.sharedClients, "shared-clients", 32, "clients of shared and churn")
	flags.IntVar(&o.scaleServers, "scale-servers", 2000, "servers of scale")
	flags.IntVar(&o.realServers, "real-servers", 10, "servers of sdk and start")
	flags.DurationVar(&o.duration, "duration", 10*time.Second, "the length of shared, and of idle periods")
	flags.DurationVar(&o.churnDuration, "churn-duration", time.Minute, "the length of churn, after a third as long to warm up")
	flags.DurationVar(&o.matchLength, "match-length", 2*time.Second, "the length of churn's matches")
	flags.IntVar(&o.buffer, "buffer", 200, "the size of churn's buffer")
	flags.IntVar(&o.syncSeconds, "sync-seconds", 0, "the autoscalers' interval (default: not set)")
}

func (o *options) check() error {
	if slices.Contains(o.scenarios, "all") {
		o.scenarios = scenarioNames()
	}
	for _, name := range o.scenarios {
		if !slices.Contains(scenarioNames(), name) {
			return fmt.Errorf("--scenarios: %q is not one of %s", name, strings.Join(scenarioNames(), ", "))
		}
	}
	switch {
	case !slices.Contains([]string{viaGRPC, viaREST, viaAPI}, o.protocol):
		return fmt.Errorf("--protocol: %q is not grpc, rest or api", o.protocol)
	case !slices.Contains([]string{byLabel, byExpression, byCounter}, o.selector):
		return fmt.Errorf("--selector: %q is not label, expression or counter", o.selector)
	case (o.kubeconfig == "") != (len(o.allocatorAddresses) == 0):
		return errors.New("--kubeconfig and --allocators go together")
	case o.kubeconfig != "" && (o.tracing || len(o.devFlags) > 0):
		return errors.New("--tracing and --dev-flag are for the stadion-dev that is started without --kubeconfig")
	case min(o.runs, o.fleets, o.servers, o.clients, o.requests, o.sharedServers, o.sharedClients, o.realServers, o.buffer) < 1,
		o.rate <= 0, o.duration <= 0, o.churnDuration <= 0, o.syncSeconds < 0:
		return errors.New("counts, rates and lengths must be positive")
	case o.scaleServers < 20:
		return errors.New("--scale-servers: at least 20 are needed")
	}
	return nil
}
