package plane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"stadion.dev/stadion/deploy/dev/internal/loopback"
	"stadion.dev/stadion/internal/devenv"
)

// Each purpose has a CA of its own, so that a certificate for one proves nothing for another.
const (
	apiServerIdentity = "kube-apiserver"
	etcdIdentity      = "etcd"
	proxyIdentity     = "front-proxy"
)

// identity is the paths of a certificate, its key and its CA.
type identity struct{ ca, cert, key string }

func identityIn(dir devenv.Dir, name string) identity {
	base := dir.State("pki", name)
	return identity{ca: base + "-ca.crt", cert: base + ".crt", key: base + ".key"}
}

// writeIdentity makes a CA, and from it one certificate that serves on loopback and is also a client's.
func writeIdentity(dir devenv.Dir, name string) error {
	files := identityIn(dir, name)
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	ca, err := cert.NewSelfSignedCACert(cert.Config{CommonName: name + "-ca", NotBefore: time.Now().Add(-time.Hour)}, caKey)
	if err != nil {
		return err
	}
	key, err := writeKey(files.key)
	if err != nil {
		return err
	}
	leaf, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotBefore:   ca.NotBefore,
		NotAfter:    ca.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.ParseIP(loopback.Host)},
	}, ca, key.Public(), caKey)
	if err != nil {
		return err
	}
	return errors.Join(writeCertificate(files.ca, ca.Raw), writeCertificate(files.cert, leaf))
}

func writeKey(path string) (*ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	return key, devenv.WriteFile(path, encoded)
}

func writeCertificate(path string, der []byte) error {
	encoded, err := cert.EncodeCertificates(&x509.Certificate{Raw: der})
	if err != nil {
		return err
	}
	return devenv.WriteFile(path, encoded)
}
