package plane

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// tokenLifetime is long enough that nothing has to refresh a token.
const tokenLifetime = 365 * 24 * time.Hour

// AccountToken asks the API server for a service account's token. With no audience it is for the API server itself.
func (p *Plane) AccountToken(ctx context.Context, namespace, account string, audiences ...string) (string, error) {
	return p.requestToken(ctx, namespace, account, authenticationv1.TokenRequestSpec{Audiences: audiences})
}

// PodToken asks the API server for a token that is bound to a Pod, as a kubelet does.
func (p *Plane) PodToken(ctx context.Context, pod *corev1.Pod, audience string) (string, error) {
	return p.requestToken(ctx, pod.Namespace, pod.Spec.ServiceAccountName, authenticationv1.TokenRequestSpec{
		Audiences:      []string{audience},
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	})
}

func (p *Plane) requestToken(ctx context.Context, namespace, account string, spec authenticationv1.TokenRequestSpec) (string, error) {
	spec.ExpirationSeconds = new(int64(tokenLifetime.Seconds()))
	request, err := p.Client.CoreV1().ServiceAccounts(namespace).
		CreateToken(ctx, account, &authenticationv1.TokenRequest{Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("requesting a token for %s/%s: %w", namespace, account, err)
	}
	return request.Status.Token, nil
}

// SignPodToken makes such a token with the API server's key, which spares the API server a request for each simulated
// Pod. It lacks the service account's UID, so it is of use only to those who verify it by the key.
func (p *Plane) SignPodToken(pod *corev1.Pod, audience string) (string, error) {
	// The key's id is derived as the API server derives it.
	public, err := x509.MarshalPKIXPublicKey(p.signingKey.Public())
	if err != nil {
		return "", err
	}
	id := sha256.Sum256(public)
	key := jose.JSONWebKey{Key: p.signingKey, KeyID: base64.RawURLEncoding.EncodeToString(id[:])}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	if err != nil {
		return "", err
	}
	now := time.Now()
	return jwt.Signed(signer).Claims(jwt.Claims{
		Issuer:    issuer,
		Subject:   "system:serviceaccount:" + pod.Namespace + ":" + pod.Spec.ServiceAccountName,
		Audience:  jwt.Audience{audience},
		IssuedAt:  jwt.NewNumericDate(now),
		NotBefore: jwt.NewNumericDate(now),
		Expiry:    jwt.NewNumericDate(now.Add(tokenLifetime)),
	}).Claims(map[string]any{"kubernetes.io": map[string]any{
		"namespace":      pod.Namespace,
		"pod":            map[string]any{"name": pod.Name, "uid": pod.UID},
		"node":           map[string]any{"name": pod.Spec.NodeName},
		"serviceaccount": map[string]any{"name": pod.Spec.ServiceAccountName},
	}}).Serialize()
}
