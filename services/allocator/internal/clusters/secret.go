package clusters

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	multiclusterv1 "stadion.dev/stadion/api/multicluster/v1"
	"stadion.dev/stadion/internal/certs"
)

// keyMaterial is what a policy's Secret holds, as PEM.
type keyMaterial struct{ certificate, key, roots []byte }

// readSecret returns nothing for a policy that names no Secret.
func readSecret(ctx context.Context, secrets client.Reader, p *policy) (keyMaterial, error) {
	name, secret := p.Spec.ConnectionInfo.SecretName, &corev1.Secret{}
	if name == "" {
		return keyMaterial{}, nil
	}
	switch err := secrets.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: name}, secret); {
	case apierrors.IsForbidden(err):
		return keyMaterial{}, fmt.Errorf("the allocator may not read its Secret: add %q to the chart's value allocator.multiCluster.secretNamespaces (%w)", p.Namespace, err)
	case err != nil:
		return keyMaterial{}, fmt.Errorf("reading its Secret: %w", err)
	}
	return keyMaterial{secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], secret.Data[certs.CAKey]}, nil
}

func tlsConfig(info multiclusterv1.ClusterConnectionInfo, secret keyMaterial) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: certs.Pool(slices.Concat(certs.Parse(info.ServerCA), certs.Parse(secret.roots)))}
	if config.RootCAs == nil && len(info.ServerCA)+len(secret.roots) > 0 {
		return nil, errors.New("neither serverCa nor the Secret's ca.crt holds a PEM certificate")
	}
	if info.SecretName == "" {
		return config, nil
	}
	// The parser's own error may quote the Secret, which those who read the policy's status need not be able to read.
	pair, err := tls.X509KeyPair(secret.certificate, secret.key)
	if err != nil {
		return nil, fmt.Errorf("the Secret %s does not hold a key pair in tls.crt and tls.key", info.SecretName)
	}
	// The certificate is sent whatever issuers the server lists, so that a refusal says what is wrong with it.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return config, nil
}
