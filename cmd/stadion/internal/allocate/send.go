package allocate

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"stadion.dev/stadion/api"
	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/cmd/stadion/internal/cluster"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/manifest"
)

// Door is a way to an allocator. Finding no server is an error, with the code exit.NoCapacity.
type Door interface {
	Allocate(ctx context.Context, request *allocationv1.GameServerAllocation) (*allocationv1.GameServerAllocationStatus, error)
}

// Kubernetes is the aggregated API of a cluster.
type Kubernetes struct{ Target *cluster.Target }

// Allocate creates a GameServerAllocation.
func (k Kubernetes) Allocate(ctx context.Context, request *allocationv1.GameServerAllocation) (*allocationv1.GameServerAllocationStatus, error) {
	httpClient, err := rest.HTTPClientFor(k.Target.Config)
	if err != nil {
		return nil, err
	}
	c, err := apiutil.RESTClientForGVK(allocationv1.GroupVersion.WithKind(kind), true, false, k.Target.Config, serializer.NewCodecFactory(api.Scheme), httpClient)
	if err != nil {
		return nil, err
	}
	var reply allocationv1.GameServerAllocation
	// Without a key, a request that is sent again may take a second server.
	err = c.Post().Namespace(request.Namespace).Resource("gameserverallocations").MaxRetries(0).Body(request).Do(ctx).Into(&reply)
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("the cluster does not serve the allocation API; name an allocator with --allocator: %s", err.Error())
	case err != nil:
		return nil, err
	case reply.Status.State != allocationv1.Allocated:
		return nil, exit.Errorf(exit.NoCapacity, "%s", cmp.Or(reply.Status.Message, "no server was free: "+reply.Status.State))
	}
	return &reply.Status, nil
}

// Allocator is an allocator's own gRPC address.
type Allocator struct {
	Address string
	// CA, Cert and Key are PEM files. Without a CA, the system's are trusted.
	CA, Cert, Key string
	ServerName    string
	Plaintext     bool
}

// OfDev returns the first allocator of a running stadion-dev.
func OfDev(dev *devenv.Cluster) (Allocator, bool) {
	env, err := devenv.Dir(dev.Dir).Read()
	if err != nil || len(env.AllocatorGRPC) == 0 {
		return Allocator{}, false
	}
	return Allocator{Address: env.AllocatorGRPC[0], CA: env.AllocatorCA, Cert: env.ClientCert, Key: env.ClientKey, Plaintext: env.AllocatorCA == ""}, true
}

var exitCodes = map[codes.Code]exit.Code{
	codes.InvalidArgument:   exit.Usage,
	codes.ResourceExhausted: exit.NoCapacity,
	codes.Aborted:           exit.NoCapacity,
	codes.DeadlineExceeded:  exit.Timeout,
	codes.Canceled:          exit.Interrupted,
}

// Allocate calls the allocator.
func (a Allocator) Allocate(ctx context.Context, request *allocationv1.GameServerAllocation) (*allocationv1.GameServerAllocationStatus, error) {
	message, err := allocationwire.ToRequest(request)
	if err != nil {
		return nil, exit.Errorf(exit.Usage, "%w", err)
	}
	transport, err := a.transport()
	if err != nil {
		return nil, exit.Errorf(exit.Usage, "%w", err)
	}
	conn, err := grpc.NewClient(a.Address, grpc.WithTransportCredentials(transport), grpc.WithDisableServiceConfig())
	if err != nil {
		return nil, exit.Errorf(exit.Usage, "--allocator: %w", err)
	}
	defer conn.Close()
	reply, err := allocation.NewAllocationServiceClient(conn).Allocate(ctx, message)
	if err != nil {
		refusal := status.Convert(err)
		if code, ok := exitCodes[refusal.Code()]; ok {
			return nil, exit.Errorf(code, "%s", refusal.Message())
		}
		return nil, fmt.Errorf("allocator %s: %s: %s", a.Address, refusal.Code(), refusal.Message())
	}
	return new(allocationwire.FromResponse(reply)), nil
}

func (a Allocator) transport() (credentials.TransportCredentials, error) {
	if a.Plaintext {
		return insecure.NewCredentials(), nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: a.ServerName}
	if a.CA != "" {
		pem, err := manifest.ReadText(a.CA)
		if err != nil {
			return nil, fmt.Errorf("--allocator-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, fmt.Errorf("--allocator-ca: %s holds no PEM certificate", a.CA)
		}
	}
	if a.Cert != "" {
		pair, err := a.keyPair()
		if err != nil {
			return nil, fmt.Errorf("--allocator-cert and --allocator-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return credentials.NewTLS(config), nil
}

func (a Allocator) keyPair() (tls.Certificate, error) {
	certificate, certificateErr := manifest.ReadText(a.Cert)
	key, keyErr := manifest.ReadText(a.Key)
	if err := cmp.Or(certificateErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair([]byte(certificate), []byte(key))
}
