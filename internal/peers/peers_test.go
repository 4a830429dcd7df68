package peers

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
)

func TestAFlagIsAListOrAService(t *testing.T) {
	for given, want := range map[string]string{"b:2, a:1,b:2,": "a:1,b:2", "[::1]:9000": "[::1]:9000", "service:stadion-health": "service:stadion-health", "": ""} {
		var f Flag
		require.NoError(t, f.Set(given))
		require.Equal(t, want, f.String())
	}
	for _, bad := range []string{"health", ":9000", "a:http", "a:70000", "service:", "service:a,b:1", "a:1,service:80", "a b:1", "a/b:1"} {
		require.Error(t, new(Flag).Set(bad), bad)
	}
}

func TestEachPodHasOneAddressWhetherOrNotItIsReady(t *testing.T) {
	ports := []discoveryv1.EndpointPort{{Name: new("webhook"), Port: new(int32(9443))}, {Name: new("grpc"), Port: new(int32(9000))}}
	endpoint := func(pod, ip string, ready bool) discoveryv1.Endpoint {
		return discoveryv1.Endpoint{Addresses: []string{ip}, TargetRef: &corev1.ObjectReference{Name: pod}, Conditions: discoveryv1.EndpointConditions{Ready: &ready}}
	}
	require.Equal(t, []string{"10.0.0.1:9000", "10.0.0.2:9000", "[fd00::3]:9000"}, addressesIn([]*discoveryv1.EndpointSlice{
		{Ports: ports, Endpoints: []discoveryv1.Endpoint{endpoint("a", "fd00::1", true), endpoint("c", "fd00::3", true)}},
		{Ports: ports, Endpoints: []discoveryv1.Endpoint{endpoint("a", "10.0.0.1", true), endpoint("b", "10.0.0.2", false)}},
		{Ports: ports[:1], Endpoints: []discoveryv1.Endpoint{endpoint("d", "10.0.0.4", true)}},
	}))
}

func TestEachFollowsReplicasAsTheyComeAndGo(t *testing.T) {
	set, err := New(nil, Options{Callee: "stadion-health"})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	events, done := make(chan string, 8), make(chan struct{})
	go func() {
		defer close(done)
		set.Each(ctx, func(ctx context.Context, address string, _ *grpc.ClientConn) {
			events <- "+" + address
			<-ctx.Done()
			events <- "-" + address
		})
	}()
	expect := func(want ...string) { require.ElementsMatch(t, want, []string{<-events, <-events}) }
	set.update([]string{"127.0.0.1:1", "127.0.0.1:2"})
	expect("+127.0.0.1:1", "+127.0.0.1:2")
	set.update([]string{"127.0.0.1:2", "127.0.0.1:3"})
	expect("-127.0.0.1:1", "+127.0.0.1:3")
	cancel()
	<-done
	expect("-127.0.0.1:2", "-127.0.0.1:3")
}
