package public

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/follow"
)

// The Secrets have the names that Agones' users know.
//
//nolint:gosec // Names, not credentials.
const (
	serverSecret   = "allocator-tls"
	serverCASecret = "allocator-tls-ca"
	serverCAKey    = "tls-ca.crt"
	clientCASecret = "allocator-client-ca"
	clientSecret   = "allocator-client.default"

	// issuedAnnotation marks the Secrets that the allocator made, and so may add to.
	issuedAnnotation = "stadion.dev/issued"
	// providedPrefix and a namespace mark that its client was once trusted, which tells a revoked one from a new one.
	providedPrefix = "client.stadion.dev/"

	retryInterval = 5 * time.Second
)

var errNotIssued = errors.New("the Secret of trusted clients is not the allocator's own")

// Secrets keeps the public port's certificate, and the clients that it trusts.
type Secrets struct {
	cluster          kube.WithWatch
	namespace        string
	mutual           bool
	clientNamespaces []string

	keeper    *certs.Keeper
	clientCAs atomic.Pointer[x509.CertPool]
}

// NewSecrets serves a certificate for the allocator's Services and the given hosts. If mutual, clients need one too,
// and a ready-made one is put in each of clientNamespaces.
func NewSecrets(cluster kube.WithWatch, namespace string, hosts []string, mutual bool, clientNamespaces []string) *Secrets {
	return &Secrets{
		cluster: cluster, namespace: namespace, mutual: mutual, clientNamespaces: clientNamespaces,
		keeper: certs.NewKeeper(cluster, certs.Options{
			Secret:  kube.ObjectKey{Namespace: namespace, Name: serverSecret},
			Hosts:   slices.Concat(certs.ServiceHosts("agones-allocator", namespace), certs.ServiceHosts(names.AllocatorService, namespace), hosts),
			TrustIn: []certs.Target{certs.InSecret(kube.ObjectKey{Namespace: namespace, Name: serverCASecret}, serverCAKey)},
		}),
	}
}

// TLSConfig returns a new configuration with what the Secrets hold now.
func (s *Secrets) TLSConfig() *tls.Config {
	config := s.keeper.TLSConfig()
	if s.mutual {
		// A nil pool would mean the system's roots.
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if trusted := s.clientCAs.Load(); trusted != nil {
			config.ClientCAs = trusted
		}
	}
	return config
}

// Ready is a readiness check.
func (s *Secrets) Ready() error {
	if s.mutual && s.clientCAs.Load() == nil {
		return fmt.Errorf("the Secret %s has not been read yet", clientCASecret)
	}
	return s.keeper.Ready()
}

// Run follows the Secrets until the context ends.
func (s *Secrets) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	if s.mutual {
		running.Go(func() {
			key := kube.ObjectKey{Namespace: s.namespace, Name: clientCASecret}
			follow.Object(ctx, s.cluster, &corev1.SecretList{}, key, s.trust)
		})
		running.Go(func() { s.keepClients(ctx) })
	}
	return s.keeper.Run(ctx)
}

func (s *Secrets) trust(secret *corev1.Secret) {
	if secret == nil && s.clientCAs.Load() == nil {
		return // It is about to be made.
	}
	trusted := x509.NewCertPool()
	if secret != nil {
		for key, text := range secret.Data {
			if !strings.HasSuffix(key, ".crt") && !strings.HasSuffix(key, ".pem") {
				continue
			}
			found := certs.Parse(text)
			if len(found) == 0 {
				slog.Warn("A trusted client's entry holds no certificate", "secret", clientCASecret, "key", key)
			}
			for _, certificate := range found {
				trusted.AddCert(certificate)
			}
		}
	}
	s.clientCAs.Store(trusted)
}

