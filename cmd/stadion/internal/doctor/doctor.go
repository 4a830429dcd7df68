// Package doctor checks an install of Stadion, and says what to fix. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/cmd/stadion/internal/cluster"
)

// requestTimeout is longer than a webhook's, so that the API server gets to say which one does not answer.
const requestTimeout = 20 * time.Second

// Result is how a check came out.
type Result string

// The results.
const (
	OK      Result = "ok"
	Warning Result = "warning"
	Failure Result = "failure"
	// Skipped means that the caller may not read what the check needs.
	Skipped Result = "skipped"
)

// Finding is one thing that was checked.
type Finding struct {
	Check   string `json:"check"`
	Result  Result `json:"result"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Failed counts the failures.
func Failed(findings []Finding) int {
	return len(slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Result != Failure }))
}

// patient is the cluster under examination.
type patient struct {
	client    client.WithWatch
	discovery *discovery.DiscoveryClient
	// namespace is where dry runs go. scope is where fleets are looked for.
	namespace string
	scope     client.InNamespace
}

type check struct {
	name string
	run  func(context.Context, *report) error
}

// Examine runs the checks in stages. A stage that fails ends the examination: all later ones would fail with it.
func Examine(ctx context.Context, target *cluster.Target, scope string) (findings []Finding, err error) {
	target.Config.Timeout = requestTimeout
	p := &patient{namespace: target.Namespace, scope: client.InNamespace(scope)}
	if p.client, err = target.Client(); err != nil {
		return nil, err
	}
	if p.discovery, err = discovery.NewDiscoveryClientForConfig(target.Config); err != nil {
		return nil, err
	}
	for _, stage := range [][]check{
		{{"Kubernetes", p.kubernetes}},
		{{"Resources", p.resources}},
		{
			{"Services", p.services}, {"Webhooks", p.webhooks}, {"Certificates", p.certificates}, {"Allocation API", p.allocationAPI},
			{"Agones", p.agones}, {"Nodes", p.nodes}, {"Fleets", p.fleets}, {"Servers", p.servers},
		},
	} {
		if findings = append(findings, runAll(ctx, stage)...); Failed(findings) > 0 {
			break
		}
	}
	return findings, ctx.Err()
}

func runAll(ctx context.Context, checks []check) []Finding {
	results := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, c := range checks {
		running.Go(func() {
			r := &report{check: c.name}
			if err := c.run(ctx, r); apierrors.IsForbidden(err) {
				r.add(Skipped, "", "not checked: %v", err)
			} else if err != nil {
				r.add(Failure, "", "could not be checked: %v", err)
			}
			results[i] = r.findings
		})
	}
	running.Wait()
	return slices.Concat(results...)
}

// report gathers the findings of one check.
type report struct {
	check    string
	findings []Finding
}

func (r *report) add(result Result, fix, format string, args ...any) {
	r.findings = append(r.findings, Finding{r.check, result, fmt.Sprintf(format, args...), fix})
}

// otherwise says that all is well, if nothing else has been said.
func (r *report) otherwise(format string, args ...any) {
	if len(r.findings) == 0 {
		r.add(OK, "", format, args...)
	}
}
