package integration

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api"
	multiclusterv1 "stadion.dev/stadion/api/multicluster/v1"
	"stadion.dev/stadion/api/names"
	allocatorv1 "stadion.dev/stadion/gen/go/stadion/allocator/v1"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/rpc"
)

// allocationUser is a client of a user who has only these rights, in the test's namespace.
func allocationUser(env *testenv.Env, name string, rules ...rbacv1.PolicyRule) client.Client {
	if len(rules) > 0 {
		env.Create(&rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name}, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name}},
		})
	}
	config := rest.CopyConfig(env.Config)
	config.Impersonate.UserName = name
	user, err := client.New(config, client.Options{Scheme: api.Scheme})
	require.NoError(env.T, err)
	return user
}

// allocationGrantSecrets does for the test's namespace what the chart does for each of secretNamespaces.
func allocationGrantSecrets(env *testenv.Env, name string) *rbacv1.RoleBinding {
	binding := &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "stadion-allocator-secrets"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: devenv.Namespace, Name: names.AllocatorService}},
	}
	env.Create(binding)
	return binding
}

// post makes one call, on a new connection, and claims in its headers to be an administrator.
func (i allocationIdentity) post(t *testing.T, url, body string) (code int, err error) {
	transport := &http.Transport{TLSClientConfig: i.config()}
	defer transport.CloseIdleConnections()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{"X-Remote-User": {"admin"}, "X-Remote-Group": {"system:masters"}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}

func allocationByStrangers(_, a, _ *testenv.Env) {
	t := a.T
	a.ReadyFleet("game", 2)
	roots, forged := allocationFile(t, a.AllocatorCA), allocationSelfSigned(t)
	forged.roots = roots
	address, body := a.AllocatorGRPC[0]+"/gameserverallocation", `{"namespace": "`+a.Namespace+`", "waitSeconds": 30}`
	for _, stranger := range []allocationIdentity{{roots: roots}, forged} {
		assert.Equal(t, codes.Unavailable, status.Code(stranger.allocate(a)))
		_, err := stranger.post(t, "https://"+address, body)
		assert.Error(t, err)
	}
	_, err := a.Allocator(0).Allocate(t.Context(), a.Request(nil))
	assert.Equal(t, codes.Unavailable, status.Code(err), "without TLS")
	_, err = allocationIdentity{}.post(t, "http://"+address, body)
	assert.Error(t, err, "without TLS")
	assert.Empty(t, a.Servers(names.Allocated))

	known := allocationIdentity{allocationFile(t, a.ClientCert), allocationFile(t, a.ClientKey), roots}
	code, err := known.post(t, "https://"+address, body)
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, code)
	assert.NoError(t, known.allocate(a))
}

// allocationInternalCA is the CA of the allocator's internal and aggregated ports.
func allocationInternalCA(env *testenv.Env) []byte {
	published := &corev1.ConfigMap{}
	require.NoError(env.T, env.Client.Get(env.T.Context(), certs.CAConfigMap(names.AllocatorService, devenv.Namespace), published))
	return []byte(published.Data[certs.CAKey])
}

func TestAllocationThroughTheAggregatedPortIsOnlyForTheAPIServer(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyServer("game")
	roots, forged := allocationInternalCA(env), allocationSelfSigned(t)
	forged.roots = roots
	url := "https://" + env.Replica("allocator-0").Webhook + "/apis/allocation.agones.dev/v1/namespaces/" + env.Namespace + "/gameserverallocations"
	for _, stranger := range []allocationIdentity{{roots: roots}, forged} {
		code, err := stranger.post(t, url, "{}")
		require.NoError(t, err)
		assert.Equal(t, http.StatusUnauthorized, code)
	}
	assert.Empty(t, env.Servers(names.Allocated))
}

func TestAllocationDemandIsStreamedOnlyToTheAutoscaler(t *testing.T) {
	env := testenv.Simulated(t)
	security := credentials.NewTLS(allocationIdentity{roots: allocationInternalCA(env)}.config())
	conn, err := grpc.NewClient(env.Replica("allocator-0").GRPC, grpc.WithTransportCredentials(security))
	require.NoError(t, err)
	defer conn.Close()
	watch := func(options ...grpc.CallOption) codes.Code {
		stream, err := allocatorv1.NewDemandServiceClient(conn).WatchDemand(allocationContext(t), &allocatorv1.WatchDemandRequest{}, options...)
		if err == nil {
			_, err = stream.Recv()
		}
		return status.Code(err)
	}
	token := func(caller, audience string) grpc.CallOption {
		return grpc.PerRPCCredentials(rpc.TokenFile(filepath.Join(env.Dir.TokenDir(caller), audience)))
	}
	assert.Equal(t, codes.Unauthenticated, watch())
	assert.Equal(t, codes.Unauthenticated, watch(token("autoscaler", names.FleetService)), "a token meant for another service")
	assert.Equal(t, codes.OK, watch(token("autoscaler", names.AllocatorService)))
}

