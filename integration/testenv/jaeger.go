package testenv

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Jaeger is a real Jaeger on loopback. The fields are base URLs.
type Jaeger struct{ OTLPGRPC, OTLPHTTP, Query string }

// StartJaeger runs a Jaeger until the test ends.
func StartJaeger(t *testing.T) Jaeger {
	otlpGRPC, otlpHTTP, query := FreeAddress(t), FreeAddress(t), FreeAddress(t)
	command := exec.Command(filepath.Join(Root, ".tools", "jaeger"), "--config", filepath.Join(Root, "integration", "jaeger", "config.yaml"))
	command.Env = append(os.Environ(), "JAEGER_OTLP_GRPC="+otlpGRPC, "JAEGER_OTLP_HTTP="+otlpHTTP,
		"JAEGER_QUERY_HTTP="+query, "JAEGER_QUERY_GRPC="+FreeAddress(t),
		// Otherwise it traces its own queries, to the default port.
		"OTEL_TRACES_SAMPLER=always_off")
	startObserver(t, command, otlpGRPC, otlpHTTP, query)
	return Jaeger{OTLPGRPC: "http://" + otlpGRPC, OTLPHTTP: "http://" + otlpHTTP, Query: "http://" + query}
}

// Trace is a trace's spans, by their start.
type Trace []Span

// Span is a span as Jaeger's query API gives it.
type Span struct {
	TraceID, SpanID string
	Name            string `json:"operationName"`
	Service         string
	// StartTime and Duration are in microseconds.
	StartTime, Duration int64
	ProcessID           string
	References          []struct{ RefType, TraceID, SpanID string }
	Tags                []struct {
		Key   string
		Value any
	}
}

// Tag returns the value of an attribute, or nil.
func (s Span) Tag(key string) any {
	for _, tag := range s.Tags {
		if tag.Key == key {
			return tag.Value
		}
	}
	return nil
}

// Parent returns the id of the span's parent, or "".
func (s Span) Parent() string {
	for _, reference := range s.References {
		if reference.RefType == "CHILD_OF" && reference.TraceID == s.TraceID {
			return reference.SpanID
		}
	}
	return ""
}

// Links returns the other traces that any span links to.
func (t Trace) Links() (traceIDs []string) {
	for _, span := range t {
		for _, reference := range span.References {
			if reference.TraceID != span.TraceID {
				traceIDs = append(traceIDs, reference.TraceID)
			}
		}
	}
	return traceIDs
}

// Span returns the first span of that name, which must exist.
func (t Trace) Span(c require.TestingT, name string) Span {
	at := slices.IndexFunc(t, func(s Span) bool { return s.Name == name })
	require.GreaterOrEqual(c, at, 0, "no span is named %q", name)
	return t[at]
}

// Trace returns the trace of that id, which must exist.
func (j Jaeger) Trace(t require.TestingT, id string) Trace { return j.read(t, "/api/traces/"+id)[0] }

// Search returns a service's traces that have a span with these attributes, and this name unless it is empty.
func (j Jaeger) Search(t require.TestingT, service, name string, tags map[string]string) []Trace {
	query := url.Values{"service": {service}, "operation": {name}}
	for key, value := range tags {
		query.Add("tag", key+":"+value)
	}
	return j.read(t, "/api/traces?"+query.Encode())
}

func (j Jaeger) read(t require.TestingT, path string) (traces []Trace) {
	var reply struct {
		Data []struct {
			Spans     Trace
			Processes map[string]struct{ ServiceName string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(Fetch(t, j.Query+path)), &reply))
	for _, found := range reply.Data {
		for i, span := range found.Spans {
			found.Spans[i].Service = found.Processes[span.ProcessID].ServiceName
		}
		slices.SortFunc(found.Spans, func(a, b Span) int {
			return cmp.Or(cmp.Compare(a.StartTime, b.StartTime), cmp.Compare(a.Duration, b.Duration))
		})
		traces = append(traces, found.Spans)
	}
	return traces
}
