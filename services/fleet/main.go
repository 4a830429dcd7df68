// Command fleet keeps Fleets and GameServerSets at their size and on their template.
package main

import (
	"context"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	registry "sigs.k8s.io/controller-runtime/pkg/metrics"

	"stadion.dev/stadion/api/names"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/admission"
	"stadion.dev/stadion/internal/identity"
	"stadion.dev/stadion/internal/peers"
	"stadion.dev/stadion/internal/service"
	"stadion.dev/stadion/services/fleet/internal/controller"
	"stadion.dev/stadion/services/fleet/internal/metrics"
	"stadion.dev/stadion/services/fleet/internal/templates"
)

func main() {
	health := peers.InService(names.HealthService)
	service.Main(service.Options{
		Name: names.FleetService, Elect: true,
		Cache: func(string) cache.Options { return controller.CacheOptions() },
		Flags: func(flags *pflag.FlagSet) {
			flags.Var(&health, "health", "where the health service is: host:port,host:port or service:NAME")
		},
	}, func(_ context.Context, s *service.Service) error { return setUp(s, health) })
}

func setUp(s *service.Service, health peers.Flag) error {
	replicas, err := s.Peers(names.HealthService, health)
	if err != nil {
		return err
	}
	owner := healthv1.NewOwnerServiceClient(replicas.Conn())

	checker := templates.Checker{Health: owner}
	admission.Register(s.Webhooks, "fleets", checker.Fleet)
	admission.Register(s.Webhooks, "gameserversets", checker.Set)

	measures := metrics.New()
	fleets := controller.New(controller.Options{
		GameServers: s.GameServers, Cache: s.Manager.GetCache(), Client: s.Direct,
		Events: s.Events, Health: owner, Created: measures.Created,
	})
	measures.Census = fleets.Census
	fleetv1.RegisterSizeServiceServer(s.GRPC(identity.Accounts(names.AutoscalerService)), fleets.Sizes())
	s.Lead(fleets.Run)
	s.Lead(measures.Sweep)
	return registry.Registry.Register(measures)
}
