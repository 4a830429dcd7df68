package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// CAKey is where a Secret or ConfigMap holds the CA's certificate.
	CAKey        = "ca.crt"
	caPrivateKey = "ca.key"

	// maxBridges is how many replaced CAs still lead to the current one.
	maxBridges = 3
)

// material is the usable content of a Secret.
type material struct {
	pair *tls.Certificate
	// chain is what follows the leaf in tls.crt.
	chain []*x509.Certificate
	// roots is what a client must trust.
	roots []*x509.Certificate
	// ca is set only if Stadion issued the leaf.
	ca *tls.Certificate
}

func readMaterial(data map[string][]byte, now time.Time) (*material, error) {
	pair, err := tls.X509KeyPair(withoutBOM(data[corev1.TLSCertKey]), withoutBOM(data[corev1.TLSPrivateKeyKey]))
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a key pair: %w", corev1.TLSCertKey, corev1.TLSPrivateKeyKey, err)
	}
	// The chain is taken from what will be served, so that the two cannot differ.
	presented, err := x509.ParseCertificates(slices.Concat(pair.Certificate...))
	if err != nil {
		return nil, fmt.Errorf("%s holds a broken certificate: %w", corev1.TLSCertKey, err)
	}
	m := &material{pair: &pair, chain: presented[1:], roots: presented[len(presented)-1:]}
	if ca := ownCA(data); ca != nil && pair.Leaf.CheckSignatureFrom(ca.Leaf) == nil {
		m.ca, m.roots = ca, []*x509.Certificate{ca.Leaf}
	} else if given := Parse(data[CAKey]); m.chainsTo(given, now) {
		m.roots = given
	}
	return m, nil
}

func (m *material) chainsTo(roots []*x509.Certificate, now time.Time) bool {
	if len(roots) == 0 {
		return false
	}
	_, err := m.pair.Leaf.Verify(x509.VerifyOptions{Roots: Pool(roots), Intermediates: Pool(m.chain), CurrentTime: now})
	return err == nil
}

func ownCA(data map[string][]byte) *tls.Certificate {
	ca, err := tls.X509KeyPair(data[CAKey], data[caPrivateKey])
	if err != nil || !ca.Leaf.IsCA || !slices.Contains(ca.Leaf.Subject.Organization, organization) {
		return nil
	}
	return &ca
}

// renew returns what a Secret should hold in place of data, or nil if it is to be left alone: it is good, or someone
// else wrote it. The signature says which, since whoever replaces the data may leave the metadata as it was. Served is
// what this replica serves now, if anything.
func renew(data map[string][]byte, served *material, hosts []string, now time.Time) (map[string][]byte, error) {
	ca, previous := ownCA(data), served
	if len(data[corev1.TLSCertKey])+len(data[corev1.TLSPrivateKeyKey]) > 0 {
		stored, _ := readMaterial(data, now)
		if stored == nil || stored.ca == nil {
			return nil, nil
		}
		// Hosts are only ever added, or replicas with different flags would undo each other's work for ever.
		held := hostsOf(stored.pair.Leaf)
		hosts, previous = unique(slices.Concat(held, hosts)), stored
		if len(hosts) == len(held) && now.Before(stored.pair.Leaf.NotAfter.Add(-renewBefore)) {
			return nil, nil
		}
	}
	var err error
	if ca == nil || now.Add(leafLifetime).After(ca.Leaf.NotAfter) {
		if ca, err = newCA(hosts[0], now); err != nil {
			return nil, err
		}
	}
	return issue(data, ca, previous, unique(hosts), now)
}

func issue(data map[string][]byte, ca *tls.Certificate, previous *material, hosts []string, now time.Time) (map[string][]byte, error) {
	leaf, err := newLeaf(ca, hosts, now)
	if err != nil {
		return nil, err
	}
	chain, err := bridges(ca, previous)
	if err != nil {
		return nil, err
	}
	issued := map[string][]byte{}
	maps.Copy(issued, data)
	issued[corev1.TLSCertKey], issued[CAKey] = append(encode(leaf.Leaf), encode(chain...)...), encode(ca.Leaf)
	if issued[corev1.TLSPrivateKeyKey], err = encodeKey(leaf); err != nil {
		return nil, err
	}
	issued[caPrivateKey], err = encodeKey(ca)
	return issued, err
}

// bridges returns the chain that leads from ca to the CAs before it. A running sidecar cannot be given a new root, so
// each CA is also signed by the one that it replaces.
func bridges(ca *tls.Certificate, previous *material) ([]*x509.Certificate, error) {
	if previous == nil || previous.ca == nil {
		return nil, nil
	}
	if previous.ca.Leaf.Equal(ca.Leaf) {
		return previous.chain, nil
	}
	bridge, err := sign(*ca.Leaf, ca.Leaf.PublicKey, previous.ca)
	chain := append([]*x509.Certificate{bridge}, previous.chain...)
	return chain[:min(len(chain), maxBridges)], err
}

func hostsOf(leaf *x509.Certificate) []string {
	hosts := slices.Clone(leaf.DNSNames)
	for _, ip := range leaf.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return unique(hosts)
}

// unique spells each host one way, and keeps its first mention.
func unique(hosts []string) []string {
	var result []string
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			host = ip.String()
		}
		if host = strings.ToLower(host); !slices.Contains(result, host) {
			result = append(result, host)
		}
	}
	return result
}

// ServiceHosts returns the names by which a Kubernetes Service is reached from inside its cluster.
func ServiceHosts(name, namespace string) []string {
	qualified := name + "." + namespace
	return []string{name, qualified, qualified + ".svc", qualified + ".svc.cluster.local"}
}
