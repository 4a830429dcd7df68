package aggregated

import (
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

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

func TestABodyIsReadUpToItsLimitAndABrokenOneIsNotCalledTooLarge(t *testing.T) {
	read := func(body io.Reader) error {
		_, err := readBody(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", body))
		return err
	}
	assert.NoError(t, read(strings.NewReader(strings.Repeat(" ", request.MaxBytes))))
	assert.True(t, apierrors.IsRequestEntityTooLargeError(read(strings.NewReader(strings.Repeat(" ", request.MaxBytes+1)))))
	assert.True(t, apierrors.IsBadRequest(read(iotest.ErrReader(io.ErrUnexpectedEOF))))
}

func TestUnknownFieldsInAStatusCannotHideAMisspeltSelector(t *testing.T) {
	for _, count := range []int{maxStrictFaults - 1, maxStrictFaults} {
		status := `"state": ""`
		for i := range count {
			status += fmt.Sprintf(`, "f%d": 0`, i)
		}
		_, err := decode("", []byte(`{"status": {`+status+`}}`))
		assert.Equal(t, count < maxStrictFaults, err == nil, "%d: %v", count, err)
		_, err = decode("", []byte(`{"status": {`+status+`}, "spec": {"selector": {}}}`))
		assert.True(t, apierrors.IsInvalid(err), count)
	}
}

func TestAWaitIsCutToWhatTheAPIServerAllows(t *testing.T) {
	for asked, granted := range map[int32]int32{50: 50, 51: 50, 300: 50, 301: 301} {
		assert.Equal(t, granted, shortened(asked))
	}
}
