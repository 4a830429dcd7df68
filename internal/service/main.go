package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api"
	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/identity"
	"stadion.dev/stadion/internal/kube"
	"stadion.dev/stadion/internal/rpc"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/internal/version"
)

// Main runs a service until SIGINT or SIGTERM, and exits. It calls setUp once the API server answers, and before
// anything starts. SetUp's context lasts until all has stopped.
func Main(options Options, setUp func(context.Context, *Service) error) {
	settings, err := parseFlags(options, os.Args[1:])
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return
	case err != nil:
		fmt.Fprintf(os.Stderr, "%s: %v\n", options.Name, err)
		os.Exit(2)
	case settings.version:
		fmt.Println(options.Name, version.Version)
		return
	}
	setUpLogging(options.Name, settings.logLevel)
	ctx, restoreSignals := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, restoreSignals)
	if err := run(ctx, options, settings, setUp); err != nil && !errors.Is(err, context.Canceled) {
		slog.Error("Stopped", "error", err)
		os.Exit(1)
	}
	slog.Info("Stopped")
}

func run(ctx context.Context, options Options, settings settings, setUp func(context.Context, *Service) error) error {
	slog.InfoContext(ctx, "Starting", "version", version.Version)
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	stopTracing, err := telemetry.Start(ctx, options.Name)
	if err != nil {
		return err
	}
	defer stopTracing()

	s := &Service{Namespace: settings.namespace, Webhooks: http.NewServeMux(), settings: settings, draining: make(chan struct{})}
	s.Ready("serving", s.checkServing)
	listener, err := net.Listen("tcp", settings.metricsAddress)
	if err != nil {
		return fmt.Errorf("--metrics-address: %w", err)
	}
	probes := newHTTPServer(probeHandler(&s.readiness, settings.pprof))
	defer probes.Close()
	go probes.Serve(listener) //nolint:errcheck // It ends when closed, and a failed probe reports any other end.

	// Until anything runs, a signal has nothing to wait for.
	abandonSetUp := context.AfterFunc(ctx, end)
	if err := s.connect(lifetime, options); err != nil {
		return err
	}
	if err := setUp(lifetime, s); err != nil {
		return err
	}
	abandonSetUp()
	return s.runStages(ctx)
}

// connect builds all that needs the API server.
func (s *Service) connect(ctx context.Context, options Options) error {
	cluster, err := loadConfig(options.Name, s.settings.kubeconfig)
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(cluster)
	if err != nil {
		return err
	}
	if err := awaitAPIServer(ctx, core); err != nil {
		return err
	}
	if s.GameServers, err = kube.ServerClient(cluster); err != nil {
		return err
	}
	if s.Manager, err = newManager(cluster, s.GameServers, options, s.Namespace); err != nil {
		return err
	}
	s.Direct, err = client.NewWithWatch(cluster, client.Options{
		Scheme: api.Scheme, HTTPClient: s.Manager.GetHTTPClient(), Mapper: s.Manager.GetRESTMapper(),
	})
	if err != nil {
		return err
	}
	if options.Elect {
		s.election = newElection(s.Direct, client.ObjectKey{Namespace: s.Namespace, Name: options.Name}, options.StandAgain)
	}

	events := record.NewBroadcaster(record.WithContext(ctx))
	events.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})
	s.Events = events.NewRecorder(api.Scheme, corev1.EventSource{Component: options.Name})

	s.keepCertificate(options)
	s.newGRPCServer(identity.NewVerifier(options.Name, func(ctx context.Context) ([]byte, error) {
		return core.RESTClient().Get().AbsPath(identity.KeysPath).DoRaw(ctx)
	}))
	return s.registerMetrics(options.Name)
}

func (s *Service) keepCertificate(options Options) {
	trustIn := options.TrustIn
	if trustIn == nil {
		trustIn = certs.InWebhooks(options.Name)
	}
	s.Certificate = certs.NewKeeper(s.Direct, certs.Options{
		Secret:  client.ObjectKey{Namespace: s.Namespace, Name: options.Name + "-tls"},
		Hosts:   append(certs.ServiceHosts(options.Name, s.Namespace), s.settings.tlsHosts...),
		TrustIn: append([]certs.Target{certs.InConfigMap(certs.CAConfigMap(options.Name, s.Namespace))}, trustIn...),
	})
	s.foundations = append(s.foundations, s.Certificate.Run)
	s.Ready("certificate", s.Certificate.Ready)
}

func (s *Service) newGRPCServer(verifier *identity.Verifier) {
	s.foundations = append(s.foundations, verifier.Run)
	s.guard = identity.NewGuard(verifier, s.Namespace)
	secure := s.Certificate.TLSConfig()
	// No client resumes a session, so a ticket would be wasted on each of thousands of connections.
	secure.SessionTicketsDisabled = true
	s.grpc = rpc.NewServer(s.guard.Authorize, append(telemetry.ServerOptions(), grpc.Creds(credentials.NewTLS(secure)))...)

	open := registrar{Server: s.grpc.Server, guard: s.guard, policy: identity.Anyone()}
	s.grpcHealth = health.NewServer()
	grpc_health_v1.RegisterHealthServer(open, s.grpcHealth)
	reflection.Register(open)
}
