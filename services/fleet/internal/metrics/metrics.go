// Package metrics exports Fleets, servers and nodes under the names that Agones' dashboards know. Only the leader has
// any, so that sums over replicas are right.
package metrics

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

const sweepInterval = 15 * time.Second

var states = []string{
	names.PortAllocation, names.Creating, names.Starting, names.Scheduled, names.RequestReady, names.Ready,
	names.Reserved, names.Allocated, names.Shutdown, names.Unhealthy, names.Error,
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	replicas = describe("agones_fleets_replicas_count", "A Fleet's servers.", "name", "namespace", "type")
	rollout  = describe("agones_fleet_rollout_percent", "A Fleet's size, and its servers that have the current template.", "name", "namespace", "type")
	counters = describe("agones_fleet_counters", "The totals of a Fleet's counters.", "name", "namespace", "type", "counter")
	lists    = describe("agones_fleet_lists", "The totals of a Fleet's lists.", "name", "namespace", "type", "list")
	stalled  = describe("stadion_fleet_stalled", "1 for a Fleet whose new servers do not become Ready.", "name", "namespace", "reason")

	servers          = describe("agones_gameservers_count", "Servers in each state.", "fleet_name", "namespace", "type")
	playersConnected = describe("agones_gameserver_player_connected_total", "The players on a server.", "fleet_name", "namespace", "name")
	playersFree      = describe("agones_gameserver_player_capacity_total", "The free places for players on a server.", "fleet_name", "namespace", "name")
	nodes            = describe("agones_nodes_count", "Nodes without and with servers.", "empty")
)

// Metrics is a Prometheus collector. Gauges are read off the roster at each scrape, so none outlives its object.
type Metrics struct {
	// Census must be set before the first scrape.
	Census func() (census roster.Census, leading bool)

	creation *prometheus.HistogramVec
	perNode  *prometheus.HistogramVec
}

// New returns the collector.
func New() *Metrics {
	perNodeBuckets := slices.Concat(prometheus.LinearBuckets(0, 1, 17), []float64{32}, prometheus.LinearBuckets(40, 10, 9))
	for i := range perNodeBuckets {
		perNodeBuckets[i] += 0.00001
	}
	return &Metrics{
		creation: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "agones_gameserver_creation_duration", Help: "Seconds to create a batch of servers; name is the batch's size.",
			Buckets: telemetry.LatencyBuckets(), ConstLabels: prometheus.Labels{"fleet_name": telemetry.NoFleet, "namespace": ""},
		}, []string{"name", "type"}),
		perNode: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "agones_gameservers_node_count", Help: "Servers on each node, observed every 15 seconds.", Buckets: perNodeBuckets,
		}, nil),
	}
}

// Created observes a batch of creations.
func (m *Metrics) Created(servers int, took time.Duration, err error) {
	outcome := "none"
	if err != nil {
		outcome = "error"
	}
	m.creation.WithLabelValues(strconv.Itoa(servers), outcome).Observe(took.Seconds())
}

// Sweep observes each node's servers until ctx ends. Dashboards take differences of this histogram over time.
func (m *Metrics) Sweep(ctx context.Context) error {
	for ticks := time.Tick(sweepInterval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		census, _ := m.Census()
		for _, n := range census.Nodes {
			m.perNode.WithLabelValues().Observe(float64(n))
		}
	}
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{replicas, rollout, counters, lists, stalled, servers, playersConnected, playersFree, nodes} {
		out <- desc
	}
	m.creation.Describe(out)
	m.perNode.Describe(out)
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	census, leading := m.Census()
	if !leading {
		return
	}
	m.creation.Collect(out)
	m.perNode.Collect(out)
	g := gauges(out)
	for _, fleet := range census.Fleets {
		g.fleet(fleet.Fleet, &fleet.Status)
	}
	g.servers(census)

	empty := 0
	for _, n := range census.Nodes {
		if n == 0 {
			empty++
		}
	}
	g.set(nodes, int64(empty), "true")
	g.set(nodes, int64(len(census.Nodes)-empty), "false")
}

type gauges chan<- prometheus.Metric

func (g gauges) set(desc *prometheus.Desc, value int64, labels ...string) {
	g <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func (g gauges) fleet(fleet *agonesv1.Fleet, status *agonesv1.FleetStatus) {
	size := fleet.Spec.Replicas
	if status.Decision != nil {
		size = status.Decision.Replicas
	}
	for kind, n := range map[string]int32{
		"total": status.Replicas, "desired": size, "ready": status.ReadyReplicas,
		"reserved": status.ReservedReplicas, "allocated": status.AllocatedReplicas,
	} {
		g.set(replicas, int64(n), fleet.Name, fleet.Namespace, kind)
	}
	g.set(rollout, int64(status.UpdatedReplicas), fleet.Name, fleet.Namespace, "current_replicas")
	g.set(rollout, int64(size), fleet.Name, fleet.Namespace, "desired_replicas")

	for desc, totals := range map[*prometheus.Desc]map[string]agonesv1.AggregatedStatus{counters: status.Counters, lists: status.Lists} {
		for key, total := range totals {
			g.set(desc, total.AllocatedCount, fleet.Name, fleet.Namespace, "allocated_count", key)
			g.set(desc, total.AllocatedCapacity, fleet.Name, fleet.Namespace, "allocated_capacity", key)
			g.set(desc, total.Count, fleet.Name, fleet.Namespace, "total_count", key)
			g.set(desc, total.Capacity, fleet.Name, fleet.Namespace, "total_capacity", key)
		}
	}
	if condition := meta.FindStatusCondition(status.Conditions, agonesv1.ConditionStalled); condition.Status == metav1.ConditionTrue {
		g.set(stalled, 1, fleet.Name, fleet.Namespace, condition.Reason)
	}
}

func (g gauges) servers(census roster.Census) {
	type group struct{ fleet, namespace string }
	counts := map[group]map[string]int64{}
	for _, fleet := range census.Fleets {
		counts[group{fleet.Fleet.Name, fleet.Fleet.Namespace}] = map[string]int64{}
	}
	for _, s := range census.Servers {
		of := group{cmp.Or(s.Fleet, telemetry.NoFleet), s.Namespace}
		if counts[of] == nil {
			counts[of] = map[string]int64{}
		}
		counts[of][s.State]++
		if players, _ := s.Amount(roster.ValueKey{Kind: roster.Players}); players != (roster.Amount{}) {
			g.set(playersConnected, players.Count, of.fleet, of.namespace, s.Name)
			g.set(playersFree, max(0, players.Capacity-players.Count), of.fleet, of.namespace, s.Name)
		}
	}
	for of, byState := range counts {
		for _, state := range states {
			g.set(servers, byState[state], of.fleet, of.namespace, state)
		}
	}
}
