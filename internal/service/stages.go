package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// stopTimeout bounds the wait for calls, and then that for workers. Both, and a short drain, fit in a Pod's default
// grace period.
const stopTimeout = 10 * time.Second

// runStages starts each stage when the one before is up, and stops them in reverse: calls end while the workers that
// they need still run, and the Lease is released when no worker can write any more.
func (s *Service) runStages(signalled context.Context) error {
	ctx, fail := context.WithCancelCause(signalled)
	defer fail(nil)

	defer startStage(fail, s.foundations...)()
	if !await(ctx, s.Certificate.Loaded()) {
		return failure(ctx)
	}

	synced := make(chan struct{})
	for _, worker := range append(s.workers, func(context.Context) error { close(synced); return nil }) {
		if err := s.Manager.Add(manager.RunnableFunc(worker)); err != nil {
			return err
		}
	}
	stopCampaign := func() {}
	defer func() { stopCampaign() }()
	defer startStage(fail, s.Manager.Start)()
	if !await(ctx, synced) {
		return failure(ctx)
	}
	// Only a replica with full caches can do a leader's work at once.
	if s.election != nil {
		stopCampaign = startStage(fail, s.election.run)
	}

	doors, err := s.listen()
	if err != nil {
		return err
	}
	defer startStage(fail, append(doors, s.doors...)...)()
	s.serving.Store(true)
	slog.InfoContext(ctx, "Serving")

	<-ctx.Done()
	slog.InfoContext(ctx, "Stopping", "reason", context.Cause(ctx).Error())
	close(s.draining)
	s.grpcHealth.Shutdown()
	if err := failure(ctx); err == nil || errors.Is(err, errDeposed) {
		// Nothing reports that every proxy and load balancer has stopped sending us new connections.
		time.Sleep(s.settings.drainDelay)
	}
	return failure(ctx)
}

// taskError tells a task's failure from a signal, as the cause of a stop.
type taskError struct{ error }

func failure(ctx context.Context) error {
	if failed, ok := errors.AsType[taskError](context.Cause(ctx)); ok {
		return failed.error
	}
	return nil
}

// startStage runs tasks until stop is called, which waits for them.
func startStage(fail context.CancelCauseFunc, tasks ...task) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, run := range tasks {
		running.Go(func() {
			switch err := run(ctx); {
			case err == nil:
			case ctx.Err() == nil:
				fail(taskError{err})
			case !errors.Is(err, context.Canceled):
				slog.Warn("Did not stop cleanly", "error", err)
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func await(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-ctx.Done():
		return false
	case <-done:
		return true
	}
}

func (s *Service) checkServing() error {
	switch {
	case closed(s.draining):
		return errors.New("stopping")
	case !s.serving.Load():
		return errors.New("waiting for the API server, the certificate or the caches")
	}
	return nil
}

// listen opens the gRPC and webhook ports. Until now a caller was refused at once, and could turn to another replica.
func (s *Service) listen() ([]task, error) {
	internal, err := net.Listen("tcp", s.settings.grpcAddress)
	if err != nil {
		return nil, fmt.Errorf("--grpc-address: %w", err)
	}
	hooks, err := net.Listen("tcp", s.settings.webhookAddress)
	if err != nil {
		internal.Close()
		return nil, fmt.Errorf("--webhook-address: %w", err)
	}
	webhooks := newHTTPServer(closeWhenDraining(s.Webhooks, s.draining))
	webhooks.TLSConfig = s.Certificate.TLSConfig()
	webhooks.TLSConfig.ClientAuth = tls.RequestClientCert
	return []task{
		Door(func() error { return s.grpc.Serve(internal) }, s.grpc.Shutdown),
		Door(func() error { return webhooks.ServeTLS(hooks, "", "") }, func(ctx context.Context) {
			if webhooks.Shutdown(ctx) != nil {
				webhooks.Close()
			}
		}),
	}, nil
}

// closeWhenDraining moves each caller to another replica between two of its requests. The API server would otherwise
// keep its connection to the end, and it cannot repeat a proxied request that crosses the close.
func closeWhenDraining(next http.Handler, draining <-chan struct{}) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if closed(draining) {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, request)
	})
}

// Door joins a server's two halves into a function for Serve. Shutdown's context ends after ten seconds.
func Door(serve func() error, shutdown func(context.Context)) func(context.Context) error {
	return func(ctx context.Context) error {
		ended := make(chan error, 1)
		go func() { ended <- serve() }()
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		shutdown(ctx)
		return nil
	}
}

func newHTTPServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		// Anyone may connect, and could otherwise hold a half-sent body in memory for ever.
		ReadTimeout: 30 * time.Second,
		// Longer than the API server's own, so that it never sends a request on a connection that we are closing.
		IdleTimeout: 2 * time.Minute,
		// Mostly port scans and failed handshakes.
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
}
