package certs

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

const (
	year = 365 * 24 * time.Hour
	// A sidecar trusts the CA that it was born with for as long as it runs.
	caLifetime     = 30 * year
	leafLifetime   = year
	clientLifetime = 10 * year
	renewBefore    = leafLifetime / 3
	// backdate allows for clocks that differ.
	backdate = time.Hour

	// organization marks the CAs that Stadion made.
	organization = "stadion.dev"
)

// NewClient returns a self-signed client certificate and its key, as PEM. A server trusts it by listing it as a root.
func NewClient(name string) (certificate, key []byte, err error) {
	pair, err := newPair(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: []string{organization}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, nil, time.Now(), clientLifetime)
	if err != nil {
		return nil, nil, err
	}
	key, err = encodeKey(pair)
	return encode(pair.Leaf), key, err
}

func newCA(name string, now time.Time) (*tls.Certificate, error) {
	return newPair(&x509.Certificate{
		// The serial number tells successive CAs apart for verifiers that look a parent up by its name.
		Subject:               pkix.Name{CommonName: name + " CA", Organization: []string{organization}, SerialNumber: rand.Text()},
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, nil, now, caLifetime)
}

func newLeaf(ca *tls.Certificate, hosts []string, now time.Time) (*tls.Certificate, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: hosts[0]},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return newPair(template, ca, now, leafLifetime)
}

// newPair makes a key and its certificate, which signs itself if there is no issuer.
func newPair(template *x509.Certificate, issuer *tls.Certificate, now time.Time, lifetime time.Duration) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = now.Add(-backdate), now.Add(lifetime)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certificate, err := sign(*template, key.Public(), issuer)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{certificate.Raw}, PrivateKey: key, Leaf: certificate}, nil
}

func sign(template x509.Certificate, key crypto.PublicKey, issuer *tls.Certificate) (*x509.Certificate, error) {
	template.SerialNumber = nil // Asks for a random one.
	der, err := x509.CreateCertificate(rand.Reader, &template, issuer.Leaf, key, issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func encode(certificates ...*x509.Certificate) []byte {
	var text []byte
	for _, certificate := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return text
}

func encodeKey(pair *tls.Certificate) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

// Parse returns the certificates in PEM text, and skips whatever else it holds.
func Parse(text []byte) []*x509.Certificate {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(withoutBOM(text)); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// Pool returns a pool of these certificates, or nil if there are none.
func Pool(certificates []*x509.Certificate) *x509.CertPool {
	if len(certificates) == 0 {
		return nil
	}
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

func withoutBOM(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\ufeff"), nil) }
