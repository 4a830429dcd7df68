package integration

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/alpha"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/sdk"
)

// One suite, for everything that serves the SDK. Each server has an empty counter "rooms" of 64 and an empty list
// "players" of 20.
func TestSDKContract(t *testing.T) {
	t.Parallel()
	kinds := map[string]func(*testing.T) *sdkTarget{"local mode": sdkLocal, "dev-address server": sdkDevServer, "sidecar": sdkStandalone}
	for kind, start := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			// Each part leaves the server as the next can use it.
			_ = t.Run("an illegal label blocks no later one", s.checkMetadata) &&
				t.Run("counters and lists over curl", s.checkValuesOverREST) &&
				t.Run("broken rules have Agones' texts", s.checkRules) &&
				t.Run("players", s.checkPlayers) &&
				t.Run("a whole life", s.checkLife)
		})
	}
}

func sdkRefused(t *testing.T, err error, code codes.Code, text string) {
	t.Helper()
	assert.Equal(t, code, status.Code(err), err)
	assert.ErrorContains(t, err, text)
}

func (s *sdkTarget) checkMetadata(t *testing.T) {
	ctx := t.Context()
	sdkRefused(t, s.game.SetLabel(ctx, "map", "two words"), codes.InvalidArgument, "invalid label")
	sdkRefused(t, s.game.SetLabel(ctx, strings.Repeat("k", 60), "a"), codes.InvalidArgument, "invalid label")
	sdkRefused(t, s.game.SetAnnotation(ctx, "a/b", "c"), codes.InvalidArgument, "invalid annotation")
	sdkRefused(t, s.game.SetAnnotation(ctx, "replay", strings.Repeat("x", 300_000)), codes.InvalidArgument, "invalid annotation")
	require.NoError(t, s.game.SetLabel(ctx, strings.Repeat("k", 59), "longest"))
	require.NoError(t, s.game.SetAnnotation(ctx, "note", "<b>zoë</b>\n"))

	meta := s.await(t, func(gs *sdk.GameServer) bool {
		return gs.GetObjectMeta().GetAnnotations()[names.SDKPrefix+"note"] != ""
	}).GetObjectMeta()
	assert.Equal(t, "longest", meta.GetLabels()[names.SDKPrefix+strings.Repeat("k", 59)])
	assert.Equal(t, "<b>zoë</b>\n", meta.GetAnnotations()[names.SDKPrefix+"note"])
	assert.NotContains(t, meta.GetAnnotations(), names.LedgerAnnotation)
}

func (s *sdkTarget) curl(t *testing.T, verb, path, body string) string {
	t.Helper()
	reply, err := exec.CommandContext(t.Context(), "curl", "-sS", "--noproxy", "*", "--fail-with-body", "-X", verb, "-d", body, s.http+path).CombinedOutput()
	require.NoError(t, err, "%s %s: %s", verb, path, reply)
	return string(reply)
}

func (s *sdkTarget) checkValuesOverREST(t *testing.T) {
	const list, counter = "/v1beta1/lists/players", "/v1beta1/counters/rooms"
	for _, step := range []struct{ verb, path, body, want string }{
		{"POST", list + ":addValue", `{"value":"ada"}`, `{"name":"players","capacity":"20","values":["ada"]}`},
		{"POST", list + ":removeValue", `{"value":"ada"}`, `{"name":"players","capacity":"20","values":[]}`},
		{"POST", list + ":addValue", `{"value":"bob"}`, `{"name":"players","capacity":"20","values":["bob"]}`},
		{"PATCH", list, `{"capacity":30}`, `{"name":"players","capacity":"30","values":["bob"]}`},
		{"PATCH", counter, `{"count":"5"}`, `{"name":"rooms","count":"5","capacity":"64"}`},
	} {
		assert.JSONEq(t, step.want, s.curl(t, step.verb, step.path, step.body))
		path, _, _ := strings.Cut(step.path, ":")
		assert.JSONEq(t, step.want, s.curl(t, "GET", path, ""), "an immediate read agrees")
	}
	stored := s.await(t, func(gs *sdk.GameServer) bool { return gs.GetStatus().GetCounters()["rooms"].GetCount() == 5 })
	assert.EqualValues(t, 30, stored.GetStatus().GetLists()["players"].GetCapacity())
	assert.Equal(t, []string{"bob"}, stored.GetStatus().GetLists()["players"].GetValues())
}

func (s *sdkTarget) checkRules(t *testing.T) {
	ctx := t.Context()
	failure := func(_ any, err error) error { return err }
	for _, c := range []struct {
		err  error
		text string
	}{
		{failure(s.game.AddToCounter(ctx, "rooms", 60)), "out of range. Count must be within range [0,Capacity]. Found Count: 65, Capacity: 64"},
		{failure(s.game.AddToCounter(ctx, "rooms", 0)), "invalid argument"},
		{failure(s.game.SetCounterCapacity(ctx, "rooms", -1)), "out of range. Capacity must be greater than or equal to 0. Found Capacity: -1"},
		{failure(s.game.Counter(ctx, "none")), "counter not found: none"},
		{failure(s.game.SetListCapacity(ctx, "players", 1001)), "out of range. Capacity must be within range [0,1000]. Found Capacity: 1001"},
		{failure(s.game.AddToList(ctx, "players", "bob")), "already exists"},
		{failure(s.game.RemoveFromList(ctx, "players", "eve")), "not found: value eve not in list players"},
	} {
		sdkRefused(t, c.err, codes.Unknown, c.text)
	}
	require.NoError(t, failure(s.game.SetListCapacity(ctx, "players", 1)))
	sdkRefused(t, failure(s.game.AddToList(ctx, "players", "eve")), codes.Unknown, "out of range. No available capacity. Current Capacity: 1, List Size: 1")
}

