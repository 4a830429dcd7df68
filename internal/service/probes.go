package service

import (
	"fmt"
	"io"
	"net/http"
	"net/http/pprof"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// readiness is the checks behind /ready.
type readiness struct {
	mu     sync.Mutex
	checks []check
}

type check struct {
	name string
	run  func() error
}

func (r *readiness) add(name string, run func() error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checks = append(r.checks, check{name, run})
}

func (r *readiness) all() []check {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.checks
}

func (r *readiness) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var failures []string
	for _, check := range r.all() {
		if err := check.run(); err != nil {
			failures = append(failures, fmt.Sprintf("%s: %v", check.name, err))
		}
	}
	if len(failures) > 0 {
		http.Error(w, strings.Join(failures, "\n"), http.StatusServiceUnavailable)
		return
	}
	answerOK(w, request)
}

func answerOK(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

func probeHandler(ready *readiness, profiles bool) http.Handler {
	mux := http.NewServeMux()
	// Liveness depends on nothing: a restart cures neither an absent peer nor an absent API server.
	mux.HandleFunc("GET /live", answerOK)
	mux.Handle("GET /ready", ready)
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	if profiles {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return mux
}
