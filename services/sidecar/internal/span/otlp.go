package span

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"stadion.dev/stadion/api/names"
)

type settings struct {
	// endpoint is nil if tracing is off.
	endpoint *url.URL
	useGRPC  bool
	headers  map[string]string
	resource map[string]string
}

func readSettings(getenv func(string) string) (settings, error) {
	otlp := func(name string) string {
		return cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	address := otlp("ENDPOINT")
	if address == "" || strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") || getenv("OTEL_TRACES_EXPORTER") == "none" {
		return settings{}, nil
	}
	s := settings{useGRPC: otlp("PROTOCOL") == "grpc", headers: pairs(otlp("HEADERS")), resource: pairs(getenv("OTEL_RESOURCE_ATTRIBUTES"))}
	s.resource["service.name"] = cmp.Or(getenv("OTEL_SERVICE_NAME"), names.SidecarContainer)

	if !strings.Contains(address, "://") {
		scheme := "https://"
		if strings.EqualFold(otlp("INSECURE"), "true") {
			scheme = "http://"
		}
		address = scheme + address
	}
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" {
		// The address may hold a password, so it is not repeated.
		return settings{}, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT is not a URL")
	}
	if s.endpoint = endpoint; getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		s.endpoint = endpoint.JoinPath("v1/traces")
	}
	return s, nil
}

// pairs reads OpenTelemetry's lists: key=value,key=value, with the values URL-encoded.
func pairs(list string) map[string]string {
	result := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		key, encoded, found := strings.Cut(pair, "=")
		if value, err := url.PathUnescape(strings.TrimSpace(encoded)); found && err == nil {
			result[strings.TrimSpace(key)] = value
		}
	}
	return result
}

func (s settings) send(ctx context.Context, traces *tracev1.TracesData) error {
	if s.useGRPC {
		return s.sendByGRPC(ctx, traces)
	}
	return s.sendByHTTP(ctx, traces)
}

func (s settings) sendByHTTP(ctx context.Context, traces *tracev1.TracesData) error {
	body, err := proto.Marshal(traces)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	for key, value := range s.headers {
		request.Header.Set(key, value)
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the collector answered %s", response.Status)
	}
	return nil
}

func (s settings) sendByGRPC(ctx context.Context, traces *tracev1.TracesData) error {
	security := credentials.NewTLS(nil)
	if s.endpoint.Scheme == "http" {
		security = insecure.NewCredentials()
	}
	conn, err := grpc.NewClient(s.endpoint.Host, grpc.WithTransportCredentials(security), grpc.WithDisableServiceConfig())
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx = metadata.NewOutgoingContext(ctx, metadata.New(s.headers))
	return conn.Invoke(ctx, "/opentelemetry.proto.collector.trace.v1.TraceService/Export", traces, &emptypb.Empty{})
}
