package chaos

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

var soak = flag.Duration("soak", 0, "how long to churn Fleets and matches, looking for leaks")

// seriesLifetime is longer than any service keeps a deleted Fleet's series. How many younger Fleets there are depends
// on the machine's speed, so their series are not counted.
const seriesLifetime = 12 * time.Minute

var fleetName = regexp.MustCompile(`fleet-\d+`)

// usage is what one replica holds when it has nothing to do.
type usage struct{ heapMiB, goroutines, series float64 }

func usageOf(t *testing.T, replica devenv.Replica, began map[string]time.Time) usage {
	// The heap profile collects garbage first.
	testenv.Fetch(t, "http://"+replica.Metrics+"/debug/pprof/heap?gc=1")
	page := testenv.Fetch(t, "http://"+replica.Metrics+"/metrics")
	gauge := func(name string) float64 {
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindStringSubmatch(page)[1], 64)
		require.NoError(t, err)
		return value
	}
	series := slices.DeleteFunc(strings.Split(page, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "#") || time.Since(began[fleetName.FindString(line)]) < seriesLifetime
	})
	return usage{gauge("go_memstats_heap_alloc_bytes") / (1 << 20), gauge("go_goroutines"), float64(len(series))}
}

// Each round has a namespace and a Fleet of its own, so that whatever is kept by name shows.
func TestNothingGrowsUnderChurn(t *testing.T) {
	if *soak == 0 {
		t.Skip("run by `make soak`")
	}
	t.Parallel()
	args := []string{"--nodes=simulated", "--redis=" + testenv.StartRedis(t).Address}
	for _, service := range []string{"health", "fleet", "autoscaler", "allocator"} {
		args = append(args, "--service-flag="+service+"=--pprof")
	}
	cluster := testenv.Private(t, nil, args...).Cluster
	replicas := slices.DeleteFunc(slices.Clone(cluster.Replicas), func(r devenv.Replica) bool { return r.Metrics == "" })

	samples, began, matches := map[string][]usage{}, map[string]time.Time{}, 0
	for round, end := 0, time.Now().Add(*soak); time.Now().Before(end) && !t.Failed(); round++ {
		name := fmt.Sprint("fleet-", round)
		began[name] = time.Now()
		t.Run(name, func(t *testing.T) { matches += churn(cluster.For(t), name) })
		for _, replica := range replicas {
			samples[replica.Name] = append(samples[replica.Name], usageOf(t, replica, began))
		}
	}
	for _, replica := range replicas {
		all := samples[replica.Name]
		early, late := least(all[len(all)/4:len(all)/2]), least(all[len(all)*3/4:])
		t.Logf("%s, over %d matches: from %+.4v to %+.4v", replica.Name, matches, early, late)
		assert.LessOrEqual(t, late.heapMiB, early.heapMiB*1.1+1, replica.Name)
		assert.LessOrEqual(t, late.goroutines, early.goroutines+5, replica.Name)
		assert.LessOrEqual(t, late.series, early.series*1.05, replica.Name)
	}
}

// least leaves out whatever was still being cleared away when a sample was taken.
func least(samples []usage) usage {
	low := samples[0]
	for _, s := range samples {
		low = usage{min(low.heapMiB, s.heapMiB), min(low.goroutines, s.goroutines), min(low.series, s.series)}
	}
	return low
}

func churn(env *testenv.Env, name string) (matches int) {
	fleet := testenv.Fleet(name, 10, testenv.Annotate(devenv.MatchLength, "500ms"))
	env.Create(fleet, env.Object(fmt.Sprintf(`{apiVersion: autoscaling.agones.dev/v1, kind: FleetAutoscaler, metadata: {name: %[1]s},
  spec: {fleetName: %[1]s, policy: {type: Buffer, buffer: {bufferSize: 10, maxReplicas: 100}}}}`, name)))
	client := env.Allocator(0)
	for ticks := time.Tick(200 * time.Millisecond); matches < 100; matches++ {
		request := env.Request(map[string]string{names.FleetLabel: name})
		request.WaitSeconds = 50
		_, err := client.Allocate(env.T.Context(), request)
		require.NoError(env.T, err)
		<-ticks
	}
	env.Delete(fleet)
	env.AwaitServers(0, "")
	return matches
}
