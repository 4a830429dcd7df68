package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

func TestAllocationAppliesMetadataAndActionsAndCanBeRepeatedOnAnAllocatedServer(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyFleet("other", 1)
	env.ReadyFleet("game", 1, allocationRooms(10), func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Lists = map[string]agonesv1.ListStatus{"players": {Capacity: 3, Values: []string{"a", "b"}}}
	})
	first := allocationMust(env, 0, allocationRequest(env, `"waitSeconds": 60,
		"preferredGameServerSelectors": [{"matchLabels": {"absent": "yes"}}],
		"requiredGameServerSelector": {"matchExpressions": [{"key": "agones.dev/fleet", "operator": "NotIn", "values": ["other"]}]},
		"metaPatch": {"labels": {"mode": "duel"}, "annotations": {"map": "dunes"}},
		"counters": {"rooms": {"capacity": 6, "action": "Increment", "amount": 4}, "absent": {"capacity": 1}},
		"lists": {"players": {"addValues": ["b", "c"], "deleteValues": ["a"]}}`))

	gs := testenv.GameServer(first.GameServerName)
	env.Get(gs)
	assert.Equal(t, names.Allocated, gs.Status.State)
	assert.Equal(t, gs.Status.Ports[0].Port, first.Ports[0].Port)
	assert.Equal(t, []string{gs.Status.Address, gs.Status.NodeName, "local"}, []string{first.Address, first.NodeName, first.Source})
	assert.Equal(t, agonesv1.CounterStatus{Count: 4, Capacity: 6}, gs.Status.Counters["rooms"])
	assert.Equal(t, []string{"b", "c"}, first.Lists["players"].Values)
	assert.Equal(t, []string{"duel", "dunes"}, []string{gs.Labels["mode"], first.Metadata.Annotations["map"]})
	assert.NotContains(t, first.Metadata.Annotations, names.LedgerAnnotation)
	env.AwaitEvent(gs.Name, "CounterActionError")

	const rejoin = `"gameServerSelectors": [{"gameServerState": "ALLOCATED", "lists": {"players": {"containsValue": "c"}}}]`
	again := allocationMust(env, 0, allocationRequest(env, rejoin, `"counters": {"rooms": {"action": "Decrement", "amount": 1}}`))
	assert.EqualValues(t, 3, again.Counters["rooms"].Count.Value)
	assert.NotEqual(t, first.Metadata.Annotations[names.LastAllocatedAnnotation], again.Metadata.Annotations[names.LastAllocatedAnnotation])

	_, err := env.Allocator(0).Allocate(t.Context(), allocationRequest(env, rejoin, `"lists": {"players": {"addValues": ["d", "e"]}}`))
	allocationRefused(t, err, codes.ResourceExhausted, "AllBusy")
}

func TestAllocationOfAMalformedRequestDoesNotLookLikeAnEmptyFleet(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyFleet("game", 20)

	_, err := env.Allocator(0).Allocate(t.Context(), env.Request(map[string]string{"not a key": "x"}))
	allocationRefused(t, err, codes.InvalidArgument, "Invalid")
	assert.ErrorContains(t, err, "gameServerSelectors[0]")
	for body, named := range map[string]string{
		`{"namespace": "NAMESPACE", "selectors": [{}]}`:                                   "selectors",
		`{"namespace": "NAMESPACE", "gameServerSelectors": [{"gameServerState": "Rdy"}]}`: "Rdy",
		`{"namespace": "NAMESPACE", "scheduling": 7}`:                                     "scheduling",
		`{"namespace": "NAMESPACE", "counters": {"a": {"action": "Add", "amount": 1}}}`:   "counters[a].action",
		``: "namespace",
	} {
		code, reply := allocationPost(env, body)
		assert.Equal(t, http.StatusBadRequest, code, body)
		assert.Contains(t, reply, named)
	}
	code, reply := allocationPost(env, `{"namespace": "NAMESPACE", "gameServerSelectors": [{"matchLabels": {"agones.dev/fleet": "absent"}}]}`)
	assert.Equal(t, http.StatusTooManyRequests, code)
	assert.Contains(t, reply, "NoMatch")

	assert.Len(t, allocationBurst(env, 20, 1, env.Request(nil)), 20)
	_, err = env.Allocator(0).Allocate(t.Context(), env.Request(nil))
	allocationRefused(t, err, codes.ResourceExhausted, "AllBusy")

	env.Create(testenv.GameServer("slow", testenv.Annotate(devenv.ReadyDelay, "never")))
	testenv.Eventually(t, func(c *assert.CollectT) {
		_, err := env.Allocator(0).Allocate(t.Context(), env.Request(nil))
		allocationRefused(c, err, codes.ResourceExhausted, "Starting")
	})
}

