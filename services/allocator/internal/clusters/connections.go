package clusters

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/telemetry"
)

const (
	maxEndpoints = 16
	// errorLifetime keeps a broken policy from costing a read of its Secret for every request.
	errorLifetime = time.Second
	// lingerTime lets the calls on a replaced connection finish, waiting ones included.
	lingerTime    = 6 * time.Minute
	secretTimeout = 5 * time.Second
)

type dialFunc = func(ctx context.Context, address string) (net.Conn, error)

// remotes keeps the connections of each policy.
type remotes struct {
	secrets client.Reader
	dial    dialFunc
	loading singleflight.Group

	mu   sync.Mutex
	kept map[client.ObjectKey]kept
}

type kept struct {
	uid        types.UID
	generation int64
	// fingerprint covers all that the connections were made from.
	fingerprint [sha256.Size]byte
	remote      *remote
	err         error
	at          time.Time
}

func (k kept) isFor(p *policy) bool {
	return k.uid == p.UID && k.generation == p.Generation && !k.at.IsZero()
}

func newRemotes(secrets client.Reader, dial dialFunc) *remotes {
	return &remotes{secrets: secrets, dial: dial, kept: map[client.ObjectKey]kept{}}
}

func (r *remotes) lookUp(p *policy) kept {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kept[client.ObjectKeyFromObject(p)]
}

func (r *remotes) isDown(p *policy) bool {
	k := r.lookUp(p)
	return k.isFor(p) && k.remote != nil && len(k.remote.up()) == 0
}

// get returns a policy's cluster. It reads the Secret if the policy is new or has changed, or if told to refresh.
func (r *remotes) get(ctx context.Context, p *policy, refresh bool) (*remote, error) {
	if k := r.lookUp(p); !refresh && k.isFor(p) && (k.err == nil || time.Since(k.at) < errorLifetime) {
		return k.remote, k.err
	}
	loaded, _, _ := r.loading.Do(fmt.Sprint(p.UID, "/", p.Generation), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), secretTimeout)
		defer cancel()
		next := r.load(ctx, p, r.lookUp(p))
		r.replace(client.ObjectKeyFromObject(p), &next)
		return next, nil
	})
	return loaded.(kept).remote, loaded.(kept).err
}

func (r *remotes) load(ctx context.Context, p *policy, previous kept) kept {
	info, secret := p.Spec.ConnectionInfo, &corev1.Secret{}
	next := kept{uid: p.UID, generation: p.Generation, at: time.Now()}
	if info.SecretName != "" {
		if err := r.secrets.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: info.SecretName}, secret); err != nil {
			if previous.isFor(p) && previous.remote != nil && !apierrors.IsNotFound(err) {
				return previous // Other clusters are needed most when this one's API server is away.
			}
			next.err = fmt.Errorf("reading its Secret: %w", err)
			return next
		}
	}
	certificate, key, roots := secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], secret.Data[certs.CAKey]
	next.fingerprint = sha256.Sum256(fmt.Appendf(nil, "%q %q %q", nameOf(p), info.AllocationEndpoints, [][]byte{info.ServerCA, certificate, key, roots}))
	if next.fingerprint == previous.fingerprint && previous.remote != nil {
		next.remote = previous.remote
		return next
	}

	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: certs.Pool(slices.Concat(certs.Parse(info.ServerCA), certs.Parse(roots)))}
	if config.RootCAs == nil && len(info.ServerCA)+len(roots) > 0 {
		next.err = errors.New("neither serverCa nor the Secret's ca.crt holds a PEM certificate")
		return next
	}
	if info.SecretName != "" {
		// The parser's own error may quote the Secret, which need not be one that the policy's author can read.
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			next.err = fmt.Errorf("the Secret %s does not hold a key pair in tls.crt and tls.key", info.SecretName)
			return next
		}
		// The certificate is sent whatever issuers the server lists, so that a refusal says what is wrong with it.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	next.remote, next.err = r.connect(nameOf(p), info.AllocationEndpoints, config)
	return next
}

func (r *remotes) connect(name string, addresses []string, config *tls.Config) (*remote, error) {
	if len(addresses) > maxEndpoints {
		return nil, fmt.Errorf("it has %d endpoints, and may have %d", len(addresses), maxEndpoints)
	}
	cluster := &remote{name: name}
	for _, address := range addresses {
		address = withPort(address)
		conn, err := grpc.NewClient("passthrough:///"+address, append(telemetry.DialOptions(),
			grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithContextDialer(r.dial), grpc.WithIdleTimeout(0),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 200 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 3 * time.Second},
				MinConnectTimeout: probeTimeout,
			}),
			// Agones' allocator hangs up on a client that pings more often.
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 70 * time.Second, Timeout: 10 * time.Second}),
		)...)
		if err != nil {
			cluster.close()
			return nil, fmt.Errorf("endpoint %q: %w", address, err)
		}
		cluster.endpoints = append(cluster.endpoints, &endpoint{address: address, conn: conn})
	}
	return cluster, nil
}

// replace keeps what is given, or nothing, for a policy.
func (r *remotes) replace(key client.ObjectKey, next *kept) {
	r.mu.Lock()
	defer r.mu.Unlock()
	previous := r.kept[key].remote
	if delete(r.kept, key); next != nil {
		r.kept[key] = *next
	}
	if previous != nil && previous != r.kept[key].remote {
		time.AfterFunc(lingerTime, previous.close)
	}
}

func (r *remote) close() {
	for _, e := range r.endpoints {
		e.conn.Close()
	}
}

func withPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), "443")
}

// guardedDial checks the address that a name has resolved to, so that no DNS answer can lead round the check.
func guardedDial(ctx context.Context, address string) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error { return checkAddress(resolved) }}
	return dialer.DialContext(ctx, "tcp", address)
}

// checkAddress refuses link-local addresses, where clouds serve their credentials.
func checkAddress(resolved string) error {
	address, err := netip.ParseAddrPort(resolved)
	if err != nil {
		return err
	}
	if ip := address.Addr().Unmap(); ip.IsLinkLocalUnicast() || ip.IsMulticast() {
		return fmt.Errorf("%s is link-local or multicast, and no allocator may be", ip)
	}
	return nil
}
