package identity

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"
)

const audience = "stadion-health"

var game = Caller{Namespace: "games", Account: "default", Pod: "arena", PodUID: "1234"}

// cluster signs tokens and serves its keys, as an API server does.
type cluster struct {
	keys    []jose.JSONWebKey
	away    bool
	fetches int
}

func (c *cluster) fetch(context.Context) ([]byte, error) {
	if c.fetches++; c.away {
		return nil, errors.New("connection refused")
	}
	var set jose.JSONWebKeySet
	for _, key := range c.keys {
		set.Keys = append(set.Keys, key.Public())
	}
	return json.Marshal(set)
}

func newKey(t testing.TB, id string, algorithm jose.SignatureAlgorithm) jose.JSONWebKey {
	var key crypto.Signer
	var err error
	if algorithm == jose.RS256 {
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	} else {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	require.NoError(t, err)
	return jose.JSONWebKey{Key: key, KeyID: id, Algorithm: string(algorithm)}
}

func token(t testing.TB, key jose.JSONWebKey, edit func(*claims)) string {
	c := claims{Claims: jwt.Claims{Audience: jwt.Audience{audience}, Expiry: jwt.NewNumericDate(time.Now().Add(time.Hour))}}
	c.Kubernetes.Namespace, c.Kubernetes.Account.Name, c.Kubernetes.Pod = game.Namespace, game.Account, reference{game.Pod, game.PodUID}
	if edit != nil {
		edit(&c)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil)
	require.NoError(t, err)
	text, err := jwt.Signed(signer).Claims(c).Serialize()
	require.NoError(t, err)
	return text
}

func TestOnlyACurrentTokenOfThisClusterForThisAudienceIsAccepted(t *testing.T) {
	c := &cluster{keys: []jose.JSONWebKey{newKey(t, "ec", jose.ES256), newKey(t, "rsa", jose.RS256)}}
	v := NewVerifier(audience, c.fetch)
	for _, key := range c.keys {
		caller, err := v.Verify(t.Context(), token(t, key, nil))
		require.NoError(t, err)
		require.Equal(t, game, caller)
	}
	for name, bad := range map[string]string{
		"another audience": token(t, c.keys[0], func(c *claims) { c.Audience = jwt.Audience{"stadion-fleet"} }),
		"expired":          token(t, c.keys[0], func(c *claims) { c.Expiry = jwt.NewNumericDate(time.Now().Add(-time.Hour)) }),
		"never expiring":   token(t, c.keys[0], func(c *claims) { c.Expiry = nil }),
		"no account":       token(t, c.keys[0], func(c *claims) { c.Kubernetes.Account.Name = "" }),
		"another cluster":  token(t, newKey(t, "ec", jose.ES256), nil),
		"not a token":      "hunter2",
	} {
		_, err := v.Verify(t.Context(), bad)
		require.Error(t, err, name)
		require.NotErrorIs(t, err, ErrKeysUnavailable, name)
		require.NotContains(t, err.Error(), bad, name)
	}
}

func TestACachedTokenEndsWithItsExpiryOrItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{keys: []jose.JSONWebKey{newKey(t, "kept", jose.ES256), newKey(t, "withdrawn", jose.ES256)}}
		v := NewVerifier(audience, c.fetch)
		kept, withdrawn := token(t, c.keys[0], nil), token(t, c.keys[1], nil)
		accepts := func(token string) bool { _, err := v.Verify(t.Context(), token); return err == nil }
		require.True(t, accepts(kept) && accepts(withdrawn))

		c.keys = c.keys[:1]
		time.Sleep(refreshEvery)
		require.NoError(t, v.refresh(t.Context()))
		require.False(t, accepts(withdrawn))
		require.True(t, accepts(kept))

		time.Sleep(time.Hour)
		require.False(t, accepts(kept))
	})
}

func TestANewKeyIsFetchedOnceAndAnOutageHarmsNoKnownKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, fresh := newKey(t, "old", jose.ES256), newKey(t, "new", jose.ES256)
		c := &cluster{keys: []jose.JSONWebKey{old}}
		v := NewVerifier(audience, c.fetch)
		require.NoError(t, v.refresh(t.Context()))

		c.keys, c.away = append(c.keys, fresh), true
		time.Sleep(minRefreshGap)
		for range 20 {
			_, err := v.Verify(t.Context(), token(t, fresh, nil))
			require.ErrorIs(t, err, ErrKeysUnavailable)
		}
		require.Equal(t, 2, c.fetches)
		_, err := v.Verify(t.Context(), token(t, old, nil))
		require.NoError(t, err)

		c.away = false
		time.Sleep(minRefreshGap - 1)
		_, err = v.Verify(t.Context(), token(t, fresh, nil))
		require.ErrorIs(t, err, ErrKeysUnavailable)
		time.Sleep(time.Nanosecond)
		_, err = v.Verify(t.Context(), token(t, fresh, nil))
		require.NoError(t, err)
	})
}

func TestAPolicyAdmitsOnlyWhomItNames(t *testing.T) {
	fleet := Caller{Namespace: "stadion", Account: "stadion-fleet"}
	namesake := Caller{Namespace: "games", Account: "stadion-fleet", Pod: "p", PodUID: "1"}
	require.True(t, Accounts("stadion-fleet").admits(fleet, "stadion"))
	require.False(t, Accounts("stadion-fleet").admits(namesake, "stadion"))
	require.False(t, Accounts("stadion-allocator").admits(fleet, "stadion"))
	require.True(t, AnyPod().admits(game, "stadion"))
	require.False(t, AnyPod().admits(fleet, "stadion"))
	require.False(t, Policy{}.admits(fleet, "stadion"))
}

func TestAReplyWithNoKeysLeavesTheKnownOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key := newKey(t, "only", jose.ES256)
		c := &cluster{keys: []jose.JSONWebKey{key}}
		v := NewVerifier(audience, c.fetch)
		require.NoError(t, v.refresh(t.Context()))
		c.keys = nil
		time.Sleep(minRefreshGap)
		require.ErrorContains(t, v.refresh(t.Context()), "no key")
		_, err := v.Verify(t.Context(), token(t, key, nil))
		require.NoError(t, err)
	})
}

func TestATokenIsAcceptedForAMinuteAfterItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{keys: []jose.JSONWebKey{newKey(t, "only", jose.ES256)}}
		v, text := NewVerifier(audience, c.fetch), token(t, c.keys[0], nil)
		time.Sleep(time.Hour + clockSkew)
		_, err := v.Verify(t.Context(), text)
		require.NoError(t, err)
		time.Sleep(time.Second)
		_, err = v.Verify(t.Context(), text)
		require.ErrorContains(t, err, "expired")
	})
}
