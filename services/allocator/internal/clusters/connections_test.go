package clusters

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"net"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/egress"
	"stadion.dev/stadion/services/allocator/internal/metrics"
	"stadion.dev/stadion/services/allocator/internal/request"
)

func policyFor(endpoints ...string) *policy {
	p := &policy{}
	p.Name, p.Spec.ConnectionInfo.AllocationEndpoints = "p", endpoints
	return p
}

// offline is a guard whose network has no sockets. Every name in it is link-local.
func offline(dials *atomic.Int32) egress.Guard {
	return egress.Guard{
		Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("169.254.0.1")}, nil
		},
		Dial: func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			return nil, errors.New("there is no network")
		},
	}
}

func mustConnect(t *testing.T, guard egress.Guard, p *policy) *remote {
	cluster, err := newRemotes(nil, guard).get(t.Context(), p, false)
	require.NoError(t, err)
	t.Cleanup(cluster.close)
	return cluster
}

func askOnce(ctx context.Context, cluster *remote) (*allocation.AllocationResponse, error) {
	return cluster.allocate(ctx, request.Request{}, attemptLimits{call: time.Minute, total: time.Minute, othersLeft: true})
}

func TestEndpointsThatOnlyThisPodCanReachAreNeverDialled(t *testing.T) {
	for address, cause := range map[string]string{
		"169.254.0.1": "link-local", "[::ffff:169.254.0.1]:80": "link-local", "fe80::1": "link-local", "disguised.example": "link-local",
		"127.0.0.1:9000": "loopback", "224.0.0.1": "multicast", "192.0.2.1": "there is no network",
	} {
		var dials atomic.Int32
		cluster := mustConnect(t, offline(&dials), policyFor(address))
		assert.ErrorContains(t, cluster.endpoints[0].probe(t.Context()), cause, address)
		_, err := askOnce(t.Context(), cluster)
		assert.ErrorContains(t, err, cause, address)
		assert.Equal(t, address == "192.0.2.1", dials.Load() > 0, address)
	}
}

func TestAnEndpointWithoutAPortGets443(t *testing.T) {
	for given, expected := range map[string]string{"host": "host:443", "host:1": "host:1", "::1": "[::1]:443", "[::1]": "[::1]:443"} {
		assert.Equal(t, expected, withPort(given))
	}
}

func TestAnInvalidPolicyIsNotUsed(t *testing.T) {
	_, err := newRemotes(nil, offline(new(atomic.Int32))).get(t.Context(), policyFor("a.example", ""), false)
	assert.ErrorContains(t, err, "allocationEndpoints[1]")
}

func TestAClustersMetricsGoWithItsLastPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, keys := newRemotes(nil, egress.Guard{}), []client.ObjectKey{{Name: "a"}, {Name: "b"}}
		for _, key := range keys {
			r.replace(key, &kept{remote: &remote{name: "shared"}})
		}
		for i, key := range keys {
			metrics.RemoteCalls.WithLabelValues("shared", "OK").Inc()
			r.replace(key, nil)
			<-time.After(lingerTime + time.Second)
			assert.Equal(t, i == 0, metrics.RemoteCalls.DeleteLabelValues("shared", "OK"))
		}
	})
}

type fixedReply struct {
	allocation.UnimplementedAllocationServiceServer
	reply atomic.Pointer[allocation.AllocationResponse]
}

func (f *fixedReply) Allocate(context.Context, *allocation.AllocationRequest) (*allocation.AllocationResponse, error) {
	return f.reply.Load(), nil
}

func TestAnotherClustersReplyIsReadUpToItsLimit(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // Only for its certificate.
	defer lender.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	other := &fixedReply{}
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: lender.TLS.Certificates, MinVersion: tls.VersionTLS12})))
	allocation.RegisterAllocationServiceServer(server, other)
	go server.Serve(listener) //nolint:errcheck // Calls would fail.
	defer server.Stop()

	p := policyFor(listener.Addr().String())
	p.Spec.ConnectionInfo.ServerCA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
	cluster := mustConnect(t, egress.NewGuard(true), p)
	for _, size := range []int{maxReplyBytes, maxReplyBytes + 1} {
		other.reply.Store(&allocation.AllocationResponse{GameServerName: strings.Repeat("a", size-5)})
		require.Equal(t, size, proto.Size(other.reply.Load()))
		if _, err := askOnce(t.Context(), cluster); size == maxReplyBytes {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, "larger than max")
		}
	}
}

// slowReply answers after a while.
type slowReply struct {
	allocation.UnimplementedAllocationServiceServer
	after time.Duration
	calls atomic.Int32
}

func (s *slowReply) Allocate(ctx context.Context, _ *allocation.AllocationRequest) (*allocation.AllocationResponse, error) {
	if s.calls.Add(1); !pause(ctx, s.after) {
		return nil, ctx.Err()
	}
	return &allocation.AllocationResponse{GameServerName: "s"}, nil
}

func TestAnotherClusterIsWaitedForUpToItsTimeouts(t *testing.T) {
	for _, c := range []struct {
		after, total, took time.Duration
		calls              int32
	}{
		{10*time.Second - time.Millisecond, 30 * time.Second, 10*time.Second - time.Millisecond, 1},
		{10*time.Second + time.Millisecond, 30 * time.Second, 30 * time.Second, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			other, listener, server := &slowReply{after: c.after}, bufconn.Listen(1<<16), grpc.NewServer()
			allocation.RegisterAllocationServiceServer(server, other)
			go server.Serve(listener) //nolint:errcheck // Calls would fail.
			defer server.Stop()
			conn, err := grpc.NewClient("passthrough:///other", grpc.WithTransportCredentials(insecure.NewCredentials()),
				grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
			require.NoError(t, err)
			defer conn.Close()

			cluster, began := &remote{name: "slow", endpoints: []*endpoint{{conn: conn}}}, time.Now()
			_, err = cluster.allocate(t.Context(), request.Request{}, attemptLimits{call: 10 * time.Second, total: c.total})
			assert.Equal(t, c.took < c.total, err == nil, "%v", err)
			assert.Equal(t, c.took, time.Since(began))
			assert.Equal(t, c.calls, other.calls.Load())
		})
	}
}
