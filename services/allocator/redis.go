package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"log/slog"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/service"
	"stadion.dev/stadion/services/allocator/internal/claims"
)

const (
	passwordKey         = "password"
	sentinelPasswordKey = "sentinel-password"
)

// claimStore returns Redis if there is one. It reads Redis's Secrets, but does not wait for Redis itself.
func claimStore(ctx context.Context, s *service.Service, f *flags) (claims.Store, error) {
	connection := f.redis
	if len(connection.Addresses) == 0 {
		return claims.NewMemory(), nil
	}
	if f.redisPasswordSecret != "" {
		secret, err := passwordSecret(ctx, s.Direct, client.ObjectKey{Namespace: s.Namespace, Name: f.redisPasswordSecret})
		if err != nil {
			return nil, fmt.Errorf("--redis-password-secret: %w", err)
		}
		// A Secret that was made from a file often ends in a newline.
		connection.Password = strings.TrimRight(string(secret.Data[passwordKey]), "\r\n")
		connection.SentinelPassword = strings.TrimRight(string(secret.Data[sentinelPasswordKey]), "\r\n")
		if connection.Password == "" {
			return nil, fmt.Errorf("--redis-password-secret: Secret %s has no key %q", secret.Name, passwordKey)
		}
	}
	if f.redisTLS || f.redisCASecret != "" {
		connection.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if f.redisCASecret != "" {
		secret := &corev1.Secret{}
		if err := s.Direct.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: f.redisCASecret}, secret); err != nil {
			return nil, fmt.Errorf("--redis-ca-secret: %w", err)
		}
		if connection.TLS.RootCAs = certs.Pool(certs.Parse(secret.Data[certs.CAKey])); connection.TLS.RootCAs == nil {
			return nil, fmt.Errorf("--redis-ca-secret: Secret %s has no certificate under %q", secret.Name, certs.CAKey)
		}
	}

	claims.LogTo(slog.Default())
	redis := connection.Client()
	store := claims.NewRedis(redis, f.redisTimeout, slog.Default())
	s.Go(func(ctx context.Context) error {
		store.Run(ctx)
		return redis.Close()
	})
	return store, nil
}

// passwordSecret makes the Secret if it is absent, since the charts render none and the bundled Redis waits for it.
func passwordSecret(ctx context.Context, c client.Client, key client.ObjectKey) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := c.Get(ctx, key, secret); !apierrors.IsNotFound(err) {
		return secret, err
	}
	made := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Data:       map[string][]byte{passwordKey: []byte(rand.Text())},
	}
	if err := c.Create(ctx, made); !apierrors.IsAlreadyExists(err) {
		return made, err
	}
	return secret, c.Get(ctx, key, secret)
}
