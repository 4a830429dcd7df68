package observe

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/telemetry"
)

const (
	// keepDeleted gives a deleted Fleet's last counts the time to be scraped.
	keepDeleted = 30 * time.Second
	// keepStandalone is how long a namespace's servers outside any Fleet keep their series with nothing happening.
	keepStandalone = 24 * time.Hour
)

// These series start at zero, because Prometheus' increase() does not see the rise that creates a series, and a mass
// failure may be the first of its kind.
var (
	usualStates = []string{names.Scheduled, names.Ready, names.Reserved, names.Allocated, names.Shutdown, names.Unhealthy, names.Error}
	endings     = []string{
		names.CauseSDKShutdown, names.CauseCleanExit, names.CauseCrash, names.CauseOOMKilled, names.CauseMissedPings,
		names.CauseEvicted, names.CausePodDeleted, names.CausePodFailed, names.CausePodRefused, names.CauseAddressChanged,
		names.CauseReadyTimeout, names.CauseAllocatedTimeout, names.CauseScaleDown, names.CauseRollout, names.CauseNodeDrain,
		names.CauseSidecarUpgrade, names.CauseDeleted, names.CauseOwnerDeleted, names.CauseEdited,
	}
)

// fleetMetrics are the metrics that have series for each Fleet.
type fleetMetrics struct {
	entries, allocations, endings, lostMatches *prometheus.CounterVec
	durations                                  *prometheus.HistogramVec

	mu   sync.Mutex
	used map[types.NamespacedName]*usage
}

// usage lets a Fleet's series be deleted by name. Deleting by a partial match would scan those of every Fleet.
type usage struct {
	last time.Time
	// values are the states and causes that have been counted.
	values []string
}

func newFleetMetrics(registry prometheus.Registerer) *fleetMetrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"namespace", "fleet_name"}, labels...))
	}
	m := &fleetMetrics{
		entries:     counter("agones_gameservers_total", "Entries into a state.", "type"),
		allocations: counter("agones_gameservers_allocations_total", "Entries into Allocated."),
		endings:     counter("stadion_gameserver_endings_total", "Servers that have gone, by what ended them.", "cause"),
		lostMatches: counter("stadion_matches_lost_total", "Servers that failed while Allocated or Reserved."),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "agones_gameserver_state_duration", Help: "Seconds spent in a state.", Buckets: prometheus.ExponentialBuckets(1, 2, 15),
		}, []string{"namespace", "fleet_name", "type"}),
		used: map[types.NamespacedName]*usage{},
	}
	registry.MustRegister(m.entries, m.allocations, m.endings, m.lostMatches, m.durations)
	return m
}

// of returns the label values for a server's Fleet, whose series it starts if need be. It must be told the states and
// causes that are about to be counted.
func (m *fleetMetrics) of(server *healthv1.Server, values ...string) (namespace, fleet string) {
	namespace, fleet = server.Namespace, cmp.Or(server.Labels[names.FleetLabel], telemetry.NoFleet)
	key := types.NamespacedName{Namespace: namespace, Name: fleet}
	m.mu.Lock()
	defer m.mu.Unlock()
	used := m.used[key]
	if used == nil {
		used = &usage{}
		m.used[key] = used
		m.allocations.WithLabelValues(namespace, fleet)
		m.lostMatches.WithLabelValues(namespace, fleet)
		for _, state := range usualStates {
			m.entries.WithLabelValues(namespace, fleet, state)
		}
		for _, cause := range endings {
			m.endings.WithLabelValues(namespace, fleet, cause)
		}
	}
	used.last = time.Now()
	for _, value := range values {
		if !slices.Contains(used.values, value) {
			used.values = append(used.values, value)
		}
	}
	return namespace, fleet
}

func (m *fleetMetrics) left(server *healthv1.Server, stay stay) {
	namespace, fleet := m.of(server, stay.entry.State, stay.next.State)
	from, to := stay.span()
	m.durations.WithLabelValues(namespace, fleet, stay.entry.State).Observe(to.Sub(from).Seconds())
	if stay.next.State != names.Gone {
		m.entries.WithLabelValues(namespace, fleet, stay.next.State).Inc()
	}
	if stay.next.State == names.Allocated {
		m.allocations.WithLabelValues(namespace, fleet).Inc()
	}
	if stay.lostMatch() {
		m.lostMatches.WithLabelValues(namespace, fleet).Inc()
	}
}

func (m *fleetMetrics) ended(server *healthv1.Server, cause string) {
	namespace, fleet := m.of(server, cause)
	m.endings.WithLabelValues(namespace, fleet, cause).Inc()
}

func (m *fleetMetrics) sweep(existing map[types.NamespacedName]bool, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, used := range m.used {
		keep := keepDeleted
		if key.Name == telemetry.NoFleet {
			keep = keepStandalone
		}
		if existing[key] || now.Sub(used.last) < keep {
			continue
		}
		delete(m.used, key)
		m.allocations.DeleteLabelValues(key.Namespace, key.Name)
		m.lostMatches.DeleteLabelValues(key.Namespace, key.Name)
		for _, value := range slices.Concat(usualStates, endings, used.values) {
			m.entries.DeleteLabelValues(key.Namespace, key.Name, value)
			m.durations.DeleteLabelValues(key.Namespace, key.Name, value)
			m.endings.DeleteLabelValues(key.Namespace, key.Name, value)
		}
	}
}
