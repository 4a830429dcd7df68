package testenv

import (
	"context"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
)

// Option changes a server's spec or its Pod template.
type Option func(spec *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec)

// Args gives example-game flags.
func Args(args ...string) Option {
	return func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) { pod.Spec.Containers[0].Args = args }
}

// Annotate annotates the Pod. The annotations in package devenv direct a simulated game.
func Annotate(key, value string) Option {
	return func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value)
	}
}

// Spec is that of example-game with one Dynamic port.
func Spec(options ...Option) agonesv1.GameServerSpec {
	spec := agonesv1.GameServerSpec{Ports: []agonesv1.GameServerPort{{Name: "default", ContainerPort: 7654}}}
	pod := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "game", Image: "example-game"}}}}
	for _, option := range options {
		option(&spec, &pod)
	}
	spec.Template = agonesv1.NewPodTemplate(pod)
	return spec
}

// GameServer returns a server to create.
func GameServer(name string, options ...Option) *agonesv1.GameServer {
	return &agonesv1.GameServer{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: Spec(options...)}
}

// Fleet returns a Fleet to create.
func Fleet(name string, replicas int32, options ...Option) *agonesv1.Fleet {
	fleet := &agonesv1.Fleet{ObjectMeta: metav1.ObjectMeta{Name: name}}
	fleet.Spec.Replicas, fleet.Spec.Template.Spec = replicas, Spec(options...)
	return fleet
}

// ReadyServer creates a server, and waits until it is Ready.
func (e *Env) ReadyServer(name string, options ...Option) *agonesv1.GameServer {
	e.T.Helper()
	gs := GameServer(name, options...)
	e.Create(gs)
	e.AwaitState(gs, names.Ready)
	return gs
}

// ReadyFleet creates a Fleet, and waits until all its servers are Ready.
func (e *Env) ReadyFleet(name string, replicas int32, options ...Option) *agonesv1.Fleet {
	e.T.Helper()
	fleet := Fleet(name, replicas, options...)
	e.Create(fleet)
	e.Await(fleet, func(c *assert.CollectT) { require.Equal(c, replicas, fleet.Status.ReadyReplicas) })
	return fleet
}

// AwaitState reads the server until it is in the state.
func (e *Env) AwaitState(gs *agonesv1.GameServer, state string) {
	e.T.Helper()
	e.Await(gs, func(c *assert.CollectT) { require.Equal(c, state, gs.Status.State) })
}

// Servers returns the namespace's servers that are not being deleted; only those in the state, unless that is empty.
func (e *Env) Servers(state string) (servers []*agonesv1.GameServer) {
	e.T.Helper()
	var list agonesv1.GameServerList
	assert.NoError(e.T, e.Client.List(context.Background(), &list, client.InNamespace(e.Namespace)))
	for i := range list.Items {
		if gs := &list.Items[i]; gs.DeletionTimestamp == nil && (state == "" || gs.Status.State == state) {
			servers = append(servers, gs)
		}
	}
	return servers
}

// AwaitServers waits until exactly so many servers are in the state, and returns them.
func (e *Env) AwaitServers(count int, state string) (servers []*agonesv1.GameServer) {
	e.T.Helper()
	Eventually(e.T, func(c *assert.CollectT) {
		servers = e.Servers(state)
		require.Equal(c, count, len(servers), "servers that are %s", state)
	})
	return servers
}

// Pod reads a server's Pod, waiting until there is one.
func (e *Env) Pod(name string) *corev1.Pod {
	e.T.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}
	e.Await(pod, func(*assert.CollectT) {})
	return pod
}

// Say sends a text to a server's example-game, and returns the reply.
func (e *Env) Say(gs *agonesv1.GameServer, text string) string {
	e.T.Helper()
	return e.SayTo(gs.Status.Address, gs.Status.Ports[0].Port, text)
}

// AwaitSession waits until a server's sidecar has found health again, which its back-off can delay by seconds. Until
// then a game's Shutdown is only queued, and its exit may be seen first.
func (e *Env) AwaitSession(gs *agonesv1.GameServer) {
	e.T.Helper()
	e.Say(gs, "LABEL session back")
	e.Await(gs, func(c *assert.CollectT) { require.Equal(c, "back", gs.Labels[names.SDKPrefix+"session"]) })
}

// SayTo is Say for an address and port. It repeats the text only while nothing listens there.
func (e *Env) SayTo(address string, port int32, text string) (reply string) {
	e.T.Helper()
	Eventually(e.T, func(c *assert.CollectT) {
		conn, err := net.Dial("udp", net.JoinHostPort(address, strconv.Itoa(int(port))))
		require.NoError(c, err)
		defer conn.Close()
		require.NoError(c, conn.SetDeadline(time.Now().Add(Patience)))
		_, err = conn.Write([]byte(text))
		require.NoError(c, err)
		buffer := make([]byte, 64<<10)
		n, err := conn.Read(buffer)
		require.NoError(c, err)
		reply = strings.TrimSpace(string(buffer[:n]))
	})
	return reply
}

func (e *Env) describeServers() {
	servers := e.Servers("")
	for _, gs := range servers[:min(len(servers), 10)] {
		e.T.Logf("%s/%s is %s: %s", gs.Namespace, gs.Name, gs.Status.State, gs.Annotations[names.HistoryAnnotation])
	}
}
