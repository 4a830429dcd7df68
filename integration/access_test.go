package integration

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	_ "stadion.dev/stadion/gen/go/stadion/allocator/v1"
	_ "stadion.dev/stadion/gen/go/stadion/fleet/v1"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/devenv"
)

var serviceAccounts = []string{names.HealthService, names.FleetService, names.AutoscalerService, names.AllocatorService}

// rightfulCallers names the one caller of each internal gRPC service.
var rightfulCallers = map[string]string{
	"stadion.health.v1.SessionService":   names.SidecarContainer,
	"stadion.health.v1.CandidateService": names.AllocatorService,
	"stadion.health.v1.OwnerService":     names.FleetService,
	"stadion.fleet.v1.SizeService":       names.AutoscalerService,
	"stadion.allocator.v1.DemandService": names.AutoscalerService,
}

// dialService connects to the internal port of a service's first replica.
func dialService(env *testenv.Env, service string) *grpc.ClientConn {
	published := &corev1.ConfigMap{ObjectMeta: installed(service + "-ca")}
	env.Get(published)
	trust := &tls.Config{ServerName: service, RootCAs: certs.Pool(certs.Parse([]byte(published.Data[certs.CAKey])))}
	address := env.Replica(strings.TrimPrefix(service, "stadion-") + "-0").GRPC
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(credentials.NewTLS(trust)))
	require.NoError(env.T, err)
	env.T.Cleanup(func() { conn.Close() })
	return conn
}

// callWithNothing sends an empty message to a method of any shape, and returns the error of its first reply.
func callWithNothing(ctx context.Context, conn *grpc.ClientConn, method string) error {
	ctx, cancel := context.WithTimeout(ctx, testenv.Patience)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, method)
	if err != nil {
		return err
	}
	_ = stream.SendMsg(&emptypb.Empty{}) // The reply says why it failed.
	return stream.RecvMsg(&emptypb.Empty{})
}

// ownMethods asks a server what it serves, so that no later service or method escapes the test.
func ownMethods(t *testing.T, conn *grpc.ClientConn) (methods []protoreflect.MethodDescriptor) {
	stream, err := reflectionv1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	require.NoError(t, err)
	require.NoError(t, stream.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}}))
	reply, err := stream.Recv()
	require.NoError(t, err)
	for _, service := range reply.GetListServicesResponse().GetService() {
		if strings.HasPrefix(service.Name, "grpc.") {
			continue
		}
		found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service.Name))
		require.NoError(t, err, service.Name)
		all := found.(protoreflect.ServiceDescriptor).Methods()
		for i := range all.Len() {
			methods = append(methods, all.Get(i))
		}
	}
	return methods
}

func TestNoInternalCallWorksWithoutItsCallersIdentity(t *testing.T) {
	env := testenv.Simulated(t)
	gamePod := env.Pod(env.ReadyServer("own").Name)
	for _, account := range serviceAccounts {
		namesake := &corev1.ServiceAccount{}
		namesake.Name = account
		env.Create(namesake)
	}
	tried := map[string]bool{}
	for _, callee := range serviceAccounts {
		// tokens has each caller's token for the callee, and misdirected its token for somebody else.
		tokens, misdirected := map[string]context.Context{}, map[string]context.Context{}
		for _, account := range serviceAccounts {
			tokens[account] = bearing(env, devenv.Namespace, account, callee, nil)
			tokens["a namesake of "+account] = bearing(env, env.Namespace, account, callee, nil)
			misdirected[account] = bearing(env, devenv.Namespace, account, "another", nil)
		}
		tokens[names.SidecarContainer] = bearing(env, env.Namespace, "default", callee, gamePod)
		misdirected[names.SidecarContainer] = bearing(env, env.Namespace, "default", "another", gamePod)

		conn := dialService(env, callee)
		for _, method := range ownMethods(t, conn) {
			service := string(method.Parent().FullName())
			rightful, path := rightfulCallers[service], fmt.Sprintf("/%s/%s", service, method.Name())
			require.NotEmpty(t, rightful, "who may call %s?", service)
			tried[service] = true
			code := func(ctx context.Context) codes.Code { return status.Code(callWithNothing(ctx, conn, path)) }

			assert.Equal(t, codes.Unauthenticated, code(t.Context()), "%s with no token", path)
			assert.Equal(t, codes.Unauthenticated, code(misdirected[rightful]), "%s with a token for another audience", path)
			for caller, ctx := range tokens {
				if caller != rightful {
					assert.Equal(t, codes.PermissionDenied, code(ctx), "%s as %s", path, caller)
				}
			}
		}
	}
	require.Len(t, tried, len(rightfulCallers))
}

// mountedAudiences returns the audience of each token that a container can read. That of the API server is empty.
func mountedAudiences(pod *corev1.Pod) map[string][]string {
	audiences := map[string][]string{}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, volume := range pod.Spec.Volumes {
			mounted := slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name })
			if !mounted || volume.Projected == nil {
				continue
			}
			for _, source := range volume.Projected.Sources {
				if token := source.ServiceAccountToken; token != nil {
					audiences[container.Name] = append(audiences[container.Name], token.Audience)
				}
			}
		}
	}
	return audiences
}

func TestOnlyTheSidecarHoldsItsTokenWhichKubernetesRefuses(t *testing.T) {
	env := testenv.Simulated(t)
	withCompany := func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		pod.Spec.InitContainers = []corev1.Container{{Name: "download", Image: "download"}}
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "logging", Image: "logging"})
	}
	naming := func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) { spec.Container = "game" }
	plain := env.Pod(env.ReadyServer("plain", withCompany, naming).Name)
	require.Equal(t, map[string][]string{names.SidecarContainer: {names.HealthService}}, mountedAudiences(plain))

	withAccount := func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) { pod.Spec.ServiceAccountName = "default" }
	named := mountedAudiences(env.Pod(env.ReadyServer("named", withCompany, naming, withAccount).Name))
	for _, container := range []string{"download", "game", "logging"} {
		require.Equal(t, []string{""}, named[container], "%s has the token that its template asked for, and no other", container)
	}

	header, _ := metadata.FromOutgoingContext(bearing(env, env.Namespace, "default", names.HealthService, plain))
	config := rest.AnonymousClientConfig(env.Config)
	config.BearerToken = strings.TrimPrefix(header.Get("authorization")[0], "Bearer ")
	asSidecar, err := client.New(config, client.Options{Scheme: env.Client.Scheme(), Mapper: env.Client.RESTMapper()})
	require.NoError(t, err)
	err = asSidecar.Get(t.Context(), env.Key("plain"), &agonesv1.GameServer{})
	require.True(t, apierrors.IsUnauthorized(err), err)
}
