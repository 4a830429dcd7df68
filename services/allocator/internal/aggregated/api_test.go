package aggregated

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"stadion.dev/stadion/internal/certs"
	"stadion.dev/stadion/services/allocator/internal/request"
)

func TestOnlyTheAPIServersProxyIsBelieved(t *testing.T) {
	issue := func(name string) ([]byte, []*x509.Certificate) {
		text, _, err := certs.NewClient(name)
		require.NoError(t, err)
		return text, certs.Parse(text)
	}
	proxyText, proxyChain := issue("proxy")
	siblingText, sibling := issue("sibling")
	_, stranger := issue("proxy")
	settings := map[string]string{
		"requestheader-client-ca-file": string(proxyText) + string(siblingText),
		"requestheader-allowed-names":  `["proxy"]`, "requestheader-username-headers": `["X-Remote-User"]`,
	}
	p := readProxy(settings)
	assert.True(t, p.presented(proxyChain))
	assert.False(t, p.presented(sibling))
	assert.False(t, p.presented(stranger))

	d := newDelegate(nil)
	d.proxy.Store(p)
	r := httptest.NewRequest(http.MethodPost, "https://localhost/", nil)
	r.Header.Set("X-Remote-User", "admin")
	_, err := d.admit(t.Context(), r, "default")
	assert.True(t, apierrors.IsUnauthorized(err))

	settings["requestheader-allowed-names"] = "proxy"
	assert.Nil(t, readProxy(settings), "names that cannot be read must not admit everybody")
}

func TestYAMLWithABOMAndCRLFReadsLikeJSON(t *testing.T) {
	object, err := decode("application/yaml", []byte("\ufeff---\r\napiVersion: allocation.agones.dev/v1\r\nkind: GameServerAllocation\r\nspec:\r\n  waitSeconds: 3\r\n"))
	require.NoError(t, err)
	assert.EqualValues(t, 3, object.Spec.WaitSeconds)
}

func FuzzDecode(f *testing.F) {
	f.Add("application/json", []byte(`{"spec": {"selectors": [{"matchLabels": {"a": "b"}}], "counters": {"c": {"action": "Increment", "amount": 1}}}}`))
	f.Add("application/json", []byte(`{"spec": {"selectors": [null], "Selectors": []}}`))
	f.Add("application/yaml", []byte("a: 1\n---\nb: 2"))
	f.Add("text/plain", []byte("null"))
	f.Fuzz(func(t *testing.T, contentType string, body []byte) {
		object, err := decode(contentType, body)
		if err != nil {
			require.Less(t, err.(apierrors.APIStatus).Status().Code, int32(http.StatusInternalServerError))
			return
		}
		object.Namespace = "default"
		if r, err := request.New(object, request.Caller{}); err == nil {
			require.NotNil(t, r.Query(r.Identity()))
		}
	})
}
