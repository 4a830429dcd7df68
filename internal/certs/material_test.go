package certs

import (
	"bytes"
	"crypto/x509"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	born  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	hosts = []string{"stadion-health", "127.0.0.1"}
)

func issued(t testing.TB, data map[string][]byte, served *material, now time.Time) (map[string][]byte, *material) {
	t.Helper()
	data, err := renew(data, served, hosts, now)
	require.NoError(t, err)
	require.NotNil(t, data, "nothing was issued")
	m, err := readMaterial(data, now)
	require.NoError(t, err)
	return data, m
}

func requireLeftAlone(t *testing.T, data map[string][]byte, hosts []string, now time.Time) {
	t.Helper()
	renewed, err := renew(data, nil, hosts, now)
	require.NoError(t, err)
	require.Nil(t, renewed)
}

func TestOurLeafIsRenewedBeforeItExpiresUnderTheSameCA(t *testing.T) {
	data, first := issued(t, map[string][]byte{"other": []byte("kept")}, nil, born)
	for _, host := range hosts {
		require.NoError(t, first.pair.Leaf.VerifyHostname(host))
	}
	requireLeftAlone(t, data, hosts, born.Add(leafLifetime/2))

	later := born.Add(leafLifetime * 3 / 4)
	data, second := issued(t, data, first, later)
	require.True(t, second.chainsTo(first.roots, later.Add(leafLifetime/2)))
	require.Empty(t, second.chain)
	require.Equal(t, "kept", string(data["other"]))
}

func TestReplicasWithDifferentHostsSettleOnOneCertificate(t *testing.T) {
	data, _ := issued(t, nil, nil, born)
	others := []string{"stadion-health", "Games.Example.com", "0:0:0:0:0:0:0:1"}
	data, err := renew(data, nil, others, born)
	require.NoError(t, err)
	require.NoError(t, Parse(data["tls.crt"])[0].VerifyHostname("games.example.com"))
	requireLeftAlone(t, data, hosts, born)
	requireLeftAlone(t, data, others, born)
}

func TestWhatSomebodyElseWroteIsNeverOverwritten(t *testing.T) {
	ours, _ := issued(t, nil, nil, born)
	theirs, _ := issued(t, nil, nil, born)
	over := func(base map[string][]byte, keys ...string) map[string][]byte {
		data := maps.Clone(base)
		for _, key := range keys {
			data[key] = theirs[key]
		}
		return data
	}
	for name, data := range map[string]map[string][]byte{
		"their pair alone":        over(map[string][]byte{}, "tls.crt", "tls.key"),
		"their pair by our CA":    over(ours, "tls.crt", "tls.key"),
		"their CA by our CA key":  over(ours, "tls.crt", "tls.key", CAKey),
		"half of a replacement":   over(ours, "tls.crt"),
		"text that is not a pair": {"tls.crt": []byte("soon")},
	} {
		t.Run(name, func(t *testing.T) { requireLeftAlone(t, data, []string{"another-host"}, born.Add(2*leafLifetime)) })
	}
}

func TestAForeignCertificateIsTrustedByItsOwnCAAndNotByALeftover(t *testing.T) {
	ours, _ := issued(t, nil, nil, born)
	theirs, their := issued(t, nil, nil, born)
	windows := func(text []byte) []byte {
		return append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
	}
	data := map[string][]byte{"tls.crt": windows(theirs["tls.crt"]), "tls.key": windows(theirs["tls.key"]), CAKey: windows(theirs[CAKey])}
	m, err := readMaterial(data, born)
	require.NoError(t, err)
	require.Equal(t, their.roots, m.roots)

	data[CAKey] = ours[CAKey]
	m, err = readMaterial(data, born)
	require.NoError(t, err)
	require.Equal(t, []*x509.Certificate{their.pair.Leaf}, m.roots)
}

func TestAClientThatKnowsOnlyAnEarlierCAAcceptsItsSuccessors(t *testing.T) {
	_, first := issued(t, nil, nil, born)
	_, second := issued(t, nil, first, born)
	data, third := issued(t, nil, second, born)
	require.NotEqual(t, first.roots, third.roots)

	later := born.Add(leafLifetime * 3 / 4)
	_, renewed := issued(t, data, nil, later)
	for _, known := range []*material{first, second, third} {
		require.True(t, renewed.chainsTo(known.roots, later))
	}
}

func TestABundleKeepsTheOldCABesideTheNewUntilToldOtherwise(t *testing.T) {
	_, old := issued(t, nil, nil, born)
	_, current := issued(t, nil, nil, born)
	both := bundle(encode(old.roots...), current.roots, false)
	require.Equal(t, slices.Concat(current.roots, old.roots), Parse(both))
	require.Equal(t, both, bundle(both, old.roots, false), "a replica that still serves the old one changes nothing")
	require.Equal(t, current.roots, Parse(bundle(both, current.roots, true)))
	require.Equal(t, current.roots, Parse(bundle([]byte("wiped"), current.roots, false)))
}

func TestAClientCertificateIsItsOwnRoot(t *testing.T) {
	certificate, _, err := NewClient("matchmaker")
	require.NoError(t, err)
	own := Parse(certificate)
	_, err = own[0].Verify(x509.VerifyOptions{Roots: Pool(own), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	require.NoError(t, err)
	require.False(t, own[0].IsCA)
}

func TestAChainThatClientsCouldNotReadIsRefused(t *testing.T) {
	data, _ := issued(t, nil, nil, born)
	data["tls.crt"] = append(data["tls.crt"], "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"...)
	_, err := readMaterial(data, born)
	require.ErrorContains(t, err, "tls.crt holds a broken certificate")
}

func TestACertificateThatIsNoCAIsNeverUsedAsOne(t *testing.T) {
	certificate, key, err := NewClient("matchmaker")
	require.NoError(t, err)
	_, m := issued(t, map[string][]byte{CAKey: certificate, caPrivateKey: key}, nil, time.Now())
	require.NotNil(t, m.ca, "it would pass for somebody else's, and never be renewed")
}

func TestACertificateChainsToOnlySoManyEarlierCAs(t *testing.T) {
	_, first := issued(t, nil, nil, born)
	latest := first
	for replaced := 1; replaced <= maxBridges+1; replaced++ {
		_, latest = issued(t, nil, latest, born)
		require.Equal(t, replaced <= maxBridges, latest.chainsTo(first.roots, born), replaced)
	}
}

func TestABundleKeepsOnlySoManyEarlierCAs(t *testing.T) {
	_, first := issued(t, nil, nil, born)
	text := encode(first.roots...)
	for replaced := 1; replaced <= maxBundle+1; replaced++ {
		_, next := issued(t, nil, nil, born)
		text = bundle(text, next.roots, false)
		require.Equal(t, replaced <= maxBundle, slices.ContainsFunc(Parse(text), first.roots[0].Equal), replaced)
	}
}

func TestABundleThatHoldsTheIssuerOfALoneCertificateIsLeftAlone(t *testing.T) {
	issuer, err := newCA("theirs", time.Now())
	require.NoError(t, err)
	leaf, err := newLeaf(issuer, []string{"allocator"}, time.Now())
	require.NoError(t, err)
	held := encode(issuer.Leaf)
	for _, alone := range []bool{false, true} {
		require.Equal(t, held, bundle(held, []*x509.Certificate{leaf.Leaf}, alone))
	}
}
