package integration

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	multiclusterv1 "stadion.dev/stadion/api/multicluster/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
)

const allocationAnywhere = `"multiClusterSetting": {"enabled": true}`

// TestAllocationWithASecondCluster starts one cluster with mutual TLS, for all that needs one.
func TestAllocationWithASecondCluster(t *testing.T) {
	home := testenv.SimulatedAlone(t).Cluster
	away := testenv.Private(t, nil, "--nodes", "simulated", "--mtls").Cluster
	for _, test := range []struct {
		name string
		run  func(hub, a, b *testenv.Env)
	}{
		{"clusters are tried by priority, and a key stays with its cluster", allocationByPriority},
		{"a dead cluster does not stall the rest", allocationPastADeadCluster},
		{"a lost reply never makes a cluster give two servers", allocationWithALostRemoteReply},
		{"unknown clients are refused over gRPC and REST", allocationByStrangers},
		{"a client certificate can be trusted, withdrawn and limited to a namespace", allocationByCertificate},
		{"a replaced certificate is served with no restart", allocationWithANewCertificate},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(home.For(t), away.For(t), away.For(t)) })
	}
}

func allocationFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// allocationPolicy sends the hub's requests to the target's namespace: at these endpoints, or in the hub's own cluster.
func allocationPolicy(hub, target *testenv.Env, name string, priority int32, endpoints ...string) *multiclusterv1.GameServerAllocationPolicy {
	policy := &multiclusterv1.GameServerAllocationPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}}
	policy.Spec.Priority, policy.Spec.Weight = priority, 1
	info := &policy.Spec.ConnectionInfo
	info.ClusterName, info.Namespace, info.AllocationEndpoints = name, target.Namespace, endpoints
	if len(endpoints) > 0 {
		allocationGrantSecrets(hub, name)
		info.SecretName, info.ServerCA = name, allocationFile(hub.T, target.AllocatorCA)
		hub.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{
			corev1.TLSCertKey: allocationFile(hub.T, target.ClientCert), corev1.TLSPrivateKeyKey: allocationFile(hub.T, target.ClientKey),
		}})
	}
	hub.Create(policy)
	return policy
}

func allocationAwaitPolicy(hub *testenv.Env, policy *multiclusterv1.GameServerAllocationPolicy, reason string) {
	hub.Await(policy, func(c *assert.CollectT) {
		condition := meta.FindStatusCondition(policy.Status.Conditions, multiclusterv1.Reachable)
		require.NotNil(c, condition)
		require.Equal(c, policy.Generation, condition.ObservedGeneration)
		require.Equal(c, reason, condition.Reason, condition.Message)
	})
}

func allocationByPriority(hub, a, _ *testenv.Env) {
	t := hub.T
	_, err := hub.Allocator(0).Allocate(t.Context(), allocationRequest(hub, allocationAnywhere))
	allocationRefused(t, err, codes.FailedPrecondition, "NoPolicy")

	a.ReadyFleet("far", 1)
	hub.ReadyServer("near-1")
	remote := allocationPolicy(hub, a, "there", 2, a.AllocatorGRPC[0])
	allocationAwaitPolicy(hub, allocationPolicy(hub, hub, "here", 1), multiclusterv1.ReasonLocal)
	allocationAwaitPolicy(hub, remote, multiclusterv1.ReasonConnected)

	assert.Equal(t, "local", allocationMust(hub, 0, allocationRequest(hub, allocationAnywhere)).Source)
	keyed := allocationRequest(hub, allocationAnywhere, `"requestKey": "match-1", "metadata": {"labels": {"mode": "duel"}}`)
	far := allocationMust(hub, 0, keyed)
	assert.Equal(t, []string{a.AllocatorGRPC[0], "duel"}, []string{far.Source, far.Metadata.Labels["mode"]})

	full := allocationResource(hub)
	full.Spec.MultiClusterSetting.Enabled = true
	hub.Create(full)
	assert.Equal(t, allocationv1.UnAllocated, full.Status.State)

	hub.ReadyServer("near-2")
	assert.Equal(t, far.GameServerName, allocationMust(hub, 1, keyed).GameServerName, "though a better cluster now has room")

	hub.Edit(remote, func() { remote.Spec.ConnectionInfo.SecretName = "absent" })
	allocationAwaitPolicy(hub, remote, multiclusterv1.ReasonBadConnectionInfo)
}

