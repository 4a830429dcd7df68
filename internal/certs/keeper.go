// Package certs keeps a serving certificate in a Secret, and its CA wherever clients look for it.
//
// It issues and renews a certificate of its own unless the Secret holds someone else's, which it serves and never
// overwrites. Replicas need no leader: each write is guarded, and the loser of a race reads what the winner wrote.
package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/internal/follow"
)

const (
	checkEvery = time.Hour
	retryAfter = 2 * time.Second
	// spreadTime is how long clients get to learn of a new CA before its leaf is served. Nothing reports that the API
	// servers and the other services have seen it.
	spreadTime = 3 * time.Second
	// overlapTime is how long an earlier CA stays trusted after its leaf was last served here.
	overlapTime = time.Hour
	syncTimeout = 30 * time.Second
)

// Options say what a Keeper keeps.
type Options struct {
	Secret client.ObjectKey
	// Hosts are the DNS names and IP addresses that an issued certificate must have; at least one.
	Hosts []string
	// TrustIn is where the CA is published.
	TrustIn []Target
}

// Keeper keeps one Secret. It needs get, list, watch and update on that and on its targets, and create on Secrets and
// ConfigMaps.
type Keeper struct {
	client  client.WithWatch
	options Options

	served      atomic.Pointer[material]
	servedSince time.Time
	loaded      chan struct{}
}

// NewKeeper returns a keeper that has no certificate until it runs. The client must not read from a cache.
func NewKeeper(c client.WithWatch, options Options) *Keeper {
	return &Keeper{client: c, options: options, loaded: make(chan struct{})}
}

// Loaded is closed once there is a certificate to serve.
func (k *Keeper) Loaded() <-chan struct{} { return k.loaded }

// Ready is a readiness check.
func (k *Keeper) Ready() error {
	if k.served.Load() == nil {
		return fmt.Errorf("no usable certificate in Secret %s yet", k.options.Secret)
	}
	return nil
}

// TLSConfig returns a new server configuration that always presents the current certificate.
func (k *Keeper) TLSConfig() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			if served := k.served.Load(); served != nil {
				return served.pair, nil
			}
			return nil, k.Ready()
		},
	}
}

// CA returns, as PEM, what a client must trust to accept the current certificate. It is nil until Loaded.
func (k *Keeper) CA() []byte {
	if served := k.served.Load(); served != nil {
		return encode(served.roots...)
	}
	return nil
}

// Expires returns the end of the current certificate, or zero until Loaded.
func (k *Keeper) Expires() time.Time {
	if served := k.served.Load(); served != nil {
		return served.pair.Leaf.NotAfter
	}
	return time.Time{}
}

// Run keeps the Secret and the targets until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	changed := follow.NewSignal()
	raise := func(client.Object) { changed.Raise() }
	var watches sync.WaitGroup
	defer watches.Wait()
	watches.Go(func() { follow.Object(ctx, k.client, &corev1.SecretList{}, k.options.Secret, raise) })
	for _, target := range k.options.TrustIn {
		watches.Go(func() { follow.Object(ctx, k.client, target.emptyList(), target.key, raise) })
	}
	for {
		next := checkEvery
		if err := k.sync(ctx); err != nil && ctx.Err() == nil {
			next = retryAfter
			if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
				slog.WarnContext(ctx, "Cannot keep the certificate up to date", "secret", k.options.Secret.String(), "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(next):
		}
	}
}

func (k *Keeper) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	served := k.served.Load()
	stored, err := k.load(ctx, served)
	switch {
	case err != nil && served == nil:
		return err
	case err != nil:
		return errors.Join(err, k.publish(ctx, served, false))
	case served == nil:
		// With nothing else to serve, clients that already trust this certificate need not wait for the rest.
		defer close(k.loaded)
		defer k.serve(ctx, stored)
		return k.publish(ctx, stored, false)
	case stored.pair.Leaf.Equal(served.pair.Leaf) && len(without(stored.roots, served.roots)) == 0:
		k.served.Store(stored)
		return k.publish(ctx, stored, time.Since(k.servedSince) >= overlapTime)
	}
	if err := k.publish(ctx, stored, false); err != nil {
		return err
	}
	if !stored.chainsTo(served.roots, time.Now()) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(spreadTime):
		}
	}
	k.serve(ctx, stored)
	return nil
}

// load reads the Secret, after filling or renewing it if that is ours to do.
func (k *Keeper) load(ctx context.Context, served *material) (*material, error) {
	secret := &corev1.Secret{}
	if err := k.client.Get(ctx, k.options.Secret, secret); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	now := time.Now()
	renewed, err := renew(secret.Data, served, k.options.Hosts, now)
	if renewed != nil && err == nil {
		secret.Data = renewed
		if secret.ResourceVersion != "" {
			err = k.client.Update(ctx, secret)
		} else {
			secret.Namespace, secret.Name, secret.Type = k.options.Secret.Namespace, k.options.Secret.Name, corev1.SecretTypeTLS
			err = k.client.Create(ctx, secret)
		}
	}
	if err != nil {
		return nil, err
	}
	stored, err := readMaterial(secret.Data, now)
	if err == nil && served != nil && now.After(stored.pair.Leaf.NotAfter) {
		return nil, fmt.Errorf("the certificate expired at %s", stored.pair.Leaf.NotAfter.Format(time.RFC3339))
	}
	return stored, err
}

func (k *Keeper) publish(ctx context.Context, m *material, alone bool) error {
	var failures []error
	for _, target := range k.options.TrustIn {
		if err := target.publish(ctx, k.client, m.roots, alone); err != nil {
			failures = append(failures, fmt.Errorf("publishing the CA in %s: %w", target, err))
		}
	}
	return errors.Join(failures...)
}

func (k *Keeper) serve(ctx context.Context, m *material) {
	k.served.Store(m)
	k.servedSince = time.Now()
	slog.InfoContext(ctx, "Serving a certificate",
		"secret", k.options.Secret.String(), "issuer", m.pair.Leaf.Issuer.CommonName, "expires", m.pair.Leaf.NotAfter)
}
