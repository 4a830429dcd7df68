// Package service is the frame of health, fleet, autoscaler and allocator: flags, logs, traces, probes, a manager,
// leadership, a certificate, the internal gRPC and webhook servers, and an orderly stop.
//
//	func main() {
//		service.Main(service.Options{Name: names.FleetService, Elect: true}, func(ctx context.Context, s *service.Service) error {
//			fleetv1.RegisterSizeServiceServer(s.GRPC(identity.Accounts(names.AutoscalerService)), sizes)
//			s.Lead(controller.Run)
//			return nil
//		})
//	}
package service

import (
	"context"
	"net/http"
	"path/filepath"
	"sync/atomic"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/identity"
	"stadion.dev/stadion/internal/peers"
	"stadion.dev/stadion/internal/rpc"
)

// Options are what differs between services.
type Options struct {
	// Name is one of the service names in api/names.
	Name string
	// Flags adds the service's own flags.
	Flags func(*pflag.FlagSet)
	// Cache, which is called after the flags are parsed, narrows what the manager caches. Objects lose their
	// managedFields unless it sets another transform.
	Cache func(installNamespace string) cache.Options
	// Elect makes the functions given to Lead run on one replica only.
	Elect bool
	// StandAgain says that those functions can be called more than once. A leader that is deposed then stays up as a
	// standby. Without it, that replica drains and exits.
	StandAgain bool
	// TrustIn is where the CA is published besides its ConfigMap. If nil, it is the service's webhook configurations.
	TrustIn []certs.Target
}

// Service is what a main builds on. Its methods are for the set-up function, except for Leading and Draining.
type Service struct {
	// Namespace is where Stadion is installed.
	Namespace string
	Manager   manager.Manager
	// Direct reads from the API server, where the manager's client reads from its cache.
	Direct client.WithWatch
	// GameServers is for requests whose encoding matters, in the group of GameServers.
	GameServers rest.Interface
	// Events records core/v1 Events in the background.
	Events record.EventRecorder
	// Webhooks is served on --webhook-address. Clients are asked for a certificate, which a handler may verify.
	Webhooks *http.ServeMux
	// Certificate is that of the gRPC and webhook servers.
	Certificate *certs.Keeper

	settings   settings
	grpc       *rpc.Server
	grpcHealth *health.Server
	guard      *identity.Guard
	election   *election
	readiness  readiness
	serving    atomic.Bool
	draining   chan struct{}

	// The stages, in the order in which they start. They stop in reverse.
	foundations, workers, doors []task
}

// task blocks until its context ends. If it fails, the service stops.
type task = func(context.Context) error

// GRPC returns the internal server, on which a service that is registered admits the policy's callers and no others.
func (s *Service) GRPC(policy identity.Policy) grpc.ServiceRegistrar {
	return registrar{Server: s.grpc.Server, guard: s.guard, policy: policy}
}

type registrar struct {
	*grpc.Server
	guard  *identity.Guard
	policy identity.Policy
}

func (r registrar) RegisterService(description *grpc.ServiceDesc, implementation any) {
	r.guard.Allow(description.ServiceName, r.policy)
	r.Server.RegisterService(description, implementation)
}

// Peers follows the replicas of another service, such as names.HealthService.
func (s *Service) Peers(callee string, where peers.Flag) (*peers.Set, error) {
	set, err := peers.New(s.Direct, peers.Options{
		Callee: callee, Namespace: s.Namespace, Where: where, TokenFile: filepath.Join(s.settings.tokenDir, callee),
	})
	if err == nil {
		s.foundations = append(s.foundations, set.Run)
	}
	return set, err
}

// Go runs a function on every replica, once the caches are full and there is a certificate. Its context ends after
// the last call has been answered.
func (s *Service) Go(run func(context.Context) error) { s.workers = append(s.workers, run) }

// Lead is Go for the leader only. The Lease is released after the function has returned. If another replica takes the
// Lease, the context ends at once.
func (s *Service) Lead(run func(context.Context) error) {
	s.Go(func(ctx context.Context) error {
		if s.election == nil {
			return run(ctx)
		}
		return s.election.whileLeading(ctx, run)
	})
}

// Serve runs a server of the service's own. Its context ends after --drain-delay, and all else runs on until it has
// finished its calls and returned.
func (s *Service) Serve(run func(context.Context) error) { s.doors = append(s.doors, run) }

// Ready adds a check to /ready. It must be quick, and should not fail for want of a peer that may be waiting for us.
func (s *Service) Ready(name string, check func() error) { s.readiness.add(name, check) }

// Leading reports whether this replica leads.
func (s *Service) Leading() bool { return s.election == nil || s.election.leading() }

// Draining is closed when the service is told to stop, and turns unready.
func (s *Service) Draining() <-chan struct{} { return s.draining }

// TLSHosts returns the value of --tls-hosts.
func (s *Service) TLSHosts() []string { return s.settings.tlsHosts }

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
