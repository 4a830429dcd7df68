package doctor

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// aggregator is an API server whose allocation API is unavailable until a time, and then answers with a status.
type aggregator struct {
	available time.Time
	status    int
}

func (a aggregator) RoundTrip(*http.Request) (*http.Response, error) {
	if time.Now().Before(a.available) {
		a.status = http.StatusServiceUnavailable
	}
	return &http.Response{StatusCode: a.status, Body: io.NopCloser(strings.NewReader(""))}, nil
}

func TestAllocationAPIIsWaitedForOnlyWhileItIsUnavailable(t *testing.T) {
	for name, c := range map[string]struct {
		lag     time.Duration
		status  int
		result  Result
		message string
		took    time.Duration
	}{
		"available":      {0, http.StatusOK, OK, "an allocator answers", 0},
		"just installed": {7 * time.Second, http.StatusOK, OK, "an allocator answers", 7 * time.Second},
		"down":           {time.Hour, http.StatusOK, Failure, "unable to handle the request", aggregatorLag},
		"not registered": {0, http.StatusNotFound, Warning, "not registered", 0},
		"forbidden":      {0, http.StatusForbidden, Skipped, "not checked", 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				server, err := discovery.NewDiscoveryClientForConfig(&rest.Config{Transport: aggregator{start.Add(c.lag), c.status}})
				require.NoError(t, err)
				p := &patient{discovery: server}

				findings := runAll(t.Context(), []check{{"Allocation API", p.allocationAPI}})
				require.Len(t, findings, 1)
				assert.Equal(t, c.result, findings[0].Result)
				assert.Contains(t, findings[0].Message, c.message)
				assert.Equal(t, c.took, time.Since(start))
			})
		})
	}
}
