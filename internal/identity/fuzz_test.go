package identity

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/internal/fuzzcap"
)

func FuzzToken(f *testing.F) {
	c := &cluster{keys: []jose.JSONWebKey{newKey(f, "ec", jose.ES256), newKey(f, "rsa", jose.RS256)}}
	good := token(f, c.keys[0], nil)
	payload := strings.Split(good, ".")[1]
	for _, seed := range []string{good, token(f, c.keys[1], nil), "", "..", "eyJhbGciOiJub25lIn0." + payload + ".", `{"payload":"e30"}`} {
		f.Add(seed)
	}
	v := NewVerifier(audience, c.fetch)
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Run(t, func() {
			caller, err := v.Verify(t.Context(), text)
			if err != nil {
				require.Regexp(t, `^the token is not [a-zA-Z -]+$`, err.Error(), "a refusal names a cause, and quotes nothing")
				return
			}
			require.Equal(t, game, caller, "nobody else's token was ever signed")
		})
	})
}

// FuzzClaims signs its input, which so gets past the signature.
func FuzzClaims(f *testing.F) {
	c := &cluster{keys: []jose.JSONWebKey{newKey(f, "ec", jose.ES256)}}
	const subject = `"kubernetes.io":{"namespace":"games","serviceaccount":{"name":"default"},"pod":{"name":"arena","uid":"1"}}`
	for _, seed := range []string{`{"aud":"stadion-health","exp":9999999999,` + subject + `}`, `{"aud":[1],"exp":1e300,` + subject + `}`, `{"exp":null}`, `null`} {
		f.Add([]byte(seed))
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: c.keys[0]}, nil)
	require.NoError(f, err)
	v := NewVerifier(audience, c.fetch)
	f.Fuzz(func(t *testing.T, payload []byte) {
		signed, err := signer.Sign(payload)
		require.NoError(t, err)
		text, err := signed.CompactSerialize()
		require.NoError(t, err)
		fuzzcap.Run(t, func() {
			caller, err := v.Verify(t.Context(), text)
			if err != nil {
				require.ErrorContains(t, err, "the token is not")
				return
			}
			require.True(t, json.Valid(payload))
			require.NotEmpty(t, caller.Namespace)
			require.NotEmpty(t, caller.Account)
		})
	})
}

func FuzzKeys(f *testing.F) {
	c := &cluster{keys: []jose.JSONWebKey{newKey(f, "ec", jose.ES256), newKey(f, "rsa", jose.RS256)}}
	served, err := c.fetch(f.Context())
	require.NoError(f, err)
	for _, seed := range []string{string(served), `{}`, `{"keys":[null]}`, `{"keys":[{"kid":"ec","kty":"oct","k":"AA"}]}`, "<html>"} {
		f.Add([]byte(seed))
	}
	stranger := token(f, newKey(f, "ec", jose.ES256), nil)
	f.Fuzz(func(t *testing.T, reply []byte) {
		fuzzcap.Run(t, func() {
			_, err := NewVerifier(audience, func(context.Context) ([]byte, error) { return reply, nil }).Verify(t.Context(), stranger)
			require.ErrorContains(t, err, "cluster")
		})
	})
}
