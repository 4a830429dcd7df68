package integration

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/sdk"
)

// sdkTarget is something that serves the SDK. The test plays the game.
type sdkTarget struct {
	grpc, http string
	game       *sdk.Client
	// env and gs are nil in local mode.
	env *testenv.Env
	gs  *agonesv1.GameServer
}

func sdkValues(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
	spec.Counters = map[string]agonesv1.CounterStatus{"rooms": {Capacity: 64}}
	spec.Lists = map[string]agonesv1.ListStatus{"players": {Capacity: 20}}
}

func sdkLocal(t *testing.T) *sdkTarget {
	gs := testenv.GameServer("arena", sdkValues)
	gs.APIVersion, gs.Kind = "agones.dev/v1", "GameServer"
	manifest, err := yaml.Marshal(gs)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "gameserver.yaml")
	require.NoError(t, os.WriteFile(file, manifest, 0o600))
	return sdkConnect(t, sdkRun(t, "stadion-sidecar", "--local", "--file", file), nil, nil)
}

func sdkDevServer(t *testing.T) *sdkTarget {
	env := testenv.ProcessAlone(t) // The caller has chosen whether to run in parallel.
	gs := testenv.GameServer("arena", sdkValues)
	gs.Annotations = map[string]string{names.DevAddressAnnotation: "127.0.0.1"}
	gs.Spec.Ports[0].PortPolicy, gs.Spec.Ports[0].HostPort = agonesv1.Static, 7654
	env.Create(gs)
	return sdkConnect(t, sdkRun(t, "stadion", "sdk", gs.Name, "--kubeconfig", env.Kubeconfig, "-n", env.Namespace), env, gs)
}

// sdkStandalone starts a Pod whose own game only pings.
func sdkStandalone(t *testing.T) *sdkTarget {
	env := testenv.ProcessAlone(t) // The caller has chosen whether to run in parallel.
	gs := testenv.GameServer("arena", sdkValues, testenv.Args("--ready=false"))
	env.Create(gs)
	env.AwaitState(gs, names.Scheduled)
	return sdkOf(env, gs)
}

func sdkOf(env *testenv.Env, gs *agonesv1.GameServer) *sdkTarget {
	return sdkConnect(env.T, env.Dir.ContainerLog(env.Namespace, gs.Name, names.SidecarContainer), env, gs)
}

// sdkRun starts a program on free ports until the test ends, and returns the file that it logs to.
func sdkRun(t *testing.T, program string, args ...string) string {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	command := exec.CommandContext(t.Context(), testenv.Bin(program), append(args, "--grpc-port=0", "--http-port=0")...)
	command.Stdout, command.Stderr = log, log
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	return log.Name()
}

var sdkServing = regexp.MustCompile(`Serving the SDK.*?(127\.0\.0\.1:\d+).*?(127\.0\.0\.1:\d+)`)

// sdkConnect learns the SDK's ports from a log.
func sdkConnect(t *testing.T, log string, env *testenv.Env, gs *agonesv1.GameServer) *sdkTarget {
	s := &sdkTarget{env: env, gs: gs}
	testenv.Eventually(t, func(c *assert.CollectT) {
		text, _ := os.ReadFile(log)
		found := sdkServing.FindStringSubmatch(string(text))
		require.NotNil(c, found, string(text))
		s.grpc, s.http = found[1], "http://"+found[2]
	})
	s.game = s.dial(t)
	s.await(t, func(*sdk.GameServer) bool { return true })
	return s
}

func (s *sdkTarget) dial(t *testing.T) *sdk.Client {
	game, err := sdk.Dial(s.grpc)
	require.NoError(t, err)
	t.Cleanup(func() { game.Close() })
	return game
}

func sdkIs(state string) func(*sdk.GameServer) bool {
	return func(gs *sdk.GameServer) bool { return gs.GetStatus().GetState() == state }
}

// await returns a stored version for which the condition holds.
func (s *sdkTarget) await(t *testing.T, condition func(*sdk.GameServer) bool) (gs *sdk.GameServer) {
	t.Helper()
	testenv.Eventually(t, func(c *assert.CollectT) {
		var err error
		gs, err = s.game.GameServer(t.Context())
		require.NoError(c, err)
		require.True(c, condition(gs), "%.1000s", gs)
	})
	return gs
}

// request asks for the namespace's one server, whether it is Ready or Allocated, and labels it with a match.
func (s *sdkTarget) request(match string) *allocation.AllocationRequest {
	request := s.env.Request(nil)
	request.GameServerSelectors = append(request.GameServerSelectors, &allocation.GameServerSelector{GameServerState: allocation.GameServerSelector_ALLOCATED})
	request.Metadata = &allocation.MetaPatch{Labels: map[string]string{"match": match}}
	request.WaitSeconds = 50
	return request
}

// allocate takes one of the server's rooms from outside.
func (s *sdkTarget) allocate(t *testing.T, match string) {
	t.Helper()
	if s.env == nil {
		s.curl(t, "POST", "/local/allocate", `{"labels":{"match":"`+match+`"},"counters":{"rooms":{"countDiff":1}}}`)
		return
	}
	request := s.request(match)
	request.Counters = map[string]*allocation.CounterAction{"rooms": {Action: wrapperspb.String("Increment"), Amount: wrapperspb.Int64(1)}}
	_, err := s.env.Allocator(0).Allocate(t.Context(), request)
	require.NoError(t, err)
}

// signal sends a signal to the Pod's sidecar.
func (s *sdkTarget) signal(t *testing.T, signal syscall.Signal) int {
	text, err := os.ReadFile(s.env.Dir.ContainerPid(string(s.env.Pod(s.gs.Name).UID), names.SidecarContainer))
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(text))[0])
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, signal))
	return pid
}

// sdkWatch is a watch on a connection of its own.
type sdkWatch struct {
	client   *sdk.Client
	versions chan *sdk.GameServer
	last     *sdk.GameServer
}

func (s *sdkTarget) watch(t *testing.T) *sdkWatch {
	w := &sdkWatch{client: s.dial(t), versions: make(chan *sdk.GameServer, 4096)}
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), 2*testenv.Patience)
		defer cancel()
		defer close(w.versions)
		_ = w.client.Watch(ctx, func(gs *sdk.GameServer) { w.versions <- gs })
	}()
	return w
}

func (w *sdkWatch) next(t *testing.T) *sdk.GameServer {
	t.Helper()
	w.last = <-w.versions
	require.NotNil(t, w.last, "the watch ended")
	return w.last
}

func (w *sdkWatch) nextState(t *testing.T) string {
	t.Helper()
	for before := w.last.GetStatus().GetState(); ; {
		if state := w.next(t).GetStatus().GetState(); state != before {
			return state
		}
	}
}