func TestAllocationFillsAUsedServerBeforeOpeningAFreshOne(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyFleet("game", 5, allocationRooms(300))
	counts := func() (found []int64) {
		for _, gs := range env.Servers(names.Allocated) {
			found = append(found, gs.Status.Counters["rooms"].Count)
		}
		slices.Sort(found)
		return found
	}
	allocationBurst(env, 25, 10, allocationRequest(env, allocationSeat))
	assert.Equal(t, []int64{250}, counts())
	allocationBurst(env, 25, 4, allocationRequest(env, allocationSeat))
	assert.Equal(t, []int64{50, 300}, counts())
}

func TestAllocationNeverCallsASharedServerFullWhileItHasRoom(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyFleet("game", 1, allocationRooms(1000))
	assert.Equal(t, []int{1000}, slices.Collect(maps.Values(allocationBurst(env, 10, 100, allocationRequest(env, allocationSeat)))))
	assert.EqualValues(t, 1000, env.Servers(names.Allocated)[0].Status.Counters["rooms"].Count)
	_, err := env.Allocator(1).Allocate(t.Context(), allocationRequest(env, allocationSeat))
	allocationRefused(t, err, codes.ResourceExhausted, "AllBusy")
}

func TestAllocationWaitsForAServerInOrderOfArrival(t *testing.T) {
	env := testenv.SimulatedAlone(t) // It reads the allocator's count of waiters.
	served := make(chan int, 3)
	for i := range 3 {
		allocator, request := env.Allocator(0), allocationRequest(env, `"waitSeconds": 80`)
		go func() {
			_, err := allocator.Allocate(t.Context(), request)
			assert.NoError(t, err)
			served <- i
		}()
		testenv.Eventually(t, func(c *assert.CollectT) {
			require.EqualValues(c, i+1, allocationMetric(c, env, "stadion_allocator_waiters"))
		})
	}
	for i := range 3 {
		env.Create(testenv.GameServer(fmt.Sprint("game-", i)))
		assert.Equal(t, i, <-served)
	}
}

func TestAllocationExamplesInTheManualWork(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyFleet("example", 3)
	page, err := os.ReadFile(filepath.Join(testenv.Root, "docs", "allocation.md"))
	require.NoError(t, err)

	for _, start := range []string{"sh\ncurl", "sh\ngrpcurl", "go\n"} {
		block := regexp.MustCompile("(?s)```" + start + ".*?```").Find(page)
		require.NotNil(t, block, start)
		language, text, _ := strings.Cut(strings.Trim(string(block), "`"), "\n")
		text = strings.ReplaceAll(text, `"default"`, `"`+env.Namespace+`"`)
		command := exec.CommandContext(t.Context(), "sh", "-c", text)
		if language == "go" {
			program := filepath.Join(t.TempDir(), "main.go")
			require.NoError(t, os.WriteFile(program, []byte(text), 0o600)) //nolint:gosec // The path is in the test's own directory.
			command = exec.CommandContext(t.Context(), "go", "run", program)
		}
		command.Dir, command.Stderr = testenv.Root, t.Output()
		command.Env = append(os.Environ(), "PATH="+filepath.Join(testenv.Root, ".tools")+":"+os.Getenv("PATH"),
			"STADION_ALLOCATOR_GRPC="+env.AllocatorGRPC[0], "STADION_ALLOCATOR_HTTP="+env.AllocatorHTTP[0])
		output, err := command.Output()
		require.NoError(t, err, start)
		assert.Contains(t, string(output), "example-", start)
		assert.Equal(t, language == "sh", json.Valid(output))
	}
	assert.Len(t, env.Servers(names.Allocated), 3)
}
