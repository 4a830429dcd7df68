package integration

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/session"
)

// bearing returns a context that carries a token of an account, bound to the Pod if there is one.
func bearing(env *testenv.Env, namespace, account, audience string, pod *corev1.Pod) context.Context {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}}}
	if pod != nil {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	}
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}}
	require.NoError(env.T, env.Client.SubResource("token").Create(env.T.Context(), owner, request))
	return metadata.AppendToOutgoingContext(env.T.Context(), "authorization", "Bearer "+request.Status.Token)
}

func dialHealth(env *testenv.Env) *grpc.ClientConn {
	published := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: devenv.Namespace, Name: names.HealthService + "-ca"}}
	env.Get(published)
	trust, err := session.TrustCA([]byte(published.Data["ca.crt"]))
	require.NoError(env.T, err)
	conn, err := grpc.NewClient(env.Replica("health-0").GRPC, grpc.WithTransportCredentials(credentials.NewTLS(trust)))
	require.NoError(env.T, err)
	env.T.Cleanup(func() { conn.Close() })
	return conn
}

func greeting(ctx context.Context, conn *grpc.ClientConn) (*healthv1.ConnectResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := healthv1.NewSessionServiceClient(conn).Connect(ctx)
	if err != nil {
		return nil, err
	}
	return stream.Recv()
}

func TestASidecarsIdentityReachesItsOwnServerOnly(t *testing.T) {
	env := testenv.Simulated(t)
	own, other := env.ReadyServer("own"), env.ReadyServer("other")
	pod, conn := env.Pod(own.Name), dialHealth(env)
	for _, container := range pod.Spec.Containers {
		require.Empty(t, container.VolumeMounts, "no container of the user's has a token")
	}
	sidecar := bearing(env, env.Namespace, "default", names.HealthService, pod)
	first, err := greeting(sidecar, conn)
	require.NoError(t, err)
	require.Equal(t, string(own.UID), first.Server.Uid, "a session names no server: the token does")

	retire := &healthv1.RetireRequest{Namespace: env.Namespace, Name: other.Name, Uid: string(other.UID), Cause: names.CauseScaleDown}
	take := &healthv1.AllocateRequest{Namespace: env.Namespace, Name: other.Name, Uid: string(other.UID), Allocation: &healthv1.Allocation{
		Id: "a", Selectors: []*healthv1.Selector{{State: names.Ready}},
	}}
	env.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: names.AllocatorService}})
	for name, c := range map[string]struct {
		ctx  context.Context
		code codes.Code
	}{
		"a sidecar":                   {sidecar, codes.PermissionDenied},
		"nobody":                      {t.Context(), codes.Unauthenticated},
		"a namesake of the allocator": {bearing(env, env.Namespace, names.AllocatorService, names.HealthService, nil), codes.PermissionDenied},
		"the autoscaler":              {bearing(env, devenv.Namespace, names.AutoscalerService, names.HealthService, nil), codes.PermissionDenied},
		"a token meant for another":   {bearing(env, devenv.Namespace, names.AllocatorService, names.FleetService, nil), codes.Unauthenticated},
	} {
		_, err = healthv1.NewCandidateServiceClient(conn).Allocate(c.ctx, take)
		require.Equal(t, c.code, status.Code(err), name)
		_, err = healthv1.NewOwnerServiceClient(conn).Retire(c.ctx, retire)
		require.Equal(t, c.code, status.Code(err), name)
	}
	env.Get(other)
	require.Equal(t, names.Ready, other.Status.State)

	env.Delete(own)
	env.AwaitGone(own)
	env.ReadyServer("own")
	_, err = greeting(sidecar, conn)
	require.Equal(t, codes.PermissionDenied, status.Code(err), "the token was an earlier Pod's")
}
