// Command stadion-health looks after every GameServer from birth to death, and is the only part of Stadion that
// updates one.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/admission"
	"stadion.dev/stadion/internal/identity"
	"stadion.dev/stadion/internal/service"
	"stadion.dev/stadion/services/health/internal/feed"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/keeper"
	"stadion.dev/stadion/services/health/internal/maker"
	"stadion.dev/stadion/services/health/internal/observe"
	"stadion.dev/stadion/services/health/internal/owner"
	"stadion.dev/stadion/services/health/internal/ports"
	"stadion.dev/stadion/services/health/internal/sessions"
	"stadion.dev/stadion/services/health/internal/store"
	"stadion.dev/stadion/services/health/internal/world"
)

// flushTimeout bounds the last writes of a replica that is stopping. Sidecars send again whatever is left.
const flushTimeout = 2 * time.Second

type settings struct {
	sidecar          maker.SidecarSettings
	sessionAddresses string
	portRanges       []string
}

func main() {
	var s settings
	service.Main(service.Options{Name: names.HealthService, Flags: s.addFlags, Cache: cacheOptions, Elect: true, StandAgain: true}, s.setUp)
}

func (s *settings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.sidecar.Image, "sidecar-image", "", "the sidecar's `image`; this and the other sidecar flags yield to the ConfigMap "+maker.SidecarConfigMap)
	flags.StringVar(&s.sidecar.PullPolicy, "sidecar-pull-policy", "IfNotPresent", "the sidecar's image pull `policy`")
	flags.StringVar(&s.sidecar.PullSecrets, "sidecar-pull-secrets", "", "comma-separated `Secrets`, in each game namespace, for pulling the sidecar's image")
	flags.StringVar(&s.sidecar.Resources, "sidecar-resources", `{"requests":{"cpu":"30m"}}`, "the sidecar's resource requirements, as `JSON`")
	flags.StringVar(&s.sessionAddresses, "session-addresses", "", "the comma-separated `addresses` (host:port) at which sidecars reach this service")
	flags.StringArrayVar(&s.portRanges, "port-range", nil, "a range of host ports, as `NAME=MIN-MAX`; may be repeated (default default=7000-8000)")
}

func (s *settings) setUp(ctx context.Context, svc *service.Service) error {
	ranges, err := ports.ParseRanges(s.portRanges)
	if err != nil {
		return fmt.Errorf("--port-range: %w", err)
	}
	if s.sessionAddresses == "" {
		return errors.New("--session-addresses is required")
	}
	manager := svc.Manager
	gameServers, surroundings, observer := store.New(svc.GameServers), world.New(), observe.New(metrics.Registry)
	podMaker := &maker.Maker{
		Client: manager.GetClient(), APIReader: svc.Direct, Ranges: ranges, Book: ports.NewBook(ranges),
		Sidecars: &maker.Sidecars{
			Cache: manager.GetCache(), Namespace: svc.Namespace, Flags: s.sidecar,
			Addresses: s.sessionAddresses, CA: svc.Certificate.CA, Env: maker.TracingEnv(os.Getenv),
		},
	}
	news := &news{world: surroundings, feed: feed.New(surroundings), book: podMaker.Book, observer: observer, leading: svc.Leading, synced: make(chan struct{})}
	news.registry = holder.NewRegistry(gameServers, surroundings, observer, news)
	news.keeper = &keeper.Keeper{
		Client: manager.GetClient(), APIReader: svc.Direct, Events: svc.Events,
		Registry: news.registry, World: surroundings, Store: gameServers, Maker: podMaker, Observer: observer,
	}
	if err := news.watch(ctx, svc); err != nil {
		return err
	}

	healthv1.RegisterSessionServiceServer(svc.GRPC(identity.AnyPod()),
		&sessions.Service{Registry: news.registry, World: surroundings, Observer: observer, Touch: news.Touched})
	healthv1.RegisterCandidateServiceServer(svc.GRPC(identity.Accounts(names.AllocatorService)),
		&feed.Service{Feed: news.feed, Registry: news.registry, Events: svc.Events, Synced: news.synced})
	healthv1.RegisterOwnerServiceServer(svc.GRPC(identity.Accounts(names.FleetService)),
		&owner.Service{Registry: news.registry, Store: gameServers, Maker: podMaker})
	admission.Register(svc.Webhooks, "gameservers", func(ctx context.Context, gs, _ *agonesv1.GameServer) field.ErrorList {
		faults, err := podMaker.Check(ctx, gs)
		if err != nil {
			return field.ErrorList{field.InternalError(field.NewPath("spec", "template"), err)}
		}
		return faults
	})

	svc.Lead(func(ctx context.Context) error {
		select {
		case <-news.synced:
			news.feed.Lead(true)
			defer news.feed.Lead(false)
			news.keeper.Run(ctx)
		case <-ctx.Done():
		}
		return nil
	})
	svc.Lead(func(ctx context.Context) error {
		select {
		case <-news.synced:
			for _, h := range news.registry.All() {
				observer.Inherit(h.Snapshot().Server)
			}
		case <-ctx.Done():
		}
		<-ctx.Done()
		return nil
	})
	// A replica that once led still has series to drop.
	svc.Go(func(ctx context.Context) error {
		observer.Sweep(ctx, surroundings.Fleets)
		return nil
	})
	svc.Go(func(ctx context.Context) error {
		<-ctx.Done()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		news.registry.Flush(ctx)
		return nil
	})
	return nil
}
