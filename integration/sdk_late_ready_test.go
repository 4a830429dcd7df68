package integration

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/session"
)

func TestALateReadyNeverUndoesAnAllocation(t *testing.T) {
	s := sdkReady(testenv.Process(t))
	client, link := s.replaceSession(t)
	ready := &healthv1.Change{Kind: &healthv1.Change_Ready_{Ready: &healthv1.Change_Ready{}}}
	// With a context that has ended, Ready is queued and returns at once.
	unwaiting, cancel := context.WithCancel(t.Context())
	cancel()

	rounds := 30
	if testenv.Long() {
		rounds = 200
	}
	s.allocate(t, "opening")
	allocator := s.env.Allocator(0)
	for round := range rounds {
		link.Set(testenv.Fault{Silent: true})
		_, err := client.Do(unwaiting, ready)
		require.NoError(t, err)
		_, err = allocator.Allocate(t.Context(), s.request(fmt.Sprint(round)))
		link.Set(testenv.Fault{})
		require.NoError(t, err)

		require.NoError(t, client.Flush(t.Context()))
		s.env.Get(s.gs)
		require.Equal(t, names.Allocated, s.gs.Status.State, "round %d", round)
	}

	_, err := client.Do(t.Context(), ready)
	require.NoError(t, err)
	s.env.AwaitState(s.gs, names.Ready)
}

// replaceSession pauses the Pod's sidecar, and holds its session instead, with the sidecar's own client and settings,
// over a link that can be held up.
func (s *sdkTarget) replaceSession(t *testing.T) (*session.Client, *testenv.Proxy) {
	pod := s.env.Pod(s.gs.Name)
	settings := map[string]string{}
	for _, variable := range pod.Spec.InitContainers[0].Env {
		settings[variable.Name] = variable.Value
	}
	trust, err := session.TrustCA([]byte(settings[names.HealthCAEnv]))
	require.NoError(t, err)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName}}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		Audiences:      []string{names.HealthService},
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	require.NoError(t, s.env.Client.SubResource("token").Create(t.Context(), account, token))

	pid := s.signal(t, syscall.SIGSTOP)
	t.Cleanup(func() { assert.NoError(t, syscall.Kill(pid, syscall.SIGCONT)) })
	health, _, _ := strings.Cut(settings[names.HealthAddressesEnv], ",")
	link := testenv.NewProxy(t, health)
	client := session.New(session.Config{
		Addresses: []string{link.Address},
		TLS:       trust,
		Token:     func() (string, error) { return token.Status.Token, nil },
	})
	go client.Run(t.Context())
	testenv.Eventually(t, func(c *assert.CollectT) {
		_, err := client.Current(t.Context())
		require.NoError(c, err)
	})
	return client, link
}
