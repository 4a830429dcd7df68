package metrics

import (
	"cmp"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
)

// None is the label value that Agones' dashboards expect where there is nothing to say.
const None = "none"

// fleets says of each Fleet that has series whether it has been allocated from since the last KeepFleets.
var fleets = struct {
	sync.Mutex
	used map[string]bool
}{used: map[string]bool{}}

// Allocation records an answered request. The fleet is empty if there was none.
func Allocation(fleet string, multiCluster bool, outcome, scheduling string, took time.Duration) {
	fleets.Lock()
	defer fleets.Unlock()
	if fleet = cmp.Or(fleet, None); fleet != None {
		fleets.used[fleet] = true
	}
	duration.WithLabelValues(fleet, None, strconv.FormatBool(multiCluster), outcome, scheduling).Observe(took.Seconds())
}

// KeepFleets drops the series of all other Fleets, unless they have changed since the last call and so may not have been
// scraped yet.
func KeepFleets(live sets.Set[string]) {
	fleets.Lock()
	defer fleets.Unlock()
	for fleet, used := range fleets.used {
		if fleets.used[fleet] = false; !used && !live.Has(fleet) {
			delete(fleets.used, fleet)
			duration.DeletePartialMatch(prometheus.Labels{"fleet_name": fleet})
		}
	}
}
