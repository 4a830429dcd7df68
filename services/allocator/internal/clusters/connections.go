package clusters

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/internal/egress"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/allocator/internal/metrics"
)

const (
	// maxReplyBytes is more than any stored server takes. An error travels in the headers.
	maxReplyBytes  = 4 << 20
	maxHeaderBytes = 64 << 10
	// errorLifetime keeps a broken policy from costing a read of its Secret for every request.
	errorLifetime = time.Second
	// lingerTime lets the calls on a replaced connection finish, waiting ones included.
	lingerTime    = 6 * time.Minute
	secretTimeout = 5 * time.Second
)

// remotes keeps the connections of each policy.
type remotes struct {
	secrets client.Reader
	guard   egress.Guard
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

func newRemotes(secrets client.Reader, guard egress.Guard) *remotes {
	return &remotes{secrets: secrets, guard: guard, kept: map[client.ObjectKey]kept{}}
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
	next := kept{uid: p.UID, generation: p.Generation, at: time.Now()}
	if errs := p.Validate(); len(errs) > 0 {
		next.err = errs.ToAggregate()
		return next
	}
	info := p.Spec.ConnectionInfo
	secret, err := readSecret(ctx, r.secrets, p)
	if err != nil {
		if previous.isFor(p) && previous.remote != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return previous // Other clusters are needed most when this one's API server is away.
		}
		next.err = err
		return next
	}
	next.fingerprint = sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", nameOf(p), info.AllocationEndpoints, info.ServerCA, secret))
	if next.fingerprint == previous.fingerprint && previous.remote != nil {
		next.remote = previous.remote
		return next
	}
	var config *tls.Config
	if config, next.err = tlsConfig(info, secret); next.err == nil {
		next.remote, next.err = r.connect(nameOf(p), info.AllocationEndpoints, config)
	}
	return next
}

func (r *remotes) connect(name string, addresses []string, config *tls.Config) (*remote, error) {
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return r.guard.DialContext(ctx, "tcp", address)
	}
	cluster := &remote{name: name}
	for _, address := range addresses {
		address = withPort(address)
		conn, err := grpc.NewClient("passthrough:///"+address, append(telemetry.DialOptions(),
			grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithContextDialer(dial), grpc.WithIdleTimeout(0),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 200 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 3 * time.Second},
				MinConnectTimeout: probeTimeout,
			}),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)), grpc.WithMaxHeaderListSize(maxHeaderBytes),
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
		time.AfterFunc(lingerTime, func() { r.retire(previous) })
	}
}

// retire closes a cluster's connections, and drops its metrics unless a policy still names it.
func (r *remotes) retire(old *remote) {
	old.close()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, k := range r.kept {
		if k.remote != nil && k.remote.name == old.name {
			return
		}
	}
	metrics.RemoteCalls.DeletePartialMatch(map[string]string{"cluster_name": old.name})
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
