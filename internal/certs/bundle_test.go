package certs

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABundleThatHoldsTheIssuerOfALoneCertificateIsLeftAlone(t *testing.T) {
	issuer, err := newCA("theirs", time.Now())
	require.NoError(t, err)
	leaf, err := newLeaf(issuer, []string{"allocator"}, time.Now())
	require.NoError(t, err)
	held := encode(issuer.Leaf)
	for _, alone := range []bool{false, true} {
		assert.Equal(t, held, bundle(held, []*x509.Certificate{leaf.Leaf}, alone))
	}
}
