package service

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADrainingServerAnswersAndThenDropsTheConnection(t *testing.T) {
	draining := make(chan struct{})
	server := httptest.NewServer(closeWhenDraining(http.NotFoundHandler(), draining))
	defer server.Close()
	isClosed := func() bool {
		response, err := server.Client().Get(server.URL)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.Close
	}
	assert.False(t, isClosed())
	close(draining)
	assert.True(t, isClosed())
}
