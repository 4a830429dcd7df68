package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const (
	cpuMetric    = "process_cpu_seconds_total"
	memoryMetric = "process_resident_memory_bytes"
)

// page is a page of Prometheus metrics.
type page map[string]*dto.MetricFamily

func fetch(ctx context.Context, client *http.Client, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	return send(client, request)
}

// httpError is an answer other than 200.
type httpError struct {
	code int
	body string
}

func (e httpError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.code, e.body) }

func send(client *http.Client, request *http.Request) ([]byte, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = httpError{code: response.StatusCode, body: string(body)}
	}
	return body, err
}

func scrape(ctx context.Context, client *http.Client, url string) (page, error) {
	body, err := fetch(ctx, client, url)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", url, err)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(bytes.NewReader(body))
}

// each calls visit with the labels and value of every series of a counter or gauge.
func (p page) each(name string, visit func(labels map[string]string, value float64)) {
	for _, series := range p[name].GetMetric() {
		labels := map[string]string{}
		for _, label := range series.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		visit(labels, series.GetCounter().GetValue()+series.GetGauge().GetValue())
	}
}

func (p page) sum(name string) (total float64) {
	p.each(name, func(_ map[string]string, value float64) { total += value })
	return total
}

// usage is what the API server and the services have done so far, or during some work.
type usage struct {
	// writes counts requests, refused ones too, by "resource[/subresource] VERB". Leases are left out.
	writes         map[string]float64
	apiCPU, ownCPU float64
	apiMemory      float64
	watches        float64
	// memoryOfServices is resident memory, and ownMemoryOfServices what Go holds, which leaves out the program's pages.
	memoryOfServices, ownMemoryOfServices map[string]float64
}

func (b *bench) usage(ctx context.Context) (usage, error) {
	api, err := scrape(ctx, b.apiHTTP, b.config.Host+"/metrics")
	if err != nil {
		return usage{}, err
	}
	u := usage{
		writes: map[string]float64{}, apiCPU: api.sum(cpuMetric), apiMemory: api.sum(memoryMetric),
		memoryOfServices: map[string]float64{}, ownMemoryOfServices: map[string]float64{},
	}
	api.each("apiserver_request_total", func(labels map[string]string, value float64) {
		isWrite := slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE", "DELETECOLLECTION"}, labels["verb"])
		// An allocation through the API server, and the review of its rights, store nothing.
		if isWrite && !slices.Contains([]string{"", "leases", "gameserverallocations", "subjectaccessreviews"}, labels["resource"]) {
			u.writes[strings.TrimSuffix(labels["resource"]+"/"+labels["subresource"], "/")+" "+labels["verb"]] += value
		}
	})
	api.each("apiserver_longrunning_requests", func(labels map[string]string, value float64) {
		if labels["verb"] == "WATCH" && labels["resource"] == "gameservers" {
			u.watches += value
		}
	})
	for _, source := range b.metrics {
		own, err := scrape(ctx, http.DefaultClient, source.url)
		if err != nil {
			return usage{}, err
		}
		u.ownCPU += own.sum(cpuMetric)
		u.memoryOfServices[source.service] = max(u.memoryOfServices[source.service], own.sum(memoryMetric))
		held := own.sum("go_memstats_sys_bytes") - own.sum("go_memstats_heap_released_bytes")
		u.ownMemoryOfServices[source.service] = max(u.ownMemoryOfServices[source.service], held)
	}
	return u, nil
}

// measure returns the usage during work, less the cost of reading the metrics.
func (b *bench) measure(ctx context.Context, work func() error) (usage, error) {
	first, err := b.usage(ctx)
	if err != nil {
		return usage{}, err
	}
	before, err := b.usage(ctx)
	if err != nil {
		return usage{}, err
	}
	if err := work(); err != nil {
		return usage{}, err
	}
	used, err := b.usage(ctx)
	used.apiCPU = max(0, used.apiCPU-before.apiCPU-(before.apiCPU-first.apiCPU))
	used.ownCPU = max(0, used.ownCPU-before.ownCPU-(before.ownCPU-first.ownCPU))
	used.watches -= before.watches
	for kind := range used.writes {
		used.writes[kind] -= before.writes[kind]
	}
	return used, err
}

// awaitQuiet waits until nothing has been written for a moment, so that one step's Events are not charged to the next.
func (b *bench) awaitQuiet(ctx context.Context) error {
	last := -1.0
	return poll(ctx, settling, "the writes to end", func() (bool, error) {
		now, err := b.usage(ctx)
		quiet := now.allWrites() == last
		last = now.allWrites()
		return quiet, err
	})
}

func (u usage) allWrites() (total float64) {
	for _, count := range u.writes {
		total += count
	}
	return total
}

// recordCost records what each of so many operations used.
func (b *bench) recordCost(prefix, each string, used usage, count float64) {
	b.record(prefix+": API writes per "+each, used.allWrites()/count, "")
	b.record(prefix+": API server CPU per "+each, used.apiCPU*1000/count, "ms")
	if len(b.metrics) > 0 {
		b.record(prefix+": services' CPU per "+each, used.ownCPU*1000/count, "ms")
	}
}
