package public

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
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
	"k8s.io/apimachinery/pkg/types"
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

	retryInterval = 5 * time.Second
)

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
		running.Go(func() {
			for logged := ""; ctx.Err() == nil; {
				err := s.provideClients(ctx)
				if err == nil {
					return
				}
				pause := retryInterval
				if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
					pause /= 50
				} else if err.Error() != logged {
					logged = err.Error()
					slog.WarnContext(ctx, "Cannot provide the ready-made client certificate", "error", err)
				}
				select {
				case <-ctx.Done():
				case <-time.After(pause):
				}
			}
		})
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

// provideClients makes each missing ready-made client, and trusts it. It trusts only a certificate that it has just
// made itself: whoever can write Secrets in a game's namespace must not be able to let themselves in.
func (s *Secrets) provideClients(ctx context.Context) error {
	trusted := &corev1.Secret{}
	err := s.cluster.Get(ctx, kube.ObjectKey{Namespace: s.namespace, Name: clientCASecret}, trusted)
	if apierrors.IsNotFound(err) {
		trusted = &corev1.Secret{ObjectMeta: issued(s.namespace, clientCASecret)}
		err = s.cluster.Create(ctx, trusted)
	}
	if err != nil || trusted.Annotations[issuedAnnotation] == "" {
		return err
	}
	var failures []error
	for _, namespace := range s.clientNamespaces {
		failures = append(failures, s.provideClient(ctx, namespace))
	}
	return errors.Join(failures...)
}

func (s *Secrets) provideClient(ctx context.Context, namespace string) error {
	if err := s.cluster.Get(ctx, kube.ObjectKey{Namespace: namespace, Name: clientSecret}, &corev1.Secret{}); !apierrors.IsNotFound(err) {
		return err
	}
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
	patch, err := json.Marshal(map[string]any{"data": map[string][]byte{"allocator-client." + namespace + ".crt": certificate}})
	if err != nil {
		return err
	}
	// Nothing would try this again later, so it is tried until it works.
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := s.cluster.Patch(ctx, &corev1.Secret{ObjectMeta: issued(s.namespace, clientCASecret)}, kube.RawPatch(types.MergePatchType, patch))
		if err != nil {
			slog.WarnContext(ctx, "Cannot trust the ready-made client certificate yet", "namespace", namespace, "error", err)
		}
		return err == nil, nil
	})
}

func issued(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{issuedAnnotation: "true"}}
}
