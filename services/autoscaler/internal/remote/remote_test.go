package remote

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
	"stadion.dev/stadion/internal/egress"
	"stadion.dev/stadion/services/autoscaler/internal/policy"
	"stadion.dev/stadion/services/autoscaler/internal/sandbox"
)

const scaleToSeven = `{"response":{"scale":true,"replicas":7}}`

var question = Question{
	Fleet: &agonesv1.Fleet{ObjectMeta: metav1.ObjectMeta{Name: "arena", Namespace: "games", Labels: map[string]string{"a": "b"}}},
	Tally: &fleetv1.Tally{Replicas: 5, Ready: 2, Allocated: 3, Allocations: 9, Counters: map[string]*fleetv1.Total{"rooms": {Count: 1, Capacity: 4}}},
}

var loopback = Reach{Guard: egress.NewGuard(true)}

// recording resolves every name to one address, and notes what it is asked to dial. It opens no socket.
func recording(dialled *[]string, resolved string) Reach {
	return Reach{Guard: egress.Guard{
		AllowLoopback: true,
		Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(resolved)}, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			*dialled = append(*dialled, address)
			return nil, errors.New("the test dials nothing")
		},
	}}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func webhookAt(url string, bundle ...byte) *autoscalingv1.SizingPolicy {
	return &autoscalingv1.SizingPolicy{Type: autoscalingv1.Webhook, Webhook: &autoscalingv1.Endpoint{URL: &url, CABundle: bundle}}
}

func moduleAt(url, hash string) *autoscalingv1.SizingPolicy {
	return &autoscalingv1.SizingPolicy{Type: autoscalingv1.Wasm, Wasm: &autoscalingv1.WasmPolicy{Hash: hash, From: autoscalingv1.WasmSource{URL: &autoscalingv1.Endpoint{URL: &url}}}}
}

func askOnce(t *testing.T, spec *autoscalingv1.SizingPolicy) policy.Verdict {
	return ask(t.Context(), newCallee("games", spec, loopback), question)
}

func TestAWebhookIsSentAgonesRequest(t *testing.T) {
	bodies := make(chan []byte, 1)
	verdict := askOnce(t, webhookAt(serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "POST application/json", r.Method+" "+r.Header.Get("Content-Type"))
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		answer(scaleToSeven)(w, r)
	})))
	require.NoError(t, verdict.Err)
	assert.EqualValues(t, 7, verdict.Size)

	body := <-bodies
	var review struct{ Request struct{ UID string } }
	require.NoError(t, json.Unmarshal(body, &review))
	assert.Len(t, review.Request.UID, 36)
	assert.JSONEq(t, `{"response": null, "request": {"uid": "`+review.Request.UID+`", "name": "arena", "namespace": "games", "labels": {"a": "b"},
		"status": {"replicas": 5, "readyReplicas": 2, "reservedReplicas": 0, "allocatedReplicas": 3, "allocations": 9,
		"counters": {"rooms": {"count": 1, "capacity": 4, "allocatedCount": 0, "allocatedCapacity": 0}}}}}`, string(body))
}

func TestRepliesAtTheLimitsAreTaken(t *testing.T) {
	assert.Equal(t, policy.Unchanged, decodeReply([]byte(`{"response":{"replicas":3}}`)).Outcome)
	assert.Equal(t, policy.Sized, decodeReply([]byte(`{"response":{"scale":true,"replicas":0}}`)).Outcome)
	assert.EqualValues(t, MaxReplicas, decodeReply([]byte(`{"response":{"scale":true,"replicas":100000}}`)).Size)
	assert.NoError(t, askOnce(t, webhookAt(serve(t, answer(scaleToSeven+strings.Repeat(" ", MaxReplyBytes-len(scaleToSeven)))))).Err)
}

func TestAMisbehavingWebhookFailsWithoutQuotingSecrets(t *testing.T) {
	var redirected atomic.Bool
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { redirected.Store(true) })
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP 204":                   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) },
		"HTTP 500":                   func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "secret", http.StatusInternalServerError) },
		"redirects are not followed": http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP,
		"more than 1048576 bytes":    answer(scaleToSeven + strings.Repeat(" ", MaxReplyBytes+1-len(scaleToSeven))),
		"not a JSON object":          answer("secret"),
		"no response":                answer(`{"response":null}`),
		"no replicas":                answer(`{"response":{"scale":true}}`),
		"has the wrong type":         answer(`{"response":{"scale":true,"replicas":"secret"}}`),
		"from 0 to":                  answer(`{"response":{"scale":true,"replicas":-1}}`),
		"to 100000":                  answer(`{"response":{"scale":true,"replicas":100001}}`),
		"does not speak": func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, "secret banner\r\n\r\n")
		},
	} {
		url := strings.Replace(serve(t, handler), "//", "//user:secret@", 1) + "/secret?key=secret"
		verdict := askOnce(t, webhookAt(url))
		assert.Equal(t, policy.Failed, verdict.Outcome, want)
		require.ErrorContains(t, verdict.Err, want)
		assert.NotContains(t, verdict.Err.Error(), "secret")
	}
	assert.False(t, redirected.Load())
}

