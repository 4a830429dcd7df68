package metrics

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestADeletedFleetsSeriesGoOnceTheyCouldBeScraped(t *testing.T) {
	for _, fleet := range []string{"", "live", "deleted"} {
		Allocation(fleet, false, "Allocated", "Packed", time.Millisecond)
	}
	KeepFleets(sets.New("live"))
	Allocation("just deleted", false, "Allocated", "Packed", time.Millisecond)
	KeepFleets(sets.New("live"))
	for fleet, series := range map[string]int{None: 1, "live": 1, "just deleted": 1, "deleted": 0} {
		assert.Equal(t, series, duration.DeletePartialMatch(prometheus.Labels{"fleet_name": fleet}), fleet)
	}
}
