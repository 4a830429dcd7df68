package integration

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
)

type grafanaDashboard struct {
	Templating struct {
		List []struct{ Type, Query string }
	}
	Panels []struct {
		Title   string
		Targets []grafanaTarget
	}
}

type grafanaTarget struct{ Expr, Query, QueryType, Service, Operation, Tags string }

var (
	labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	metricName  = regexp.MustCompile(`\b(agones|stadion)_\w+`)
)

func (o observed) queries() {
	crashed := o.exerciseEveryMetric()
	fill := strings.NewReplacer("$namespace", o.Namespace, "$fleet", ".*", "$__rate_interval", "5m", "$__range", "1h",
		"$server", crashed.Name, "$trace", traceIDOf(crashed))
	files, err := filepath.Glob(filepath.Join(testenv.Root, "deploy", "dashboards", "*.json"))
	require.NoError(o.T, err)
	require.NotEmpty(o.T, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(o.T, err)
		var dashboard grafanaDashboard
		require.NoError(o.T, json.Unmarshal([]byte(fill.Replace(string(text))), &dashboard), file)
		testenv.Eventually(o.T, func(c *assert.CollectT) {
			for _, variable := range dashboard.Templating.List {
				if variable.Type == "query" {
					parts := labelValues.FindStringSubmatch(variable.Query)
					require.NotEmpty(c, o.prometheus.Query(c, parts[1]+" and {"+parts[2]+`!=""}`, parts[2]), variable.Query)
				}
			}
			for _, panel := range dashboard.Panels {
				require.NotEmpty(c, panel.Targets, panel.Title)
				for _, target := range panel.Targets {
					o.checkTarget(c, panel.Title, target)
				}
			}
		})
	}
	testenv.Eventually(o.T, o.checkAlerts)
}

// exerciseEveryMetric gives each panel something to show, and returns a server that has crashed.
func (o observed) exerciseEveryMetric() *agonesv1.GameServer {
	o.ReadyFleet("shown", 1, func(spec *agonesv1.GameServerSpec, _ *corev1.PodTemplateSpec) {
		spec.Counters = map[string]agonesv1.CounterStatus{"rooms": {Capacity: 4}}
		spec.Lists = map[string]agonesv1.ListStatus{"players": {Capacity: 8}}
	})
	o.Create(o.Object(`{apiVersion: autoscaling.agones.dev/v1, kind: FleetAutoscaler, metadata: {name: shown},
 spec: {fleetName: shown, policy: {type: Buffer, buffer: {bufferSize: 1, maxReplicas: 3}}}}`))
	o.Create(testenv.Fleet("stalled", 1, testenv.Args("--crash-before-ready=1"), withHealth(agonesv1.Health{FailureThreshold: 1})))

	// A rate needs a series to have been scraped before it rises.
	var gs *agonesv1.GameServer
	for round := range 2 {
		gs = o.allocate("3af7651916cd43dd8448eb211c80319" + string(rune('0'+round)))
		o.Say(gs, "CRASH")
		_, err := o.Allocator(0).Allocate(o.T.Context(), o.Request(map[string]string{names.FleetLabel: "absent"}))
		require.Error(o.T, err)
		o.AwaitGone(gs)
		testenv.Eventually(o.T, func(c *assert.CollectT) {
			lost := o.prometheus.Query(c, `stadion_matches_lost_total{namespace="`+o.Namespace+`"}`, "fleet_name")
			require.Equal(c, float64(round+1), lost["shown"])
		})
	}
	return gs
}

func (o observed) checkTarget(c *assert.CollectT, panel string, target grafanaTarget) {
	switch {
	case target.Expr != "":
		o.checkMetricsExist(c, target.Expr)
		sum, found := o.prometheus.Query(c, target.Expr, "")[""]
		assert.True(c, found && !math.IsNaN(sum), "%s has no data: %s", panel, target.Expr)
	case target.QueryType == "search":
		key, value, _ := strings.Cut(target.Tags, "=")
		assert.NotEmpty(c, o.jaeger.Search(c, target.Service, target.Operation, map[string]string{key: value}), panel)
	default:
		o.jaeger.Trace(c, target.Query).Span(c, names.Unhealthy)
	}
}

// checkMetricsExist catches a misspelt name in an expression that is allowed to be empty.
func (o observed) checkMetricsExist(c *assert.CollectT, expression string) {
	for _, name := range metricName.FindAllString(expression, -1) {
		assert.NotEmpty(c, o.prometheus.Query(c, "count(last_over_time("+name+"[5m]))", ""), "nothing exports %s", name)
	}
}

func (o observed) checkAlerts(c *assert.CollectT) {
	var loaded struct {
		Groups []struct {
			Rules []struct{ Name, Query, Health, State string }
		}
	}
	o.prometheus.Get(c, "rules", &loaded)
	require.NotEmpty(c, loaded.Groups)
	states := map[string]string{}
	for _, group := range loaded.Groups {
		for _, rule := range group.Rules {
			assert.Equal(c, "ok", rule.Health, rule.Name)
			o.checkMetricsExist(c, rule.Query)
			states[rule.Name] = rule.State
		}
	}
	assert.Equal(c, "pending", states["StadionFleetStalled"])
	for _, quiet := range []string{"StadionNoLeader", "StadionAllocatorCutOff", "StadionRedisDown", "StadionAutoscalerFailing", "StadionCertificateExpiring"} {
		assert.Equal(c, "inactive", states[quiet], quiet)
	}
}
