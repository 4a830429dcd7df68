//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
)

const fleetName = "game"

const fleetManifest = `
apiVersion: agones.dev/v1
kind: Fleet
metadata: {name: game}
spec:
  replicas: %d
  template:
    spec:
      container: game
      health: {disabled: false, periodSeconds: 20}
      ports: [{name: default, %s}]
      template:
        spec:
          terminationGracePeriodSeconds: 600
          securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: game
              image: %s
              args: [%s]
              resources: {limits: {memory: 64Mi}}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          %s
`

// game is a Fleet of the example game. The texts are YAML.
type game struct {
	replicas            int
	port, args, podSpec string
}

func (g game) manifest() string {
	return fmt.Sprintf(fleetManifest, g.replicas, cmp.Or(g.port, "containerPort: 7654"), *registry+"/example-game:"+*tag, g.args, g.podSpec)
}

// startFleet makes the namespace's Fleet and waits until all of it is Ready.
func (c *cluster) startFleet(t *testing.T, namespace string, g game) {
	fleet := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(g.manifest()), fleet))
	fleet.SetNamespace(namespace)
	require.NoError(t, c.Create(t.Context(), fleet))
	c.awaitServers(t, namespace, names.Ready, g.replicas)
}

func (c *cluster) servers(ctx context.Context, namespace, state string) ([]agonesv1.GameServer, error) {
	var list agonesv1.GameServerList
	err := c.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{"status.state": state})
	return list.Items, err
}

func (c *cluster) awaitServers(t *testing.T, namespace, state string, count int) {
	t.Helper()
	require.EventuallyWithT(t, func(ct *assert.CollectT) {
		servers, err := c.servers(t.Context(), namespace, state)
		require.NoError(ct, err)
		assert.Equal(ct, count, len(servers), "%s servers", state)
	}, patience, listPollTime)
}

// match is an allocated server, as its players know it.
type match struct {
	namespace, name, address string
	pod                      types.UID
}

// allocator asks for a server of the namespace's Fleet.
type allocator func(ctx context.Context, namespace string) (match, error)

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// overGRPC allocates as a matchmaker does: from outside, with the certificates that the install made.
func (c *cluster) overGRPC(t *testing.T) allocator {
	identity := c.secret(t, "default", "allocator-client.default").Data
	pair, err := tls.X509KeyPair(identity[corev1.TLSCertKey], identity[corev1.TLSPrivateKeyKey])
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(c.secret(t, system, "allocator-tls-ca").Data["tls-ca.crt"]))
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots, ServerName: "agones-allocator"}
	connection, err := grpc.NewClient(hostPort(c.nodePort(t, "agones-allocator")), grpc.WithTransportCredentials(credentials.NewTLS(config)))
	require.NoError(t, err)
	t.Cleanup(func() { connection.Close() })

	return func(ctx context.Context, namespace string) (match, error) {
		selector := &allocation.GameServerSelector{MatchLabels: map[string]string{names.FleetLabel: fleetName}}
		reply, err := allocation.NewAllocationServiceClient(connection).Allocate(ctx,
			&allocation.AllocationRequest{Namespace: namespace, GameServerSelectors: []*allocation.GameServerSelector{selector}})
		if err != nil {
			return match{}, fmt.Errorf("over gRPC: %w", err)
		}
		return match{namespace: namespace, name: reply.GameServerName, address: hostPort(reply.Address, reply.Ports[0].Port)}, nil
	}
}

// overKubernetes allocates through the aggregated API.
func (c *cluster) overKubernetes(ctx context.Context, namespace string) (match, error) {
	request := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "allocation.agones.dev/v1", "kind": "GameServerAllocation",
		"metadata": map[string]any{"namespace": namespace},
		"spec":     map[string]any{"selectors": []any{map[string]any{"matchLabels": map[string]any{names.FleetLabel: fleetName}}}},
	}}
	if err := c.Create(ctx, request); err != nil {
		return match{}, fmt.Errorf("over Kubernetes: %w", err)
	}
	status := request.Object["status"].(map[string]any)
	if status["state"] != names.Allocated {
		return match{}, fmt.Errorf("over Kubernetes: the state is %v", status["state"])
	}
	port := status["ports"].([]any)[0].(map[string]any)["port"].(int64)
	return match{namespace: namespace, name: status["gameServerName"].(string), address: hostPort(status["address"].(string), int32(port))}, nil
}

