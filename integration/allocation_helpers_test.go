package integration

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
)

// allocationSeat asks for a place on a used server if there is one, and on a fresh one otherwise.
const allocationSeat = `
	"gameServerSelectors": [
		{"gameServerState": "Allocated", "counters": {"rooms": {"minAvailable": 1}}},
		{"gameServerState": "Ready", "counters": {"rooms": {"minAvailable": 1}}}],
	"counters": {"rooms": {"action": "Increment", "amount": 1}}`

func allocationRooms(capacity int64) testenv.Option {
	return func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Counters = map[string]agonesv1.CounterStatus{"rooms": {Capacity: capacity}}
	}
}

// allocationRequest is a request in the test's namespace, with these JSON fields.
func allocationRequest(env *testenv.Env, fields ...string) *allocation.AllocationRequest {
	request := &allocation.AllocationRequest{}
	require.NoError(env.T, protojson.Unmarshal([]byte("{"+strings.Join(fields, ",")+"}"), request))
	request.Namespace = env.Namespace
	return request
}

func allocationMust(env *testenv.Env, allocator int, request *allocation.AllocationRequest) *allocation.AllocationResponse {
	env.T.Helper()
	response, err := env.Allocator(allocator).Allocate(allocationContext(env.T), request)
	require.NoError(env.T, err)
	return response
}

func allocationContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	t.Cleanup(cancel)
	return ctx
}

// allocationBurst has clients, spread over the allocators, each repeat a request. It counts the replies by server.
func allocationBurst(env *testenv.Env, clients, each int, request *allocation.AllocationRequest) map[string]int {
	env.T.Helper()
	served := make(chan string, clients*each)
	group, ctx := errgroup.WithContext(allocationContext(env.T))
	for i := range clients {
		allocator := env.Allocator(i)
		group.Go(func() error {
			for range each {
				response, err := allocator.Allocate(ctx, request)
				if err != nil {
					return err
				}
				served <- response.GameServerName
			}
			return nil
		})
	}
	require.NoError(env.T, group.Wait())
	close(served)
	counts := map[string]int{}
	for name := range served {
		counts[name]++
	}
	return counts
}

func allocationRefused(t require.TestingT, err error, code codes.Code, reason string) {
	require.Equal(t, code, status.Code(err), "%v", err)
	require.NotEmpty(t, status.Convert(err).Details())
	assert.Equal(t, reason, status.Convert(err).Details()[0].(*errdetails.ErrorInfo).Reason, "%v", err)
}

func allocationPost(env *testenv.Env, body string) (code int, reply string) {
	body = strings.ReplaceAll(body, "NAMESPACE", env.Namespace)
	response, err := http.Post(env.AllocatorHTTP[0]+"/gameserverallocation", "application/json", strings.NewReader(body))
	require.NoError(env.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(env.T, err)
	return response.StatusCode, string(text)
}

// allocationMetric is the value of one series of the first allocator, or 0 if there is none.
func allocationMetric(t require.TestingT, env *testenv.Env, series string) float64 {
	page := testenv.Fetch(t, "http://"+env.Replica("allocator-0").Metrics+"/metrics")
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(page)
	if found == nil {
		return 0
	}
	value, err := strconv.ParseFloat(found[1], 64)
	require.NoError(t, err)
	return value
}
