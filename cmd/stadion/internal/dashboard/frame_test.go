package dashboard

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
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
	require.Len(t, ask(t, w, "offset=9999").Page.Items, 10)
	require.Equal(t, 0, ask(t, w, "offset=-5").Page.Offset)
	require.Empty(t, ask(t, world{}, "offset=25").Page.Items)
}

func TestAFrameDoesNotGrowWithTheCluster(t *testing.T) {
	w := withFleets(busyWorld(10_000, noon), 500)
	for query, most := range map[string]int{"": 80_000, "all=nodes": 80_000, "all=fleets&from=100": 250_000} {
		encoded, err := json.Marshal(ask(t, w, query))
		require.NoError(t, err)
		require.Less(t, len(encoded), most, query)
	}
}

func TestLimitsOfAFrame(t *testing.T) {
	for _, extra := range []int{0, 1} {
		require.Len(t, ask(t, busyWorld(25+extra, noon), "").Page.Items, 25)
		require.Len(t, ask(t, busyWorld(6+extra, noon), "").Overview.Nodes.Items, 6)
		require.Len(t, ask(t, busyWorld(25+extra, noon), "all=nodes").Overview.Nodes.Items, 25)
		require.Len(t, ask(t, withFleets(world{}, 6+extra), "").Overview.Fleets.Items, 6)
		require.Len(t, ask(t, withFleets(world{}, 25+extra), "all=fleets").Overview.Fleets.Items, 25)

		q, err := parseQuery(url.Values{"search": {strings.Repeat("x", 200+extra)}})
		require.NoError(t, err)
		require.Len(t, q.words[0], 200)
	}
	for window, allowed := range map[string]bool{"59s": false, "1m": true, "1h": true, "1h1s": false} {
		_, err := parseQuery(url.Values{"window": {window}})
		require.Equal(t, allowed, err == nil, window)
	}
}

func TestAStalledFleetIsAmongTheFirstFew(t *testing.T) {
	w := withFleets(world{}, 500)
	w.fleets[499].Status = fleets.Stalled
	require.Equal(t, "fleet-499", ask(t, w, "").Overview.Fleets.Items[0].Name)
}

func BenchmarkFrameOf10000Servers(b *testing.B) {
	w := withFleets(busyWorld(10_000, noon), 500)
	for b.Loop() {
		ask(b, w, "")
	}
}
