package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

// bench is a connection to what is being measured.
type bench struct {
	options
	*results

	config        *rest.Config
	client        client.WithWatch
	apiHTTP       *http.Client
	allocators    []allocation.AllocationServiceClient
	allocatorHTTP *http.Client
	restURLs      []string
	metrics       []metricsSource
	devDir        devenv.Dir

	// groups are removed after each scenario, and leftovers after the last.
	groups    []*group
	leftovers map[string]client.Object
}

type metricsSource struct{ service, url string }

// withTarget calls use with the cluster that the flags name, or else with a stadion-dev that has this kind of nodes.
func withTarget(o options, nodes string, measured *results, use func(*bench) error) (err error) {
	if o.kubeconfig == "" {
		if o.tracing {
			defer startSpanSink().Close()
		}
		log.Printf("starting stadion-dev with %s nodes", nodes)
		start := time.Now()
		cluster, stop, startErr := testenv.Start(append([]string{"--nodes=" + nodes, "--allocators=3", "--mtls"}, o.devFlags...)...)
		if startErr != nil {
			return startErr
		}
		defer func() { stop(err != nil) }()
		measured.record("stadion-dev: start-up", time.Since(start).Seconds(), "s")
		o.aimAt(cluster)
	}
	b := &bench{options: o, results: measured, devDir: devenv.Dir(o.dir), leftovers: map[string]client.Object{}}
	if err := errors.Join(b.connectToAPI(), b.connectToAllocators()); err != nil {
		return err
	}
	for _, value := range o.metricsURLs {
		service, url, named := strings.Cut(value, "=")
		if !named {
			url = value
		}
		b.metrics = append(b.metrics, metricsSource{service: service, url: url})
	}
	err = use(b)
	for _, object := range b.leftovers {
		err = errors.Join(err, b.client.Delete(context.Background(), object))
	}
	return err
}

func (t *target) aimAt(cluster *testenv.Cluster) {
	t.kubeconfig, t.dir, t.allocatorAddresses = cluster.Kubeconfig, string(cluster.Dir), cluster.AllocatorGRPC
	t.disposable = true
	t.ca, t.cert, t.keyFile = cluster.AllocatorCA, cluster.ClientCert, cluster.ClientKey
	for _, replica := range cluster.Replicas {
		if replica.Metrics != "" {
			t.metricsURLs = append(t.metricsURLs, replica.Service+"=http://"+replica.Metrics+"/metrics")
		}
	}
}

// startSpanSink accepts spans and drops them, and points the environment at itself.
func startSpanSink() *httptest.Server {
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	_ = os.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", sink.URL)
	_ = os.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
	return sink
}

func (b *bench) connectToAPI() (err error) {
	if b.config, err = clientcmd.BuildConfigFromFlags("", b.kubeconfig); err != nil {
		return err
	}
	b.config.QPS = -1
	if b.apiHTTP, err = rest.HTTPClientFor(b.config); err != nil {
		return err
	}
	b.client, err = client.NewWithWatch(b.config, client.Options{Scheme: api.Scheme})
	return err
}

func (b *bench) connectToAllocators() error {
	secure, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: b.ca, CertFile: b.cert, KeyFile: b.keyFile}})
	if err != nil {
		return err
	}
	scheme, transport := "http://", insecure.NewCredentials()
	if secure != nil {
		scheme, transport = "https://", credentials.NewTLS(secure)
	}
	b.allocatorHTTP = &http.Client{Transport: &http.Transport{TLSClientConfig: secure, MaxIdleConnsPerHost: b.clients}}
	// gRPC's own back-off of a second would hide how fast an allocator restarts.
	eager := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: pollInterval / 2, MaxDelay: pollInterval / 2, Multiplier: 1}, MinConnectTimeout: requestTimeout}
	for _, address := range b.allocatorAddresses {
		connection, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(transport), grpc.WithConnectParams(eager))
		if err != nil {
			return err
		}
		connection.Connect()
		b.allocators = append(b.allocators, allocation.NewAllocationServiceClient(connection))
		b.restURLs = append(b.restURLs, scheme+address)
	}
	return nil
}
