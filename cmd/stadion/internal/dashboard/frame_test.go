package dashboard

import (
	"encoding/json"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/life"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func TestTheSeriesAgreesWithCountingEachMomentByItself(t *testing.T) {
	times := sampleTimes(5*time.Minute, noon)
	states := []string{names.Scheduled, names.Ready, names.Reserved, names.Allocated, names.Shutdown}
	servers := rapid.SliceOf(rapid.Custom(func(t *rapid.T) *life.Server {
		// Some steps are in the future, as they are when the cluster's clock is ahead.
		at := noon.Add(-time.Duration(rapid.IntRange(0, 400).Draw(t, "age")) * time.Second)
		var steps []life.Step
		for _, state := range rapid.SliceOfN(rapid.SampledFrom(states), 1, 6).Draw(t, "states") {
			steps = append(steps, step(state, at, ""))
			at = at.Add(time.Duration(rapid.IntRange(0, 100).Draw(t, "stay")) * time.Second)
		}
		return server("s", "f", steps...)
	}))
	for seed := range 100 {
		sample := servers.Example(seed)
		want := make([]life.Counts, len(times))
		for i, at := range times {
			for _, s := range sample {
				phase := life.Over
				for _, step := range s.Steps {
					if step.At.UnixMilli() <= at || i == len(times)-1 {
						phase = step.Phase
					}
				}
				want[i].Add(phase, 1)
			}
		}
		require.Equal(t, want, series(sample, times), "seed %d", seed)
	}
}

func ask(t testing.TB, w world, rawQuery string) frame {
	values, err := url.ParseQuery(rawQuery)
	require.NoError(t, err)
	q, err := parseQuery(values)
	require.NoError(t, err)
	return w.frame(q, Options{}, noon)
}

func TestFiltersChooseTheRows(t *testing.T) {
	w := busyWorld(1200, noon)
	for query, total := range map[string]int{
		"": 1200, "phase=ready": 300, "fleet=default/duel": 400, "fleet=other/duel": 0, "node=node-7": 6,
		"ended=1": 600, "ended=1&cause=Crash": 60, "search=ARENA-00003": 1, "search=match%3Dm1199": 1, "search=duel+:7000": 67,
	} {
		require.Equal(t, total, ask(t, w, query).Page.Total, query)
	}
}

func TestAPageOutOfRangeBecomesTheNearestOne(t *testing.T) {
	w := busyWorld(60, noon)
	require.Len(t, ask(t, w, "offset=9999").Page.Servers, 10)
	require.Equal(t, 0, ask(t, w, "offset=-5").Page.Offset)
	require.Empty(t, ask(t, world{}, "offset=25").Page.Servers)
}

func TestAFrameDoesNotGrowWithTheNumberOfServers(t *testing.T) {
	encoded, err := json.Marshal(ask(t, busyWorld(10_000, noon), ""))
	require.NoError(t, err)
	require.Less(t, len(encoded), 80_000)
}

func BenchmarkFrameOf10000Servers(b *testing.B) {
	w := busyWorld(10_000, noon)
	for b.Loop() {
		ask(b, w, "")
	}
}