// begin allocates a server and checks that its game answers.
func (c *cluster) begin(t *testing.T, allocate allocator, namespace string) match {
	t.Helper()
	var m match
	// A server is offered a moment after its Ready is stored.
	eventually(t, func(ct *assert.CollectT) {
		var err error
		m, err = allocate(t.Context(), namespace)
		assert.NoError(ct, err)
	})
	m.pod = c.podOf(t, m).UID
	m.tell(t, "hello")
	return m
}

// play starts a Fleet of one in a new namespace, and a match on it.
func (c *cluster) play(t *testing.T) match {
	namespace := c.namespace(t)
	c.startFleet(t, namespace, game{replicas: 1})
	return c.begin(t, c.overGRPC(t), namespace)
}

func (c *cluster) podOf(t *testing.T, m match) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta(m.namespace, m.name)}
	require.True(t, c.exists(t, pod), "the Pod of %s is gone", m.name)
	return pod
}

func (m match) server() *agonesv1.GameServer {
	return &agonesv1.GameServer{ObjectMeta: meta(m.namespace, m.name)}
}

// exchange sends a datagram until it is answered, a few times at most.
func exchange(address, text string) (string, error) {
	connection, err := net.Dial("udp", address)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	reply := make([]byte, 2048)
	for range 3 {
		if err = connection.SetDeadline(time.Now().Add(10 * time.Second)); err != nil {
			break
		}
		if _, err = connection.Write([]byte(text)); err != nil {
			continue
		}
		var n int
		if n, err = connection.Read(reply); err == nil {
			return string(reply[:n]), nil
		}
	}
	return "", err
}

func (m match) ask(command string) error {
	reply, err := exchange(m.address, command)
	if err == nil && strings.HasPrefix(reply, "ERROR") {
		return fmt.Errorf("%s answered %s with %s", m.name, command, reply)
	}
	return err
}

func (m match) tell(t *testing.T, command string) {
	t.Helper()
	require.NoError(t, m.ask(command), "telling %s %s", m.name, command)
}

// requireManaged checks that what each game says through its SDK is stored.
func (c *cluster) requireManaged(t *testing.T, matches ...match) {
	t.Helper()
	value := strconv.FormatInt(time.Now().UnixNano(), 36)
	for _, m := range matches {
		m.tell(t, "LABEL round "+value)
	}
	for _, m := range matches {
		eventually(t, func(ct *assert.CollectT) {
			server := m.server()
			require.NoError(ct, c.Get(t.Context(), client.ObjectKeyFromObject(server), server))
			assert.Equal(ct, value, server.Labels[names.SDKPrefix+"round"], m.name)
		})
	}
}

// hold starts a Fleet in a new namespace, and matches on it that are to outlive whatever follows.
func (c *cluster) hold(t *testing.T, matches, idle int) (namespace string) {
	namespace = c.namespace(t)
	c.startFleet(t, namespace, game{replicas: matches + idle})
	allocate := c.overGRPC(t)
	for range matches {
		c.held = append(c.held, c.begin(t, allocate, namespace))
	}
	return namespace
}

func (c *cluster) requireHeld(t *testing.T) {
	t.Helper()
	for _, m := range c.held {
		c.requireUndisturbed(t, m)
	}
}

// requireUndisturbed checks that a match goes on in the very containers in which it began.
func (c *cluster) requireUndisturbed(t *testing.T, m match) {
	t.Helper()
	server, pod := m.server(), c.podOf(t, m)
	require.True(t, c.exists(t, server), m.name)
	require.Equal(t, names.Allocated, server.Status.State, m.name)
	require.Equal(t, m.pod, pod.UID, m.name)
	require.Nil(t, pod.DeletionTimestamp, m.name)
	for _, container := range append(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses...) {
		require.Zero(t, container.RestartCount, "%s of %s", container.Name, m.name)
	}
	m.tell(t, "hello")
}

// requireEnding waits until a server and its Pod are gone, and checks the cause that outlives them.
func (c *cluster) requireEnding(t *testing.T, m match, cause string) {
	t.Helper()
	c.awaitGone(t, m.server())
	c.awaitGone(t, &corev1.Pod{ObjectMeta: meta(m.namespace, m.name)})
	var events corev1.EventList
	eventually(t, func(ct *assert.CollectT) {
		require.NoError(ct, c.List(t.Context(), &events, client.InNamespace(m.namespace), client.HasLabels{names.EndingLabel},
			client.MatchingFields{"involvedObject.name": m.name}))
		assert.Len(ct, events.Items, 1)
	})
	require.Equal(t, cause, events.Items[0].Reason, events.Items[0].Message)
}
