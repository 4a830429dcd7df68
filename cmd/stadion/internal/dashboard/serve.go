// Package dashboard serves a live, read-only page of a cluster's fleets and servers to a browser on the same machine.
package dashboard

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/cmd/stadion/internal/exit"
)

const (
	frameInterval = time.Second
	// loadingInterval gets the first full frame to a page that was opened before the cluster had been read.
	loadingInterval = 100 * time.Millisecond
	writeTimeout    = 10 * time.Second
	maxStreams      = 32
)

// contentPolicy lets the page load only its own files, and forbids it to turn any string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed web/*.html web/*.css web/*.js web/*.svg
var web embed.FS

// Options say what the page shows.
type Options struct {
	Cluster string
	// Namespace is empty for all of them.
	Namespace string
	// TraceURL is the pattern that life.Tell takes.
	TraceURL string
}

// Listen refuses any address but a loopback one: the page has no login, and reads with its caller's rights.
func Listen(address string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil || !isLoopback(host) {
		return nil, exit.Errorf(exit.Usage, "--address %q: want a loopback address and a port, such as 127.0.0.1:8090", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with --address", err)
	}
	return listener, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// Serve answers on the listener until the context ends.
func Serve(ctx context.Context, listener net.Listener, c client.WithWatch, options Options) error {
	server := &http.Server{Handler: handler(observe(ctx, c, options.Namespace), options), ReadHeaderTimeout: writeTimeout}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func handler(see func() world, options Options) http.Handler {
	files, _ := fs.Sub(web, "web") // It fails only for a malformed name.
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.Handle("GET /api/live", &live{see, options, make(chan struct{}, maxStreams)})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		if !fromOwnPage(r) {
			http.Error(w, "The dashboard answers only its own page, at a loopback address.", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// fromOwnPage keeps other websites out. One that points its own name at loopback still sends that name as the Host.
// Following a link to the page itself is harmless.
func fromOwnPage(r *http.Request) bool {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	followsLink := r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	return isLoopback((&url.URL{Host: r.Host}).Hostname()) && (origin == "" || origin == "http://"+r.Host) &&
		(site == "" || site == "none" || site == "same-origin" || followsLink)
}

// live sends frames as server-sent events.
type live struct {
	see     func() world
	options Options
	streams chan struct{}
}

func (l *live) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	q, err := parseQuery(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case l.streams <- struct{}{}:
		defer func() { <-l.streams }()
	default:
		http.Error(w, fmt.Sprintf("The limit of %d open pages is reached.", maxStreams), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		now := l.see()
		if send(w, now.frame(q, l.options, time.Now())) != nil {
			return
		}
		pause := frameInterval
		if now.loading {
			pause = loadingInterval
		}
		select {
		case <-r.Context().Done():
			return
		case <-time.After(pause):
		}
	}
}

func send(w http.ResponseWriter, f frame) error {
	data, err := json.Marshal(f)
	if err != nil {
		return err
	}
	controller := http.NewResponseController(w)
	if err := controller.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "data: %s\n\n", data); err != nil {
		return err
	}
	return controller.Flush()
}
