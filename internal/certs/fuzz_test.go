package certs

import (
	"testing"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzSecret(f *testing.F) {
	ours, served := issued(f, nil, nil, born)
	bridged, _ := issued(f, nil, served, born)
	for _, data := range []map[string][]byte{ours, bridged} {
		f.Add(data["tls.crt"], data["tls.key"], data[CAKey], data[caPrivateKey])
		f.Add(data["tls.crt"], data["tls.key"], []byte("\ufeff"), []byte{})
		f.Add([]byte{}, []byte{}, data[CAKey], data[caPrivateKey])
		f.Add([]byte{}, []byte{}, data["tls.crt"], data["tls.key"])
	}
	f.Fuzz(func(t *testing.T, certificate, key, ca, caKey []byte) {
		fuzzcap.Run(t, func() {
			data := map[string][]byte{"tls.crt": certificate, "tls.key": key, CAKey: ca, caPrivateKey: caKey}
			renewed, err := renew(data, served, hosts, born)
			require.NoError(t, err)
			if renewed != nil {
				data = renewed
			}
			m, err := readMaterial(data, born)
			if err != nil {
				require.Nil(t, renewed, "what we issue is usable")
				require.ErrorContains(t, err, "tls.crt")
				return
			}
			require.NotEmpty(t, m.roots)
			requireLeftAlone(t, data, hosts, born)
		})
	})
}

func FuzzBundle(f *testing.F) {
	_, old := issued(f, nil, nil, born)
	_, current := issued(f, nil, nil, born)
	for _, seed := range [][]byte{nil, []byte("wiped"), encode(old.roots...), encode(old.roots[0], current.roots[0])} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text []byte, alone bool) {
		fuzzcap.Run(t, func() {
			published := bundle(text, current.roots, alone)
			require.Empty(t, without(current.roots, Parse(published)))
			require.Equal(t, published, bundle(published, current.roots, alone), "or it would be written for ever")
		})
	})
}
