// Package peers finds the replicas of another Stadion service, and connects to them.
package peers

import (
	"context"
	"crypto/x509"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	_ "google.golang.org/grpc/health" // Lets the balancer pass over a replica that is draining.
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/follow"
	"stadion.dev/stadion/internal/rpc"
	"stadion.dev/stadion/internal/telemetry"
)

const balancing = `{"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}}`

// Options say which service to call, and as whom.
type Options struct {
	// Callee is the name in its certificate, such as names.HealthService.
	Callee    string
	Namespace string
	Where     Flag
	TokenFile string
}

// Set is the replicas of one service. It needs list and watch on the callee's CA ConfigMap and, for `service:NAME`, on
// EndpointSlices.
type Set struct {
	client   client.WithWatch
	options  Options
	dial     []grpc.DialOption
	roots    atomic.Pointer[x509.CertPool]
	resolver *manual.Resolver
	balanced *grpc.ClientConn

	mu        sync.Mutex
	addresses []string
	known     bool
	// changed is closed and replaced whenever addresses is.
	changed chan struct{}
}

// New returns a set that finds nothing until it runs. It does not wait for any replica.
func New(c client.WithWatch, options Options) (*Set, error) {
	s := &Set{client: c, options: options, resolver: manual.NewBuilderWithScheme("peers"), changed: make(chan struct{})}
	s.dial = slices.Concat(rpc.ServiceOptions(options.Callee, s.roots.Load, rpc.TokenFile(options.TokenFile)), telemetry.DialOptions())
	var err error
	s.balanced, err = grpc.NewClient("peers:///"+options.Callee,
		slices.Concat(s.dial, []grpc.DialOption{grpc.WithResolvers(s.resolver), grpc.WithDefaultServiceConfig(balancing)})...)
	return s, err
}

// Conn spreads calls over the replicas that are up. While none is, a call fails with Unavailable unless it has
// grpc.WaitForReady.
func (s *Set) Conn() *grpc.ClientConn { return s.balanced }

// Addresses returns the replicas' addresses, and whether they have been looked up yet.
func (s *Set) Addresses() (addresses []string, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.addresses), s.known
}

// Each runs a function once for each replica, present or future, up or not, with a connection to that replica alone,
// which reconnects by itself. The function's context ends when the replica leaves. Each returns after ctx has ended
// and all the functions have returned.
func (s *Set) Each(ctx context.Context, run func(ctx context.Context, address string, conn *grpc.ClientConn)) {
	var running sync.WaitGroup
	defer running.Wait()
	cancels := map[string]context.CancelFunc{}
	for {
		s.mu.Lock()
		addresses, changed := s.addresses, s.changed
		s.mu.Unlock()
		for address, cancel := range cancels {
			if !slices.Contains(addresses, address) {
				cancel()
				delete(cancels, address)
			}
		}
		for _, address := range addresses {
			if cancels[address] != nil {
				continue
			}
			conn, err := grpc.NewClient("passthrough:///"+address, s.dial...)
			if err != nil {
				slog.ErrorContext(ctx, "Cannot use a replica's address", "service", s.options.Callee, "address", address, "error", err)
				continue
			}
			replica, cancel := context.WithCancel(ctx)
			cancels[address] = cancel
			running.Go(func() {
				defer conn.Close()
				run(replica, address, conn)
			})
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

// Run follows the replicas and their CA until ctx ends, and then closes Conn.
func (s *Set) Run(ctx context.Context) error {
	defer s.balanced.Close()
	var watches sync.WaitGroup
	defer watches.Wait()
	// Replicas are announced only after a first look for the CA, so that a start does not begin with failed handshakes.
	discover := sync.OnceFunc(func() { watches.Go(func() { s.discover(ctx) }) })
	follow.Object(ctx, s.client, &corev1.ConfigMapList{}, certs.CAConfigMap(s.options.Callee, s.options.Namespace), func(published *corev1.ConfigMap) {
		if published != nil {
			if roots := certs.Pool(certs.Parse([]byte(published.Data[certs.CAKey]))); roots != nil {
				s.roots.Store(roots)
			}
		}
		discover()
	})
	return nil
}

func (s *Set) discover(ctx context.Context) {
	s.balanced.Connect()
	if s.options.Where.service == "" {
		s.update(s.options.Where.addresses)
		return
	}
	follow.List(ctx, s.client, &discoveryv1.EndpointSliceList{}, func(found []*discoveryv1.EndpointSlice) { s.update(addressesIn(found)) },
		client.InNamespace(s.options.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: s.options.Where.service})
}

func (s *Set) update(addresses []string) {
	s.mu.Lock()
	s.addresses, s.known = addresses, true
	close(s.changed)
	s.changed = make(chan struct{})
	s.mu.Unlock()

	var state resolver.State
	for _, address := range addresses {
		state.Endpoints = append(state.Endpoints, resolver.Endpoint{Addresses: []resolver.Address{{Addr: address}}})
	}
	s.resolver.UpdateState(state)
}
