package roster

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
)

// A shrinking pass chooses a few servers, and a tally may order them all.
func BenchmarkScaleDownOrder(b *testing.B) {
	const servers, nodes = 10_000, 250
	r := New(time.Now(), nil, func(types.UID, Change) {})
	for i := range servers {
		facts := &Facts{Set: "set", State: names.Ready, Node: fmt.Sprint("game-servers-", i%nodes)}
		facts.Name = fmt.Sprint("arena-", i)
		r.SeeServer(facts, false, time.Now())
	}
	sets, packed := []*set{r.setOf("", "set")}, &spec{scheduling: agonesv1.Packed}
	for _, n := range []int{1, servers} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if chosen := first(n, gather(sets, ready), packed); len(chosen) != n {
					b.Fatalf("%d servers were chosen", len(chosen))
				}
			}
		})
	}
}
