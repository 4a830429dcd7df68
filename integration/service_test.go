package integration

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/peers"
)

// frame tests what all services share, on health, of which there are two replicas.
type frame struct{ *testenv.Env }

var healthReplicas = []string{"health-0", "health-1"}

func TestServiceFrame(t *testing.T) {
	t.Parallel()
	// The collector accepts connections and never answers, so all of this also shows that a dead one stops nothing.
	collector, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { collector.Close() })
	env := testenv.Private(t, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + collector.Addr().String()},
		"--service-flag=health=--drain-delay=2s")
	run := func(name string, test func(frame)) { t.Run(name, func(t *testing.T) { test(frame{env.For(t)}) }) }
	run("peers are found through EndpointSlices", frame.discovery)
	run("a wiped caBundle is repaired", frame.wipedBundle)
	run("a sidecar outlives the CA that it was born with", frame.deletedSecret)
	run("a deposed leader stands again, and one that stops releases the lease", frame.leadership)
	run("an outage of the API server restarts nothing", frame.outage)
	run("a renewed certificate and then its CA are picked up with no failed call", frame.replacedCertificate)
}

func installed(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: devenv.Namespace, Name: name}
}

func (f frame) pids() (pids []int) {
	for _, replica := range f.Replicas {
		pid, err := f.Dir.Pid(replica.Name)
		require.NoError(f.T, err)
		pids = append(pids, pid)
	}
	return pids
}

// awaitServed waits until both replicas present the Secret's certificate.
func (f frame) awaitServed(secret *corev1.Secret) {
	leaf := certs.Parse(secret.Data[corev1.TLSCertKey])[0]
	for _, name := range healthReplicas {
		testenv.Eventually(f.T, func(c *assert.CollectT) {
			conn, err := tls.Dial("tcp", f.Replica(name).Webhook, &tls.Config{RootCAs: certs.Pool([]*x509.Certificate{leaf})})
			require.NoError(c, err)
			conn.Close()
		})
	}
}

func (f frame) discovery() {
	set, err := peers.New(f.Client, peers.Options{
		Callee: names.HealthService, Namespace: devenv.Namespace, Where: peers.InService("found"),
		TokenFile: filepath.Join(f.Dir.TokenDir("fleet"), names.HealthService),
	})
	require.NoError(f.T, err)
	go func() { _ = set.Run(f.T.Context()) }()
	_, text, _ := net.SplitHostPort(f.Replica("health-0").GRPC)
	port, _ := strconv.ParseInt(text, 10, 32)
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: installed("found"), Ports: []discoveryv1.EndpointPort{{Name: new("grpc"), Port: new(int32(port))}},
		// Kubernetes takes a loopback address only as a name.
		AddressType: discoveryv1.AddressTypeFQDN, Endpoints: []discoveryv1.Endpoint{{Addresses: []string{"127.0.0.1"}}},
	}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: "found"}
	f.Create(slice)

	ctx, cancel := context.WithTimeout(f.T.Context(), testenv.Patience)
	defer cancel()
	_, err = healthv1.NewOwnerServiceClient(set.Conn()).Retire(ctx,
		&healthv1.RetireRequest{Namespace: f.Namespace, Name: "absent", Uid: "1", Cause: names.CauseScaleDown}, grpc.WaitForReady(true))
	require.NoError(f.T, err)
	f.Delete(slice)
	testenv.Eventually(f.T, func(c *assert.CollectT) {
		addresses, _ := set.Addresses()
		require.Empty(c, addresses)
	})
}

func (f frame) wipedBundle() {
	hooks := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: names.HealthService}}
	var bundle []byte
	f.Edit(hooks, func() { bundle, hooks.Webhooks[0].ClientConfig.CABundle = hooks.Webhooks[0].ClientConfig.CABundle, nil })
	require.NotEmpty(f.T, bundle)
	f.Await(hooks, func(c *assert.CollectT) { require.Equal(c, bundle, hooks.Webhooks[0].ClientConfig.CABundle) })
}

func (f frame) deletedSecret() {
	gs := f.ReadyServer("elder")
	secret := &corev1.Secret{ObjectMeta: installed(names.HealthService + "-tls")}
	f.Get(secret)
	old := string(secret.Data[certs.CAKey])
	f.Delete(secret)
	f.Await(secret, func(c *assert.CollectT) { require.NotEqual(c, old, string(secret.Data[certs.CAKey])) })
	f.awaitServed(secret)
	f.Restart(syscall.SIGTERM, healthReplicas...)
	f.AwaitSession(gs)
	f.Say(gs, "EXIT")
	f.AwaitEvent(gs.Name, names.CauseSDKShutdown)
}