// allocationRemotePolicy names an endpoint where nothing listens, so it is Unreachable once its Secret has been read.
func allocationRemotePolicy(env *testenv.Env, secret string) *multiclusterv1.GameServerAllocationPolicy {
	policy := &multiclusterv1.GameServerAllocationPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: secret}}
	policy.Spec.ConnectionInfo = multiclusterv1.ClusterConnectionInfo{
		Namespace: "default", SecretName: secret, AllocationEndpoints: []string{testenv.FreeAddress(env.T)},
	}
	return policy
}

func TestAllocationPoliciesNameOnlySecretsThatTheirAuthorMayRead(t *testing.T) {
	env := testenv.Simulated(t)
	author := allocationUser(env, "author",
		rbacv1.PolicyRule{APIGroups: []string{multiclusterv1.GroupVersion.Group}, Resources: []string{"gameserverallocationpolicies"}, Verbs: []string{"create", "patch"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{"own"}, Verbs: []string{"get"}})
	refused := func(c require.TestingT, err error) {
		require.True(c, apierrors.IsForbidden(err), "%v", err)
		require.ErrorContains(c, err, "spec.connectionInfo.secretName")
	}
	own, foreign := allocationRemotePolicy(env, "own"), allocationRemotePolicy(env, "foreign")
	testenv.Eventually(t, func(c *assert.CollectT) { refused(c, author.Create(t.Context(), foreign.DeepCopy(), client.DryRunAll)) })
	require.NoError(t, author.Create(t.Context(), own))
	local := allocationRemotePolicy(env, "unused")
	local.Spec.ConnectionInfo.AllocationEndpoints = nil
	require.NoError(t, author.Create(t.Context(), local))
	env.Create(foreign)

	patch := func(policy client.Object, spec string) error {
		return author.Patch(t.Context(), policy, client.RawPatch(types.MergePatchType, []byte(`{"spec": `+spec+`}`)))
	}
	elsewhere := `{"connectionInfo": {"allocationEndpoints": ["` + testenv.FreeAddress(t) + `"]}}`
	refused(t, patch(own, `{"connectionInfo": {"secretName": "foreign"}}`))
	refused(t, patch(foreign, elsewhere))
	refused(t, patch(foreign, `{"connectionInfo": {"namespace": "other"}}`))
	refused(t, patch(local, elsewhere))
	assert.NoError(t, patch(foreign, `{"weight": 5}`))
	assert.NoError(t, patch(own, elsewhere))
}

func TestAllocationPoliciesUseSecretsOnlyWhereTheChartAllows(t *testing.T) {
	env := testenv.Simulated(t)
	identity := allocationSelfSigned(t)
	conventional, other := allocationRemotePolicy(env, "allocator-client.default"), allocationRemotePolicy(env, "other")
	for _, policy := range []client.Object{conventional, other} {
		env.Create(&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: policy.GetName()},
			Data:       map[string][]byte{corev1.TLSCertKey: identity.certificate, corev1.TLSPrivateKeyKey: identity.key},
		}, policy)
	}
	allocationAwaitPolicy(env, conventional, multiclusterv1.ReasonUnreachable)
	allocationAwaitPolicy(env, other, multiclusterv1.ReasonBadConnectionInfo)
	assert.Contains(t, other.Status.Conditions[0].Message, "allocator.multiCluster.secretNamespaces")

	binding := allocationGrantSecrets(env, "secrets")
	allocationAwaitPolicy(env, other, multiclusterv1.ReasonUnreachable)
	env.Delete(binding)
	allocationAwaitPolicy(env, other, multiclusterv1.ReasonBadConnectionInfo)
}

func TestAllocatorAndTheOtherServicesCannotAskForAnAccountsToken(t *testing.T) {
	env := testenv.Simulated(t)
	for _, service := range []string{names.AllocatorService, names.HealthService, names.FleetService, names.AutoscalerService} {
		account := allocationUser(env, "system:serviceaccount:"+devenv.Namespace+":"+service)
		create := func(kind corev1.SecretType) error {
			return account.Create(t.Context(), &corev1.Secret{Type: kind, ObjectMeta: metav1.ObjectMeta{
				Namespace: devenv.Namespace, Name: "rehearsal", Annotations: map[string]string{corev1.ServiceAccountNameKey: names.HealthService},
			}}, client.DryRunAll)
		}
		assert.NoError(t, create(corev1.SecretTypeOpaque), service)
		testenv.Eventually(t, func(c *assert.CollectT) {
			require.ErrorContains(c, create(corev1.SecretTypeServiceAccountToken), "may not ask for an account's token", service)
		})
	}
}