func TestAReplysHeadersAreBounded(t *testing.T) {
	padded := func(size int) error {
		return askOnce(t, webhookAt(serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Padding", strings.Repeat("x", size))
			answer(scaleToSeven)(w, r)
		}))).Err
	}
	assert.NoError(t, padded(maxHeaderBytes-512))
	assert.Error(t, padded(maxHeaderBytes))
}

func TestEachWebhookTrustsOnlyItsOwnBundle(t *testing.T) {
	server := httptest.NewTLSServer(answer(scaleToSeven))
	defer server.Close()
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})

	assert.NoError(t, askOnce(t, webhookAt(server.URL, bundle...)).Err)
	assert.ErrorContains(t, askOnce(t, webhookAt(server.URL)).Err, "check caBundle")
}

func TestAServiceIsAddressedByItsClusterName(t *testing.T) {
	assert.Equal(t, "http://hook.default.svc:8000/", urlOf(&autoscalingv1.Endpoint{Service: &autoscalingv1.ServiceReference{Name: "hook"}}))
	assert.Equal(t, "https://hook.games.svc:443/scale", urlOf(&autoscalingv1.Endpoint{
		CABundle: []byte("x"), Service: &autoscalingv1.ServiceReference{Name: "hook", Namespace: "games", Port: new(int32(443)), Path: new("/scale")},
	}))
}

func TestWebhooksAndModulesAreBothBehindTheGuard(t *testing.T) {
	var dialled []string
	reach := recording(&dialled, "169.254.0.1")
	for _, spec := range []*autoscalingv1.SizingPolicy{webhookAt("http://hook.example"), moduleAt("https://hook.example", "")} {
		assert.ErrorContains(t, ask(t.Context(), newCallee("games", spec, reach), question).Err, "link-local addresses are not allowed")
	}
	assert.Empty(t, dialled)
}

func TestAConfinedAutoscalerCallsOnlyServicesOfItsOwnNamespace(t *testing.T) {
	serviceIn := func(namespace string) *autoscalingv1.Endpoint {
		return &autoscalingv1.Endpoint{Service: &autoscalingv1.ServiceReference{Name: "hook", Namespace: namespace}}
	}
	dials := func(address *autoscalingv1.Endpoint) (dialled []string) {
		reach := recording(&dialled, "127.0.0.1")
		reach.Confine = true
		for _, spec := range []*autoscalingv1.SizingPolicy{
			{Type: autoscalingv1.Webhook, Webhook: address},
			{Type: autoscalingv1.Wasm, Wasm: &autoscalingv1.WasmPolicy{From: autoscalingv1.WasmSource{URL: address}}},
		} {
			ask(t.Context(), newCallee("games", spec, reach), question)
		}
		return dialled
	}
	assert.Len(t, dials(serviceIn("games")), 2)
	assert.Len(t, dials(&autoscalingv1.Endpoint{URL: new("http://hook.games.svc")}), 2)
	assert.Empty(t, dials(&autoscalingv1.Endpoint{URL: new("http://hook.other.svc")}))
	assert.Empty(t, dials(serviceIn("other")))
	assert.Empty(t, dials(serviceIn("")))
	assert.Empty(t, dials(&autoscalingv1.Endpoint{URL: new("http://127.0.0.1")}))
}

func TestAModuleThatIsTooLargeOrHasTheWrongHashIsNotRun(t *testing.T) {
	assert.ErrorContains(t, askOnce(t, moduleAt(serve(t, answer(strings.Repeat("x", sandbox.MaxModuleBytes))), strings.Repeat("0", 64))).Err, "SHA-256")
	assert.ErrorContains(t, askOnce(t, moduleAt(serve(t, answer(strings.Repeat("x", sandbox.MaxModuleBytes+1))), "")).Err, "more than")
}

func TestAPollerKeepsItsIntervalAndNeverWaits(t *testing.T) {
	var calls atomic.Int32
	proceed, answered := make(chan struct{}), make(chan struct{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		<-proceed
		answer(scaleToSeven)(w, r)
	})
	poller := NewPoller(t.Context(), "games", webhookAt(url), loopback, time.Hour, func() { answered <- struct{}{} })
	finishCall := func() policy.Verdict {
		proceed <- struct{}{}
		<-answered
		return poller.Latest(question, time.Now())
	}

	assert.Equal(t, policy.Pending, poller.Latest(question, time.Now()).Outcome)
	assert.Equal(t, policy.Pending, poller.Latest(question, time.Now()).Outcome)
	due := finishCall().Next
	assert.EqualValues(t, 7, poller.Latest(question, due.Add(-time.Second)).Size)
	assert.EqualValues(t, 7, poller.Latest(question, due).Size, "the last answer stands while the next is awaited")
	due = finishCall().Next
	assert.Equal(t, policy.Pending, poller.Latest(question, due.Add(time.Hour)).Outcome, "an old answer is not used")
	finishCall()
	assert.EqualValues(t, 3, calls.Load())
}

func TestAFailingPollerTriesAgainBeforeItsInterval(t *testing.T) {
	answered := make(chan struct{})
	poller := NewPoller(t.Context(), "games", webhookAt("http://hook.example"), recording(new([]string), "127.0.0.1"), time.Hour, func() { close(answered) })
	poller.Latest(question, time.Now())
	<-answered
	verdict := poller.Latest(question, time.Time{})
	assert.Equal(t, policy.Failed, verdict.Outcome)
	assert.True(t, verdict.Next.Before(time.Now().Add(firstRetry)))
}
