package identity

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// KeysPath is where an API server serves its signing keys. Every service account may read it by default.
	KeysPath = "/openid/v1/jwks"

	cachedTokens = 1024
	// refreshEvery bounds how long a key that the cluster has withdrawn is still trusted.
	refreshEvery = 5 * time.Minute
	// minRefreshGap keeps tokens with unknown key ids from loading the API server.
	minRefreshGap = time.Second
	fetchTimeout  = 5 * time.Second
	clockSkew     = time.Minute
)

// ErrKeysUnavailable means that a token could not be judged. The caller should try again.
var ErrKeysUnavailable = errors.New("the cluster's signing keys are unavailable")

// algorithms are those that Kubernetes signs with.
var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512}

// Verifier checks tokens for one audience against the cluster's keys.
type Verifier struct {
	audience string
	fetch    func(context.Context) ([]byte, error)
	verified *lru.Cache[[sha256.Size]byte, verifiedToken]
	keys     atomic.Pointer[jose.JSONWebKeySet]

	refreshing  sync.Mutex
	refreshedAt time.Time
	refreshErr  error
}

type verifiedToken struct {
	caller  Caller
	expires time.Time
	keys    *jose.JSONWebKeySet
}

// NewVerifier returns a verifier that gets the content of KeysPath from fetch.
func NewVerifier(audience string, fetch func(context.Context) ([]byte, error)) *Verifier {
	verified, _ := lru.New[[sha256.Size]byte, verifiedToken](cachedTokens) // It fails only for a size below 1.
	v := &Verifier{audience: audience, fetch: fetch, verified: verified}
	v.keys.Store(&jose.JSONWebKeySet{})
	return v
}

// Run keeps the keys fresh until ctx ends. The last ones stay in use while the API server is away.
func (v *Verifier) Run(ctx context.Context) error {
	for {
		next := refreshEvery
		if err := v.refresh(ctx); err != nil {
			slog.WarnContext(ctx, "Cannot read the cluster's signing keys", "error", err)
			next = fetchTimeout
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(next):
		}
	}
}

// Verify returns the subject of a token. Its errors never quote the token.
func (v *Verifier) Verify(ctx context.Context, token string) (Caller, error) {
	digest := sha256.Sum256([]byte(token))
	if known, ok := v.verified.Get(digest); ok && known.keys == v.keys.Load() && time.Now().Before(known.expires) {
		return known.caller, nil
	}
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err != nil {
		return Caller{}, errors.New("the token is not a signed JWT")
	}
	keyID := parsed.Headers[0].KeyID
	if len(v.keys.Load().Key(keyID)) == 0 {
		if err := v.refresh(ctx); err != nil {
			return Caller{}, ErrKeysUnavailable
		}
	}
	keys := v.keys.Load()
	var claims claims
	if err := parsed.Claims(keys, &claims); err != nil {
		return Caller{}, errors.New("the token is not signed by this cluster")
	}
	caller, err := claims.caller(v.audience, time.Now())
	if err == nil {
		v.verified.Add(digest, verifiedToken{caller: caller, expires: claims.Expiry.Time(), keys: keys})
	}
	return caller, err
}

// refresh reads the keys, unless that has just been tried.
func (v *Verifier) refresh(ctx context.Context) error {
	v.refreshing.Lock()
	defer v.refreshing.Unlock()
	if time.Since(v.refreshedAt) < minRefreshGap {
		return v.refreshErr
	}
	// Other calls share the outcome, so it must not depend on this one's deadline.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	var keys jose.JSONWebKeySet
	content, err := v.fetch(ctx)
	if err == nil {
		err = json.Unmarshal(content, &keys)
	}
	if err == nil && len(keys.Keys) == 0 {
		// A cluster always has a key, so this came from something in its way, and must not lock every caller out.
		err = errors.New("the reply holds no key")
	}
	if err == nil {
		v.keys.Store(&keys)
	}
	v.refreshedAt, v.refreshErr = time.Now(), err
	return err
}

type claims struct {
	jwt.Claims
	Kubernetes struct {
		Namespace string    `json:"namespace"`
		Account   reference `json:"serviceaccount"`
		Pod       reference `json:"pod"`
	} `json:"kubernetes.io"`
}

type reference struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
}

func (c claims) caller(audience string, now time.Time) (Caller, error) {
	subject := c.Kubernetes
	if c.Expiry == nil || subject.Namespace == "" || subject.Account.Name == "" {
		return Caller{}, errors.New("the token is not an expiring service-account token")
	}
	if err := c.ValidateWithLeeway(jwt.Expected{AnyAudience: jwt.Audience{audience}, Time: now}, clockSkew); err != nil {
		return Caller{}, fmt.Errorf("the token is not valid for %s: %w", audience, err)
	}
	return Caller{Namespace: subject.Namespace, Account: subject.Account.Name, Pod: subject.Pod.Name, PodUID: subject.Pod.UID}, nil
}