// leader waits until exactly one of the replicas leads.
func (f frame) leader(replicas ...string) (leader string) {
	testenv.Eventually(f.T, func(c *assert.CollectT) {
		var leaders []string
		for _, name := range replicas {
			if strings.Contains(testenv.Fetch(c, "http://"+f.Replica(name).Metrics+"/metrics"), `stadion_leader{component="stadion-health"} 1`) {
				leaders = append(leaders, name)
			}
		}
		require.Len(c, leaders, 1)
		leader = leaders[0]
	})
	return leader
}

func (f frame) leadership() {
	other := map[string]string{"health-0": "health-1", "health-1": "health-0"}
	// A leader that is only frozen is replaced as a dead one is. When it wakes it must give up, but stay for its sidecars.
	first, before := f.leader(healthReplicas...), f.pids()
	resume := f.Stop(syscall.SIGSTOP, first)
	f.leader(other[first])
	resume()
	require.Equal(f.T, other[first], f.leader(healthReplicas...))

	f.Stop(syscall.SIGTERM, other[first])
	f.leader(first)
	gs := f.ReadyServer("second-term")
	require.Equal(f.T, gs.Name, f.Allocate(nil).GameServerName)
	require.Equal(f.T, before, f.pids(), "the replica that was deposed leads again without a restart")

	f.Stop(syscall.SIGTERM, first)
	lease := &coordinationv1.Lease{ObjectMeta: installed(names.HealthService)}
	f.Get(lease)
	require.Empty(f.T, *lease.Spec.HolderIdentity)
}

func (f frame) outage() {
	f.leader(healthReplicas...)
	before := f.pids()
	resume := f.Stop(syscall.SIGKILL, "kube-apiserver")
	// Five renewals span more than the Lease.
	testenv.Eventually(f.T, func(c *assert.CollectT) {
		require.GreaterOrEqual(c, strings.Count(devenv.Tail(f.Dir.Log("fleet-0"), 1000), "Cannot reach the Lease"), 5)
	})
	f.AwaitServices()
	require.Equal(f.T, before, f.pids())

	// A service that starts now waits.
	pid, err := f.Dir.Pid("fleet-0")
	require.NoError(f.T, err)
	require.NoError(f.T, syscall.Kill(pid, syscall.SIGKILL))
	testenv.Eventually(f.T, func(c *assert.CollectT) {
		require.Contains(c, devenv.Tail(f.Dir.Log("fleet-0"), 1), "Waiting for the API server")
		testenv.Fetch(c, "http://"+f.Replica("fleet-0").Metrics+"/live")
	})
	resume()
	testenv.Eventually(f.T, func(c *assert.CollectT) { require.NoError(c, f.TryCreate(testenv.Fleet("after", 1))) })
	f.AwaitServers(1, names.Ready)
}

// foreignPairs returns two certificates for health, with one CA that health did not make.
func (f frame) foreignPairs() (pairs []map[string][]byte) {
	for i := range 2 {
		ctx, cancel := context.WithCancel(f.T.Context())
		keeper := certs.NewKeeper(f.Client, certs.Options{Secret: f.Key("foreign"), Hosts: []string{names.HealthService, "127.0.0.1", "v" + strconv.Itoa(i)}})
		go func() { _ = keeper.Run(ctx) }()
		testenv.Eventually(f.T, func(c *assert.CollectT) { require.NoError(c, keeper.Ready()) })
		cancel()
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "foreign"}}
		f.Get(secret)
		delete(secret.Data, "ca.key")
		pairs = append(pairs, secret.Data)
	}
	return pairs
}

func (f frame) replacedCertificate() {
	f.ReadyServer("shared")
	f.Allocate(nil)
	again := f.Request(nil)
	again.GameServerSelectors[0].GameServerState = allocation.GameServerSelector_ALLOCATED
	allocator, before := f.Allocator(0), f.pids()
	ctx, stop := context.WithCancel(f.T.Context())
	var load sync.WaitGroup
	load.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			gs := testenv.GameServer("probe")
			gs.Namespace = f.Namespace
			_, err := allocator.Allocate(f.T.Context(), again)
			assert.NoError(f.T, errors.Join(err, f.Client.Create(f.T.Context(), gs, client.DryRunAll)))
		}, 100*time.Millisecond)
	})
	defer load.Wait()
	defer stop()

	secret := &corev1.Secret{ObjectMeta: installed(names.HealthService + "-tls")}
	pairs := f.foreignPairs()
	for _, pair := range pairs {
		f.Edit(secret, func() { secret.Data = pair })
		f.awaitServed(secret)
	}
	good := secret.DeepCopy()
	f.Edit(secret, func() { secret.Data[corev1.TLSPrivateKeyKey] = []byte("broken") })
	for _, name := range healthReplicas {
		testenv.Eventually(f.T, func(c *assert.CollectT) { require.Contains(c, devenv.Tail(f.Dir.Log(name), 50), "not a key pair") })
	}
	f.awaitServed(good)
	f.Get(secret)
	require.Equal(f.T, "broken", string(secret.Data[corev1.TLSPrivateKeyKey]), "what somebody else wrote is left alone")
	require.Equal(f.T, before, f.pids())
}
