package control

import (
	"github.com/prometheus/client_golang/prometheus"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
)

var (
	ableToScale     = describe("able_to_scale", "1 if the autoscaler can work out and set a size.")
	limited         = describe("limited", "1 if the policy's minimum or maximum decides the size.")
	currentReplicas = describe("current_replicas_count", "The Fleet's servers, as the autoscaler last saw them.")
	desiredReplicas = describe("desired_replicas_count", "The size that the autoscaler has chosen.")
	bufferLimits    = describe("buffer_limits", "The minimum and maximum of a Buffer policy.", "type")
	bufferSize      = describe("buffer_size", "The buffer of a Buffer policy, as a count or a percentage.", "type")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("agones_fleet_autoscalers_"+name, help, append([]string{"name", "fleet_name", "namespace"}, labels...), nil)
}

// Describe implements prometheus.Collector.
func (*Controller) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{ableToScale, limited, currentReplicas, desiredReplicas, bufferLimits, bufferSize} {
		out <- desc
	}
}

// Collect implements prometheus.Collector. Only the leader has reports, so each autoscaler has one set of series.
func (c *Controller) Collect(out chan<- prometheus.Metric) {
	for _, report := range c.reporter.snapshot() {
		a, status := report.autoscaler, report.status
		gauge := func(desc *prometheus.Desc, value int32, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), append([]string{a.Name, a.Spec.FleetName, a.Namespace}, labels...)...)
		}
		gauge(ableToScale, oneIf(status.AbleToScale))
		gauge(limited, oneIf(status.ScalingLimited))
		gauge(currentReplicas, status.CurrentReplicas)
		gauge(desiredReplicas, status.DesiredReplicas)

		buffer := a.Spec.Policy.Buffer
		if a.Spec.Policy.Type != autoscalingv1.Buffer || a.fault != nil {
			continue
		}
		gauge(bufferLimits, buffer.MinReplicas, "min")
		gauge(bufferLimits, buffer.MaxReplicas, "max")
		if percent, ok := autoscalingv1.Percent(buffer.BufferSize); ok {
			gauge(bufferSize, int32(percent), "percentage")
		} else {
			gauge(bufferSize, buffer.BufferSize.IntVal, "count")
		}
	}
}

func (r *reporter) snapshot() (reports []report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, entry := range r.reports {
		reports = append(reports, *entry)
	}
	return reports
}

func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}