func allocationWithin(env *testenv.Env, limit time.Duration, request *allocation.AllocationRequest) (*allocation.AllocationResponse, error) {
	ctx, cancel := context.WithTimeout(env.T.Context(), limit)
	defer cancel()
	return env.Allocator(0).Allocate(ctx, request)
}

func allocationPastADeadCluster(hub, a, b *testenv.Env) {
	t := hub.T
	b.ReadyFleet("game", 51)
	link := testenv.NewProxy(t, a.AllocatorGRPC[0])
	dead := allocationPolicy(hub, a, "a", 1, link.Address)
	allocationAwaitPolicy(hub, allocationPolicy(hub, b, "b", 2, b.AllocatorGRPC[0]), multiclusterv1.ReasonConnected)
	allocationAwaitPolicy(hub, dead, multiclusterv1.ReasonConnected)
	link.Set(testenv.Fault{Silent: true})

	var burst sync.WaitGroup
	for range 50 {
		burst.Go(func() {
			_, err := allocationWithin(hub, 5*time.Second, allocationRequest(hub, allocationAnywhere))
			assert.NoError(t, err)
		})
	}
	burst.Wait()

	const timedOut = `stadion_allocator_remote_calls_total{cluster_name="a",code="DeadlineExceeded"}`
	calls := allocationMetric(t, hub, timedOut)
	require.NotZero(t, calls)
	allocationMust(hub, 0, allocationRequest(hub, allocationAnywhere))
	assert.Equal(t, calls, allocationMetric(t, hub, timedOut), "the dead cluster was not skipped")
	assert.Len(t, b.Servers(names.Allocated), 51)

	hub.Edit(dead, func() { dead.Spec.Weight++ }) // A change has it probed at once.
	allocationAwaitPolicy(hub, dead, multiclusterv1.ReasonUnreachable)
}

func allocationWithALostRemoteReply(hub, a, b *testenv.Env) {
	t := hub.T
	a.ReadyFleet("game", 4)
	b.ReadyFleet("game", 1)
	links := []*testenv.Proxy{testenv.NewProxy(t, a.AllocatorGRPC[0]), testenv.NewProxy(t, a.AllocatorGRPC[0])}
	lossy := allocationPolicy(hub, a, "a", 1, links[0].Address, links[1].Address)
	allocationAwaitPolicy(hub, allocationPolicy(hub, b, "b", 2, b.AllocatorGRPC[0]), multiclusterv1.ReasonConnected)
	allocationAwaitPolicy(hub, lossy, multiclusterv1.ReasonConnected)
	require.Equal(t, links[0].Address, allocationMust(hub, 0, allocationRequest(hub, allocationAnywhere)).Source)

	links[0].Set(testenv.Fault{DropReplies: true})
	response, err := allocationWithin(hub, 5*time.Second, allocationRequest(hub, allocationAnywhere))
	require.NoError(t, err)
	assert.Equal(t, links[1].Address, response.Source)
	assert.Len(t, a.Servers(names.Allocated), 2)

	const orphans = `stadion_allocator_possible_orphans_total{where="remote"}`
	before := allocationMetric(t, hub, orphans)
	links[1].Set(testenv.Fault{DropReplies: true})
	response, err = allocationWithin(hub, 5*time.Second, allocationRequest(hub, allocationAnywhere))
	require.NoError(t, err)
	assert.Equal(t, b.AllocatorGRPC[0], response.Source)
	assert.Len(t, a.Servers(names.Allocated), 3)
	assert.Equal(t, before+1, allocationMetric(t, hub, orphans))
}