func (s *sdkTarget) checkPlayers(t *testing.T) {
	assert.JSONEq(t, `{}`, s.curl(t, "PUT", "/alpha/player/capacity", `{"count":1}`))
	assert.JSONEq(t, `{"bool":true}`, s.curl(t, "POST", "/alpha/player/connect", `{"playerID":"ada"}`))
	assert.JSONEq(t, `{"bool":false}`, s.curl(t, "POST", "/alpha/player/connect", `{"playerID":"ada"}`))
	_, err := s.game.Players().PlayerConnect(t.Context(), &alpha.PlayerID{PlayerID: "bob"})
	sdkRefused(t, err, codes.Unknown, "at capacity")
	s.await(t, func(gs *sdk.GameServer) bool { return gs.GetStatus().GetPlayers().GetCount() == 1 })
	assert.JSONEq(t, `{"bool":true}`, s.curl(t, "POST", "/alpha/player/disconnect", `{"playerID":"ada"}`))
	assert.JSONEq(t, `{"list":[]}`, s.curl(t, "GET", "/alpha/player/connected", ""))
}

func (s *sdkTarget) checkLife(t *testing.T) {
	ctx := t.Context()
	require.NoError(t, s.game.Ready(ctx))
	s.await(t, sdkIs(names.Ready))
	watch := s.watch(t)
	assert.Equal(t, names.Ready, watch.nextState(t))

	s.allocate(t, "first")
	assert.Equal(t, names.Allocated, watch.nextState(t))
	assert.Equal(t, "first", watch.last.GetObjectMeta().GetLabels()["match"])
	counter, err := s.game.AddToCounter(ctx, "rooms", 1)
	require.NoError(t, err)
	assert.EqualValues(t, 7, counter.GetCount(), "the allocation added one too")
	during := s.await(t, func(gs *sdk.GameServer) bool { return gs.GetStatus().GetCounters()["rooms"].GetCount() == 7 })
	assert.Equal(t, names.Allocated, during.GetStatus().GetState(), "it stays so until the game says otherwise")

	s.curl(t, "POST", "/health", "{}")
	s.curl(t, "POST", "/ready", "{}")
	assert.Equal(t, names.Ready, watch.nextState(t))
	require.NoError(t, s.game.Reserve(ctx, time.Second))
	assert.Equal(t, names.Reserved, watch.nextState(t))
	assert.Equal(t, names.Ready, watch.nextState(t))
	s.curl(t, "POST", "/allocate", "{}")
	assert.Equal(t, names.Allocated, watch.nextState(t))
	assert.NotEqual(t, during.GetObjectMeta().GetAnnotations()[names.LastAllocatedAnnotation],
		watch.last.GetObjectMeta().GetAnnotations()[names.LastAllocatedAnnotation])
	require.NoError(t, s.game.Shutdown(ctx))
	assert.Equal(t, names.Shutdown, watch.nextState(t))
}

func TestAgonesNodeSDKMakesEveryCallOnASidecar(t *testing.T) {
	t.Parallel()
	require.DirExists(t, "testdata/node-sdk/node_modules", `run "make sdk-clients"`)
	s := sdkStandalone(t)
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	node := exec.CommandContext(ctx, "node", "testdata/node-sdk/drive.js")
	node.Env = append(os.Environ(), fmt.Sprintf("%s=%s", names.SDKGRPCPortEnv, s.grpc[strings.LastIndex(s.grpc, ":")+1:]), "no_grpc_proxy=localhost")
	output, err := node.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Contains(t, string(output), "every call was made")
}

func TestCurlMakesEveryCallOnASidecar(t *testing.T) {
	t.Parallel()
	s := sdkStandalone(t)
	watch := exec.CommandContext(t.Context(), "curl", "-sSN", "--noproxy", "*", "--max-time", "180", s.http+"/watch/gameserver")
	output, err := watch.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, watch.Start())
	t.Cleanup(func() { _ = watch.Wait() })
	lines := bufio.NewScanner(output)
	awaitLine := func(text string) {
		for !strings.Contains(lines.Text(), text) {
			require.True(t, lines.Scan(), "the watch ended before %s", text)
		}
	}
	awaitLine(`"state":"Scheduled"`)

	s.checkValuesOverREST(t)
	s.checkPlayers(t)
	for path, want := range map[string]string{"capacity": `{"count":"1"}`, "count": `{"count":"0"}`, "connected/ada": `{"bool":false}`} {
		assert.JSONEq(t, want, s.curl(t, "GET", "/alpha/player/"+path, ""))
	}
	for _, step := range []struct{ verb, path, body, seen string }{
		{"POST", "/health", `{}`, ""},
		{"PUT", "/metadata/label", `{"key":"map","value":"dust"}`, `"agones.dev/sdk-map":"dust"`},
		{"PUT", "/metadata/annotation", `{"key":"note","value":"a b"}`, `"agones.dev/sdk-note":"a b"`},
		{"POST", "/ready", `{}`, `"state":"Ready"`},
		{"POST", "/reserve", `{"seconds":0}`, `"state":"Reserved"`},
		{"POST", "/allocate", `{}`, `"state":"Allocated"`},
	} {
		assert.JSONEq(t, `{}`, s.curl(t, step.verb, step.path, step.body))
		awaitLine(step.seen)
		assert.Contains(t, s.curl(t, "GET", "/gameserver", ""), step.seen)
	}
	s.curl(t, "POST", "/shutdown", `{}`)
	awaitLine(`"state":"Shutdown"`)
	s.env.AwaitGone(s.gs)
}
