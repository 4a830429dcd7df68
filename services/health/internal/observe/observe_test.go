package observe

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/types"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// life returns a history with a transition each second.
func life(states ...string) (history []*healthv1.Transition) {
	for i, state := range states {
		history = append(history, &healthv1.Transition{State: state, At: &timestamppb.Timestamp{Seconds: int64(i)}})
	}
	return history
}

func in(fleet string, history []*healthv1.Transition) *healthv1.Server {
	return &healthv1.Server{Namespace: "games", Labels: map[string]string{names.FleetLabel: fleet}, History: history}
}

func TestEachStayIsSeenOnceHoweverVersionsAreSkipped(t *testing.T) {
	history := life(names.Creating, names.Scheduled, names.Ready, names.Allocated, names.Ready, names.Allocated, names.Shutdown)
	for cut := range len(history) + 1 {
		require.Equal(t, staysSince(nil, history), append(staysSince(nil, history[:cut]), staysSince(history[:cut], history)...))
	}
	require.Equal(t, staysSince(nil, history[4:]), staysSince(history[:2], history[4:]), "a history that has rolled on")
	require.Empty(t, staysSince(history, history[:4]), "an older copy that somebody wrote back")
}

func TestAFleetsSeriesStartAtZeroAndGoSomeTimeAfterIt(t *testing.T) {
	o := New(prometheus.NewRegistry())
	history := life(names.Ready, names.Allocated, names.Unhealthy)
	for _, fleet := range []string{"kept", "deleted", ""} {
		o.Stored(in(fleet, nil), in(fleet, history))
	}
	m := o.fleets
	require.Equal(t, 3*len(endings), testutil.CollectAndCount(m.endings))

	existing := map[types.NamespacedName]bool{{Namespace: "games", Name: "kept"}: true}
	m.sweep(existing, time.Now().Add(-time.Hour))
	require.Equal(t, 3, testutil.CollectAndCount(m.lostMatches))
	m.sweep(existing, time.Now().Add(keepDeleted))
	require.Equal(t, 2, testutil.CollectAndCount(m.lostMatches))
	m.sweep(existing, time.Now().Add(keepStandalone))
	require.Equal(t, 1.0, testutil.ToFloat64(m.lostMatches))
	require.Equal(t, 1.0, testutil.ToFloat64(m.allocations))
	require.Equal(t, 2, testutil.CollectAndCount(m.durations))
}

func TestADeletedFleetLeavesNoSeriesHoweverUnusual(t *testing.T) {
	registry := prometheus.NewRegistry()
	m := newFleetMetrics(registry)
	for _, stay := range staysSince(nil, life(names.Creating, names.Starting, names.Ready)) {
		m.left(in("deleted", nil), stay)
	}
	m.ended(in("deleted", nil), "Unusual")
	require.Equal(t, len(endings)+1, testutil.CollectAndCount(m.endings))
	m.sweep(nil, time.Now().Add(keepDeleted))
	left, err := registry.Gather()
	require.NoError(t, err)
	require.Empty(t, left)
}
