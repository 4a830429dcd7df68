package v1

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Call is a request that a policy has the autoscaler service send.
//
// +kubebuilder:object:generate=false
type Call struct {
	Method   string
	Endpoint *Endpoint
	// Path is where the endpoint is in the autoscaler.
	Path *field.Path
}

// Calls lists the requests that a policy can cause. Blocks that no type names cause none.
func (p *Policy) Calls() (calls []Call) {
	for i, entry := range p.Entries() {
		sizing, path := entry.SizingPolicy, p.entryPath(i)
		if entry.Type == Schedule && entry.Schedule != nil {
			sizing, path = entry.Schedule.Policy, path.Child("schedule", "policy")
		}
		switch {
		case sizing.Type == Webhook && sizing.Webhook != nil:
			calls = append(calls, Call{http.MethodPost, sizing.Webhook, path.Child("webhook")})
		case sizing.Type == Wasm && sizing.Wasm != nil && sizing.Wasm.From.URL != nil:
			calls = append(calls, Call{http.MethodGet, sizing.Wasm.From.URL, path.Child("wasm", "from", "url")})
		}
	}
	return calls
}

var serviceHost = regexp.MustCompile(`^([-a-z0-9]+)\.([-a-z0-9]+)\.svc(\.cluster\.local\.?)?$`)

// Target says where a valid endpoint leads: to a Service, also if a URL has its cluster name, or else, with an empty
// namespace, to the host of that name.
func (e *Endpoint) Target() (namespace, name string) {
	if e.URL == nil {
		return cmp.Or(e.Service.Namespace, "default"), e.Service.Name
	}
	parsed, err := url.Parse(*e.URL)
	if err != nil {
		return "", ""
	}
	host := strings.ToLower(parsed.Hostname())
	if parts := serviceHost.FindStringSubmatch(host); parts != nil {
		return parts[2], parts[1]
	}
	return "", host
}
