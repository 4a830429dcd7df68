// Command stadion-autoscaler sizes Fleets by their FleetAutoscalers.
package main

import (
	"context"
	_ "time/tzdata" // The image has no time zones of its own.

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/admission"
	"stadion.dev/stadion/internal/egress"
	"stadion.dev/stadion/internal/peers"
	"stadion.dev/stadion/internal/service"
	"stadion.dev/stadion/services/autoscaler/internal/access"
	"stadion.dev/stadion/services/autoscaler/internal/control"
	"stadion.dev/stadion/services/autoscaler/internal/remote"
	"stadion.dev/stadion/services/autoscaler/internal/sandbox"
)

type settings struct {
	fleet, allocator peers.Flag
	allowLoopback    bool
	confine          bool
}

func main() {
	sandbox.ServeIfChild()
	s := &settings{fleet: peers.InService(names.FleetService), allocator: peers.InService(names.AllocatorService)}
	service.Main(service.Options{
		Name: names.AutoscalerService, Elect: true, Flags: s.addFlags,
		Cache: func(string) cache.Options { return control.CacheOptions() },
	}, s.setUp)
}

func (s *settings) addFlags(flags *pflag.FlagSet) {
	flags.Var(&s.fleet, "fleet", "where the fleet service is: host:port,host:port or service:NAME")
	flags.Var(&s.allocator, "allocator", "where the allocators are: host:port,host:port or service:NAME")
	flags.BoolVar(&s.allowLoopback, "allow-loopback-webhooks", false, "let webhook and Wasm addresses be on loopback, for development")
	flags.BoolVar(&s.confine, "confine-webhooks", false, "let webhook and Wasm addresses be only Services in the autoscaler's own namespace")
}

func (s *settings) setUp(ctx context.Context, frame *service.Service) error {
	admission.Register(frame.Webhooks, "fleetautoscalers", access.Checker{Client: frame.Direct}.Check)
	fleet, err := frame.Peers(names.FleetService, s.fleet)
	if err != nil {
		return err
	}
	allocators, err := frame.Peers(names.AllocatorService, s.allocator)
	if err != nil {
		return err
	}
	controller, err := control.New(ctx, control.Options{
		Manager: frame.Manager, Events: frame.Events, Fleet: fleet, Allocators: allocators,
		Reach: remote.Reach{Guard: egress.NewGuard(s.allowLoopback), Confine: s.confine},
	})
	if err != nil {
		return err
	}
	frame.Lead(controller.Run)
	return metrics.Registry.Register(controller)
}
