package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/internal/egress"
)

const (
	requestTimeout = 15 * time.Second
	maxHeaderBytes = 64 << 10
)

// endpoint is a user's HTTP address, with a client that trusts its CA alone.
type endpoint struct {
	url    string
	client *http.Client
	// refusal is why the address may not be called, if it may not.
	refusal error
}

func newEndpoint(namespace string, spec *autoscalingv1.Endpoint, reach Reach) endpoint {
	if target, _ := spec.Target(); reach.Confine && target != namespace {
		return endpoint{refusal: fmt.Errorf("this cluster lets an autoscaler call only a service in its own namespace, %q", namespace)}
	}
	// There is no proxy, since the guard would then check the proxy's address and not the user's.
	transport := &http.Transport{
		DialContext:            reach.DialContext,
		TLSClientConfig:        &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    requestTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		// Calls are seconds apart, and a POST on a connection that the server is just closing cannot be retried.
		DisableKeepAlives: true,
	}
	if len(spec.CABundle) > 0 {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(spec.CABundle)
	}
	return endpoint{url: urlOf(spec), client: &http.Client{
		Transport:     transport,
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func urlOf(spec *autoscalingv1.Endpoint) string {
	if spec.URL != nil {
		return *spec.URL
	}
	scheme, service := "http", spec.Service
	if len(spec.CABundle) > 0 {
		scheme = "https"
	}
	namespace, name := spec.Target()
	return fmt.Sprintf("%s://%s.%s.svc:%d/%s", scheme, name, namespace,
		ptr.Deref(service.Port, 8000), strings.TrimPrefix(ptr.Deref(service.Path, ""), "/"))
}

// fetch returns the body of a 200 reply. Its errors go into statuses and Events, so they name the host alone: the rest
// of a URL may hold a secret, and a reply may come from a server that the user has no right to read.
func (e endpoint) fetch(ctx context.Context, method string, body []byte, limit int64) ([]byte, error) {
	if e.refusal != nil {
		return nil, e.refusal
	}
	request, err := http.NewRequestWithContext(ctx, method, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the address is not a valid URL")
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	host := request.URL.Host
	response, err := e.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", host, describe(err))
	}
	defer response.Body.Close()

	if code := response.StatusCode; code >= 300 && code < 400 {
		return nil, fmt.Errorf("%s answered with HTTP %d, and redirects are not followed", host, code)
	} else if code != http.StatusOK {
		return nil, fmt.Errorf("%s answered with HTTP %d, not 200", host, code)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %s", host, describe(err))
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s answered with more than %d bytes", host, limit)
	}
	return data, nil
}

// describe says what went wrong in words that stay the same from one try to the next, and quote nothing that was read.
func describe(err error) string {
	if refused, ok := errors.AsType[egress.RefusedError](err); ok {
		return refused.Error()
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "no such host"
		}
		return "the name could not be resolved"
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		if _, ok := errors.AsType[x509.HostnameError](certificate.Err); ok {
			return "its certificate is for another name"
		}
		return "its certificate has expired or is not trusted; check caBundle"
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "dial" {
		return operation.Err.Error()
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "no answer within " + requestTimeout.String()
	}
	return "the connection broke, or the server does not speak the URL's protocol"
}
