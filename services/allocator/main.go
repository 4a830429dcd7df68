// The allocator gives game servers to matchmakers, over gRPC, REST and the Kubernetes API.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	allocatorv1 "stadion.dev/stadion/gen/go/stadion/allocator/v1"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/egress"
	"stadion.dev/stadion/internal/identity"
	"stadion.dev/stadion/internal/service"
	"stadion.dev/stadion/services/allocator/internal/aggregated"
	"stadion.dev/stadion/services/allocator/internal/claims"
	"stadion.dev/stadion/services/allocator/internal/clusters"
	"stadion.dev/stadion/services/allocator/internal/demand"
	"stadion.dev/stadion/services/allocator/internal/engine"
	"stadion.dev/stadion/services/allocator/internal/front"
	"stadion.dev/stadion/services/allocator/internal/public"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// syncPatience is how long a new replica stays unready for want of health. After that it must at least answer the API
// server's discovery, or no namespace could be deleted.
const syncPatience = 20 * time.Second

func main() {
	f := &flags{}
	options := service.Options{Name: names.AllocatorService, Flags: f.define, TrustIn: []certs.Target{certs.InAPIService(aggregated.APIService)}}
	service.Main(options, func(ctx context.Context, s *service.Service) error {
		if err := f.validate(); err != nil {
			return err
		}
		store, err := claimStore(ctx, s, f)
		if err != nil {
			return err
		}
		local, err := allocateLocally(s, f, store)
		if err != nil {
			return err
		}
		router := clusters.NewRouter(s.Manager.GetClient(), s.Direct, egress.NewGuard(f.allowLoopback), store, local, f.remote)
		if err := router.Watch(s.Manager); err != nil {
			return err
		}
		desk := &front.Desk{Local: local, MultiCluster: router.Allocate, MaxInFlight: front.DefaultMaxInFlight}
		if f.aggregatedAPI {
			api := aggregated.New(s.Direct, desk.Allocate)
			api.Register(s.Webhooks)
			s.Go(api.Run)
		}
		servePublic(s, f, desk)
		return nil
	})
}

func allocateLocally(s *service.Service, f *flags, store claims.Store) (front.Func, error) {
	health, err := s.Peers(names.HealthService, f.health)
	if err != nil {
		return nil, err
	}
	board := demand.NewBoard(time.Now)
	allocatorv1.RegisterDemandServiceServer(s.GRPC(identity.Accounts(names.AutoscalerService)), board)

	e := engine.New(store, board, engine.DefaultLimits, s.Draining())
	s.Go(e.Run)
	s.Go(func(ctx context.Context) error {
		health.Each(ctx, func(ctx context.Context, address string, conn *grpc.ClientConn) {
			e.Follow(ctx, address, healthv1.NewCandidateServiceClient(conn))
		})
		return nil
	})
	var wasReady atomic.Bool
	started := time.Now()
	s.Ready("servers", func() error {
		if !wasReady.Load() && !e.Synced() && time.Since(started) < syncPatience {
			return errors.New("health has not reported every server yet")
		}
		wasReady.Store(true)
		return nil
	})

	return func(ctx context.Context, r request.Request) (*allocation.AllocationResponse, error) {
		server, err := e.Allocate(ctx, r)
		if err != nil {
			return nil, err
		}
		return allocationwire.ToResponse(server), nil
	}, nil
}

func servePublic(s *service.Service, f *flags, desk *front.Desk) {
	options := public.Options{Allocate: desk.Allocate}
	options.NoCapacity, _ = public.CodeFor(f.unallocated) // It has been validated.
	if f.tls != tlsNone {
		secrets := public.NewSecrets(s.Direct, s.Namespace, s.TLSHosts(), f.tls == tlsMutual, f.clientNamespaces)
		options.TLS = secrets.TLSConfig
		s.Go(secrets.Run)
		s.Ready("public certificate", secrets.Ready)
	}
	server := public.New(options)
	go func() {
		<-s.Draining()
		server.Drain()
	}()

	var listening atomic.Int32
	listen := func(flag, address string, mixed bool) {
		listening.Add(-1)
		s.Serve(service.Door(func() error {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
			listening.Add(1)
			return server.Serve(listener, mixed)
		}, server.Shutdown))
	}
	listen("--address", f.address, false)
	if f.httpAddress != "" {
		listen("--http-address", f.httpAddress, true)
	}
	s.Ready("public port", func() error {
		if listening.Load() < 0 {
			return errors.New("not listening yet")
		}
		return nil
	})
}
