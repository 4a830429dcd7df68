package integration

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/manifest"
	"stadion.dev/stadion/internal/manifest/apply"
)

func devApply(env *testenv.Env, text string) error {
	documents, err := manifest.Parse("test.yaml", []byte(text))
	require.NoError(env.T, err)
	return apply.Documents(env.T.Context(), env.Client, env.Namespace, documents)
}

func TestFiftyClientsOnThreeAllocatorsTakeEveryServerOnce(t *testing.T) {
	const clients = 50
	each := 8
	if testenv.Long() {
		each = 80
	}
	// A cluster of its own is thrown away at once, where clearing so many servers would slow the next tests.
	env := testenv.Private(t, nil, "--nodes=simulated", "--allocators=3", "--redis="+testenv.StartRedis(t).Address)
	fleet := testenv.Fleet("all", int32(clients*each))
	env.Create(fleet)
	// Each step has a wait's whole patience.
	for ready := 200; ready <= clients*each; ready += 200 {
		env.Await(fleet, func(c *assert.CollectT) { require.GreaterOrEqual(c, int(fleet.Status.ReadyReplicas), ready) })
	}

	var taken sync.Map
	var running sync.WaitGroup
	for n := range clients {
		allocator := env.Allocator(n)
		running.Go(func() {
			for range each {
				if reply, err := allocator.Allocate(t.Context(), env.Request(nil)); assert.NoError(t, err) {
					_, twice := taken.LoadOrStore(reply.GetGameServerName(), true)
					assert.False(t, twice, "%s was given out twice", reply.GetGameServerName())
				}
			}
		})
	}
	running.Wait()

	for n := range env.AllocatorGRPC {
		_, err := env.Allocator(n).Allocate(t.Context(), env.Request(nil))
		require.Equal(t, codes.ResourceExhausted, status.Code(err), err)
	}
	require.Equal(t, clients*each, len(env.Servers(names.Allocated)))
}

func TestApplyReportsARefusalWithItsDocumentAndField(t *testing.T) {
	env := testenv.Simulated(t)
	example, err := os.ReadFile(testenv.Root + "/deploy/examples/fleet.yaml")
	require.NoError(t, err)
	edited := func(from, to string) string {
		return strings.NewReplacer("  namespace: default\n", "", from, to).Replace(string(example))
	}
	require.Regexp(t, `test.yaml, document 1: .*spec.template.spec.ports\[0\].containerPort`, devApply(env, edited("containerPort: 7654", "protocol: UDP")))
	require.Regexp(t, `test.yaml, document 2: .*unknown field "spec.policy.buffer.size"`, devApply(env, edited("bufferSize: 2", "size: 2")))

	// The Fleet exists by now, and is merged.
	require.NoError(t, devApply(env, edited("bufferSize: 2", "bufferSize: 3")))
	env.AwaitServers(3, names.Ready)
}

func TestWebhooksServeWithEitherHealthReplicaDown(t *testing.T) {
	env := testenv.SimulatedAlone(t)
	for _, replica := range []string{"health-0", "health-1"} {
		address, resume := env.Replica(replica), env.Stop(syscall.SIGKILL, replica)
		env.Create(testenv.GameServer("without-" + replica))
		resume()
		testenv.Fetch(t, "http://"+address.Metrics+"/ready")
	}
}

func TestASimulatedGameEndsItsMatchAsAnnotated(t *testing.T) {
	env := testenv.Simulated(t)
	short := testenv.Annotate(devenv.MatchLength, "100ms")
	reused := env.ReadyServer("reused", short, testenv.Annotate(devenv.MatchEnd, names.Ready))
	for range 2 {
		require.Equal(t, reused.Name, env.Allocate(nil).GetGameServerName())
		env.AwaitState(reused, names.Ready)
	}
	env.Delete(reused)
	env.AwaitGone(reused)

	once := env.ReadyServer("once", short)
	env.Allocate(nil)
	env.AwaitEvent(once.Name, names.CauseSDKShutdown)
}

func TestAnImageWithNoProgramWaitsAndNamesTheFlag(t *testing.T) {
	env := testenv.Process(t)
	server := testenv.GameServer("unknown", func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].Image = "registry.example/studio/game:1"
	})
	env.Create(server)
	pod := env.Pod(server.Name)
	env.Await(pod, func(c *assert.CollectT) {
		require.Len(c, pod.Status.ContainerStatuses, 1)
		require.NotNil(c, pod.Status.ContainerStatuses[0].State.Waiting)
		require.Contains(c, pod.Status.ContainerStatuses[0].State.Waiting.Message, "--image registry.example/studio/game=PATH")
	})
	env.Delete(server)
	env.AwaitGone(pod)
}

func TestAProcessPodStartsAndStopsInTheKubeletsOrder(t *testing.T) {
	env := testenv.Process(t)
	journal := t.TempDir() + "/journal"
	require.NoError(t, devApply(env, fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {map: desert}
---
apiVersion: v1
kind: Pod
metadata: {name: order}
spec:
  terminationGracePeriodSeconds: 1
  initContainers:
    - {name: setup, image: sh, args: [-c, 'echo setup >>%[1]s']}
    - name: helper
      image: sh
      restartPolicy: Always
      args: [-c, 'trap "kill -0 $$(cat %[1]s.pid) || echo helper stops last >>%[1]s; exit" TERM; touch %[1]s.up; sleep 600 & wait']
  containers:
    - name: stubborn
      image: sh
      env:
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: MAP, valueFrom: {configMapKeyRef: {name: settings, key: map}}}
      args:
        - -c
        - |
          trap "echo ignores SIGTERM >>%[1]s" TERM
          echo $$$$ >%[1]s.pid
          until [ -e %[1]s.up ]; do sleep 0.1; done
          echo $(POD) $MAP >>%[1]s
          while :; do sleep 600 & wait; done
`, journal)))
	read := func() string {
		data, _ := os.ReadFile(journal)
		return string(data)
	}
	testenv.Eventually(t, func(c *assert.CollectT) { require.Equal(c, "setup\norder desert\n", read()) })

	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "order", Namespace: env.Namespace}}
	env.Delete(pod)
	env.AwaitGone(pod)
	require.Equal(t, "setup\norder desert\nignores SIGTERM\nhelper stops last\n", read())
}
