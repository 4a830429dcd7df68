package service

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/internal/version"
)

var (
	buildInfo   = prometheus.NewDesc("stadion_build_info", "Always 1.", []string{"component", "version"}, nil)
	leader      = prometheus.NewDesc("stadion_leader", "1 on the replica that leads.", []string{"component"}, nil)
	expiry      = prometheus.NewDesc("stadion_certificate_expiry_timestamp_seconds", "When the internal certificate expires.", []string{"component"}, nil)
	checkStatus = prometheus.NewDesc("agones_healthcheck_status", "0 while a readiness check passes, 1 while it fails.", []string{"check"}, nil)

	apiRequests = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "agones_k8s_client_http_request_total", Help: "Requests to the API server.",
	}, []string{"verb", "status_code"})
	apiLatency = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "agones_k8s_client_http_request_duration_seconds", Help: "Time until the API server starts its reply.",
		Buckets: telemetry.LatencyBuckets(),
	}, []string{"verb", "endpoint"})
)

func (s *Service) registerMetrics(name string) error {
	// controller-runtime has registered these two already, in a program that links its controllers.
	_ = metrics.Registry.Register(collectors.NewGoCollector())
	_ = metrics.Registry.Register(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	self := unchecked(func(out chan<- prometheus.Metric) {
		gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		}
		gauge(buildInfo, 1, name, version.Version)
		if s.election != nil {
			gauge(leader, oneIf(s.Leading()), name)
		}
		if expires := s.Certificate.Expires(); !expires.IsZero() {
			gauge(expiry, float64(expires.Unix()), name)
		}
		for _, check := range s.readiness.all() {
			gauge(checkStatus, oneIf(check.run() != nil), check.name)
		}
	})
	return errors.Join(metrics.Registry.Register(self), metrics.Registry.Register(apiRequests), metrics.Registry.Register(apiLatency))
}

// unchecked is a collector whose metrics are not known when it is registered.
type unchecked func(chan<- prometheus.Metric)

func (unchecked) Describe(chan<- *prometheus.Desc) {}

func (u unchecked) Collect(out chan<- prometheus.Metric) { u(out) }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// measuredTransport counts and times requests to the API server.
type measuredTransport struct{ next http.RoundTripper }

func (t measuredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	began := time.Now()
	response, err := t.next.RoundTrip(request)
	code := "error"
	if err == nil {
		code = strconv.Itoa(response.StatusCode)
	}
	apiRequests.WithLabelValues(request.Method, code).Inc()
	apiLatency.WithLabelValues(request.Method, cmp.Or(resourceOf(request.URL.Path), "other")).Observe(time.Since(began).Seconds())
	return response, err
}

// resourceOf returns the plural in an API path. Namespaces and names would make a series for each object.
func resourceOf(path string) string {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	at, ok := map[string]int{"api": 2, "apis": 3}[parts[0]]
	if !ok || len(parts) <= at {
		return ""
	}
	if parts[at] == "namespaces" && len(parts) > at+2 {
		at += 2
	}
	return parts[at]
}