// keepClients polls, since the allocator may not watch Secrets in a game's namespace.
func (s *Secrets) keepClients(ctx context.Context) {
	for last, logged := "", ""; ctx.Err() == nil; {
		pause := retryInterval
		switch err := s.provideClients(ctx); {
		case errors.Is(err, errNotIssued):
			return // Its owner may delete it to make it again, which must not let a ready-made client in.
		case err == nil:
			last, logged = "", ""
		case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
			pause /= 50
		case err.Error() != last:
			last = err.Error() // Another replica may be between making a client and trusting it.
		case last != logged:
			logged = last
			slog.WarnContext(ctx, "Cannot provide the ready-made client certificate", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// provideClients makes each missing ready-made client, and trusts it. It trusts only a certificate that it has just
// made itself: whoever can write Secrets in a game's namespace must not be able to let themselves in.
func (s *Secrets) provideClients(ctx context.Context) error {
	trusted, err := s.issuedTrust(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, namespace := range s.clientNamespaces {
		failures = append(failures, s.provideClient(ctx, trusted, namespace))
	}
	return errors.Join(failures...)
}

// issuedTrust returns the Secret of trusted clients, which it makes if there is none, or errNotIssued.
func (s *Secrets) issuedTrust(ctx context.Context) (*corev1.Secret, error) {
	trusted := &corev1.Secret{}
	err := s.cluster.Get(ctx, kube.ObjectKey{Namespace: s.namespace, Name: clientCASecret}, trusted)
	if apierrors.IsNotFound(err) {
		trusted = &corev1.Secret{ObjectMeta: issued(s.namespace, clientCASecret)}
		err = s.cluster.Create(ctx, trusted)
	}
	if err == nil && trusted.Annotations[issuedAnnotation] == "" {
		err = errNotIssued
	}
	return trusted, err
}

func (s *Secrets) provideClient(ctx context.Context, trusted *corev1.Secret, namespace string) error {
	if isRevoked(trusted, namespace) {
		return nil
	}
	entry := trusted.Data[entryOf(namespace)]
	if len(entry) > 0 && trusted.Annotations[providedPrefix+namespace] == "" {
		if err := s.admit(ctx, trusted, namespace, entry); err != nil {
			return err
		}
	}
	client := &corev1.Secret{}
	err := s.cluster.Get(ctx, kube.ObjectKey{Namespace: namespace, Name: clientSecret}, client)
	switch {
	case apierrors.IsNotFound(err):
		return s.makeClient(ctx, namespace)
	case err == nil && client.Annotations[issuedAnnotation] != "" && !bytes.Equal(entry, client.Data[corev1.TLSCertKey]):
		return fmt.Errorf("the Secret %s/%s is not in %s: delete it to get one that is trusted", namespace, clientSecret, clientCASecret)
	}
	return err
}

func (s *Secrets) makeClient(ctx context.Context, namespace string) error {
	certificate, key, err := certs.NewClient("allocator-client." + namespace)
	if err != nil {
		return err
	}
	// Creating it decides which replica's certificate counts.
	err = s.cluster.Create(ctx, &corev1.Secret{
		ObjectMeta: issued(namespace, clientSecret), Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key},
	})
	if err != nil {
		return kube.IgnoreAlreadyExists(err)
	}
	// Nothing would try this again later, so it is tried until it works.
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		trusted, err := s.issuedTrust(ctx)
		if err == nil && !isRevoked(trusted, namespace) {
			err = s.admit(ctx, trusted, namespace, certificate)
		}
		if errors.Is(err, errNotIssued) {
			return false, err
		}
		if err != nil && !apierrors.IsConflict(err) {
			slog.WarnContext(ctx, "Cannot trust the ready-made client certificate yet", "namespace", namespace, "error", err)
		}
		return err == nil, nil
	})
}

// admit trusts a certificate in place of the namespace's last. It fails if the Secret has changed since it was read,
// as that may have been a revocation.
func (s *Secrets) admit(ctx context.Context, trusted *corev1.Secret, namespace string, certificate []byte) error {
	next := trusted.DeepCopy()
	if next.Data == nil {
		next.Data = map[string][]byte{}
	}
	next.Data[entryOf(namespace)], next.Annotations[providedPrefix+namespace] = certificate, "provided"
	return s.cluster.Patch(ctx, next, kube.MergeFromWithOptions(trusted, kube.MergeFromWithOptimisticLock{}))
}

func isRevoked(trusted *corev1.Secret, namespace string) bool {
	return trusted.Annotations[providedPrefix+namespace] != "" && len(trusted.Data[entryOf(namespace)]) == 0
}

func entryOf(namespace string) string { return "allocator-client." + namespace + ".crt" }

func issued(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{issuedAnnotation: "true"}}
}
