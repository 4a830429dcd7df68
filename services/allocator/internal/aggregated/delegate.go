package aggregated

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/internal/follow"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/request"
)

const (
	// The API server has authorized each request itself, so a remembered verdict outlives a revoked right only in a
	// namespace that a policy leads to.
	verdictLifetime = time.Minute
	maxVerdicts     = 4096
	reviewTimeout   = 10 * time.Second
)

var proxySettings = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"}

// delegate leaves it to the API server to say who a caller is, and what they may do.
type delegate struct {
	cluster client.WithWatch
	proxy   atomic.Pointer[proxy]
	allowed *cache.LRUExpireCache
	reviews singleflight.Group
}

// proxy says how to recognise the API server, and in which headers it names the user.
type proxy struct {
	roots                                           *x509.CertPool
	names, users, uids, groups, extraHeaderPrefixes []string
	// verified is the certificate that passed last. Every request on a connection presents the same one.
	verified atomic.Pointer[x509.Certificate]
}

func newDelegate(cluster client.WithWatch) *delegate {
	return &delegate{cluster: cluster, allowed: cache.NewLRUExpireCache(maxVerdicts)}
}

// Run follows the API server's settings until the context ends.
func (d *delegate) Run(ctx context.Context) error {
	follow.Object(ctx, d.cluster, &corev1.ConfigMapList{}, proxySettings, func(settings *corev1.ConfigMap) {
		if settings != nil {
			d.proxy.Store(readProxy(settings.Data))
		}
	})
	return nil
}

// readProxy returns nil unless the settings are whole: a list that cannot be read must not mean "anybody".
func readProxy(data map[string]string) *proxy {
	p := &proxy{roots: certs.Pool(certs.Parse([]byte(data["requestheader-client-ca-file"])))}
	for key, list := range map[string]*[]string{
		"allowed-names": &p.names, "username-headers": &p.users, "uid-headers": &p.uids,
		"group-headers": &p.groups, "extra-headers-prefix": &p.extraHeaderPrefixes,
	} {
		if text := data["requestheader-"+key]; text != "" && json.Unmarshal([]byte(text), list) != nil {
			return nil
		}
	}
	if p.roots == nil {
		return nil
	}
	return p
}

// admit returns a caller who may allocate in the namespace.
func (d *delegate) admit(ctx context.Context, r *http.Request, namespace string) (request.Caller, error) {
	p := d.proxy.Load()
	if p == nil {
		return request.Caller{}, apierrors.NewServiceUnavailable(fmt.Sprintf("the ConfigMap %s names no CA for the API server's proxy", proxySettings))
	}
	if r.TLS == nil || !p.presented(r.TLS.PeerCertificates) {
		return request.Caller{}, apierrors.NewUnauthorized("only the Kubernetes API server may call this port")
	}
	user := p.user(r.Header)
	if user.User == "" {
		return request.Caller{}, apierrors.NewUnauthorized("the request names no user")
	}
	admitElsewhere := func(ctx context.Context, other string) error {
		switch err := d.authorize(ctx, user, other); {
		case apierrors.IsForbidden(err):
			return failure.New(failure.Forbidden, "%v", err)
		case err != nil:
			return failure.New(failure.NotReady, "%v", err)
		}
		return nil
	}
	return request.Caller{Name: strings.ToValidUTF8(user.User, "?"), Admit: admitElsewhere}, d.authorize(ctx, user, namespace)
}

func (p *proxy) presented(chain []*x509.Certificate) bool {
	if len(chain) == 0 {
		return false
	}
	leaf := chain[0]
	if leaf.Equal(p.verified.Load()) && time.Now().Before(leaf.NotAfter) {
		return true
	}
	_, err := leaf.Verify(x509.VerifyOptions{Roots: p.roots, Intermediates: certs.Pool(chain[1:]), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	if err != nil || len(p.names) > 0 && !slices.Contains(p.names, leaf.Subject.CommonName) {
		return false
	}
	p.verified.Store(leaf)
	return true
}

func (p *proxy) user(header http.Header) authorizationv1.SubjectAccessReviewSpec {
	first := func(names []string) string {
		for _, name := range names {
			if value := header.Get(name); value != "" {
				return value
			}
		}
		return ""
	}
	user := authorizationv1.SubjectAccessReviewSpec{User: first(p.users), UID: first(p.uids), Extra: map[string]authorizationv1.ExtraValue{}}
	for _, name := range p.groups {
		user.Groups = append(user.Groups, header.Values(name)...)
	}
	for name, values := range header {
		for _, prefix := range p.extraHeaderPrefixes {
			if key, ok := strings.CutPrefix(strings.ToLower(name), strings.ToLower(prefix)); ok {
				if unescaped, err := url.PathUnescape(key); err == nil {
					key = unescaped
				}
				user.Extra[key] = values
			}
		}
	}
	return user
}

// authorize remembers only permissions, so that a right which has just been granted works at once.
func (d *delegate) authorize(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec, namespace string) error {
	spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: "create", Group: groupVersion.Group, Version: groupVersion.Version, Resource: resource, Namespace: namespace,
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	key := string(encoded)
	if _, ok := d.allowed.Get(key); ok {
		return nil
	}
	_, err, _ = d.reviews.Do(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		review := &authorizationv1.SubjectAccessReview{Spec: spec}
		if err := d.cluster.Create(ctx, review); err != nil {
			return nil, apierrors.NewServiceUnavailable("cannot check the caller's rights: " + err.Error())
		}
		if !review.Status.Allowed {
			return nil, apierrors.NewForbidden(groupVersion.WithResource(resource).GroupResource(), "",
				fmt.Errorf("user %q cannot create them in namespace %q", spec.User, namespace))
		}
		d.allowed.Add(key, true, verdictLifetime)
		return nil, nil
	})
	return err
}
