package public

import (
	"context"
	"crypto/x509"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/internal/certs"
)

// secretStore has only the verbs that the allocator's role allows. It holds one Secret of each name.
type secretStore struct {
	kube.WithWatch
	held map[string]*corev1.Secret
	// created runs after each creation.
	created func(name string)
}

func (c *secretStore) Get(_ context.Context, key kube.ObjectKey, into kube.Object, _ ...kube.GetOption) error {
	if c.held[key.Name] == nil {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	c.held[key.Name].DeepCopyInto(into.(*corev1.Secret))
	return nil
}

func (c *secretStore) Create(_ context.Context, secret kube.Object, _ ...kube.CreateOption) error {
	secret.SetResourceVersion("1")
	c.held[secret.GetName()] = secret.(*corev1.Secret).DeepCopy()
	c.created(secret.GetName())
	return nil
}

func (c *secretStore) Patch(_ context.Context, secret kube.Object, _ kube.Patch, _ ...kube.PatchOption) error {
	c.held[secret.GetName()] = secret.(*corev1.Secret).DeepCopy()
	return nil
}

func TestTheReadyMadeClientIsRotatedAndStaysRevoked(t *testing.T) {
	const entry, mark = "allocator-client.games.crt", "client.stadion.dev/games"
	store := &secretStore{held: map[string]*corev1.Secret{}, created: func(string) {}}
	s := &Secrets{cluster: store, namespace: "system", clientNamespaces: []string{"games"}}
	provide := func() error { return s.provideClients(t.Context()) }
	admits := func(client *corev1.Secret) bool {
		s.trust(store.held[clientCASecret])
		_, err := certs.Parse(client.Data[corev1.TLSCertKey])[0].Verify(x509.VerifyOptions{
			Roots: s.clientCAs.Load(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		})
		return err == nil
	}
	renew := func() *corev1.Secret {
		delete(store.held, clientSecret)
		require.NoError(t, provide())
		return store.held[clientSecret]
	}

	first, second := renew(), renew()
	assert.False(t, admits(first))
	assert.True(t, admits(second))

	delete(store.held, clientCASecret)
	require.ErrorContains(t, provide(), "delete it")
	assert.False(t, admits(second), "it was trusted only for being in the game's namespace")
	assert.True(t, admits(renew()))

	delete(store.held[clientCASecret].Annotations, mark)
	require.NoError(t, provide(), "a trusted client with no mark is given one")
	delete(store.held[clientCASecret].Data, entry)
	require.NoError(t, provide())
	assert.False(t, admits(store.held[clientSecret]))
	assert.Nil(t, renew(), "a revoked client came back")
	delete(store.held[clientCASecret].Annotations, mark)
	assert.True(t, admits(renew()))

	store.created = func(string) { delete(store.held[clientCASecret].Data, entry) }
	assert.False(t, admits(renew()), "it was revoked while it was being made")

	delete(store.held, clientSecret)
	store.held[clientCASecret] = &corev1.Secret{}
	require.ErrorIs(t, provide(), errNotIssued)
	assert.Len(t, store.held, 1)
}
