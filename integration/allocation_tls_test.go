package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/certs"
)

// allocationIdentity is what a client presents, and whom it trusts, as PEM.
type allocationIdentity struct{ certificate, key, roots []byte }

// allocationSelfSigned returns an identity, good for a client or for a server on loopback, that trusts itself.
func allocationSelfSigned(t require.TestingT, organizations ...string) allocationIdentity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "studio", Organization: organizations}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	return allocationIdentity{encoded, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}), encoded}
}

func (i allocationIdentity) config() *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: certs.Pool(certs.Parse(i.roots))}
	if pair, err := tls.X509KeyPair(i.certificate, i.key); err == nil {
		// Go would hold back a certificate whose issuer the server does not list, and the server must be the judge.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config
}

// allocate makes one call, on a new connection.
func (i allocationIdentity) allocate(env *testenv.Env) error {
	conn, err := grpc.NewClient(env.AllocatorGRPC[0], grpc.WithTransportCredentials(credentials.NewTLS(i.config())))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = allocation.NewAllocationServiceClient(conn).Allocate(env.T.Context(), env.Request(nil))
	return err
}

func allocationSecret(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "agones-system", Name: name}}
}

func allocationByCertificate(_, a, b *testenv.Env) {
	t := a.T
	limited := allocationSelfSigned(t, "stadion.dev/namespace:"+a.Namespace)
	limited.roots = allocationFile(t, a.AllocatorCA)
	assert.Equal(t, codes.Unavailable, status.Code(limited.allocate(a)))

	trusted := allocationSecret("allocator-client-ca")
	a.Edit(trusted, func() { trusted.Data["studio.pem"] = limited.certificate })
	testenv.Eventually(t, func(c *assert.CollectT) {
		allocationRefused(c, limited.allocate(a), codes.ResourceExhausted, "NoMatch")
	})
	allocationRefused(t, limited.allocate(b), codes.PermissionDenied, "Forbidden")

	a.Edit(trusted, func() { delete(trusted.Data, "studio.pem") })
	testenv.Eventually(t, func(c *assert.CollectT) { require.Equal(c, codes.Unavailable, status.Code(limited.allocate(a))) })
}

func allocationWithANewCertificate(_, a, _ *testenv.Env) {
	t, own := a.T, allocationSelfSigned(a.T)
	matchmaker := allocationIdentity{allocationFile(t, a.ClientCert), allocationFile(t, a.ClientKey), own.certificate}
	patient := matchmaker
	patient.roots = append(allocationFile(t, a.AllocatorCA), own.certificate...)

	served := allocationSecret("allocator-tls")
	a.Edit(served, func() {
		served.Data = map[string][]byte{corev1.TLSCertKey: own.certificate, corev1.TLSPrivateKeyKey: own.key}
	})
	testenv.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(t, codes.ResourceExhausted, status.Code(patient.allocate(a)), "a client that trusts both must notice nothing")
		require.Equal(c, codes.ResourceExhausted, status.Code(matchmaker.allocate(a)))
	})
	a.Get(served)
	assert.Equal(t, own.certificate, served.Data[corev1.TLSCertKey])
}
