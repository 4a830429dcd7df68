package keeper

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/world"
)

func TestATenthOfEachSetsIdleServersRollAtATime(t *testing.T) {
	registry, pods := holder.NewRegistry(nil, nil, nil, enqueuer{&Keeper{}}), map[string]*world.Pod{}
	add := func(set types.UID, count int, state, sidecar string, marked bool) {
		for range count {
			gs := &agonesv1.GameServer{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("s", len(pods))}}
			gs.Status.State, pods[gs.Name] = state, &world.Pod{SidecarHash: sidecar}
			if set != "" {
				gs.OwnerReferences = append(gs.OwnerReferences, *metav1.NewControllerRef(&metav1.ObjectMeta{UID: set}, agonesv1.GroupVersion.WithKind("GameServerSet")))
			}
			if marked {
				gs.Annotations = map[string]string{names.OutdatedAnnotation: names.CauseSidecarUpgrade}
			}
			registry.Learn(gs, false)
		}
	}
	add("small", 3, names.Ready, "old", false)
	add("small", 30, names.Allocated, "old", false)
	add("large", 39, names.Ready, "old", false)
	add("under way", 29, names.Ready, "old", false)
	add("under way", 1, names.Ready, "old", true)
	add("waiting", 5, names.Ready, "old", false)
	add("waiting", 2, names.Ready, "old", true)
	add("nearly done", 29, names.Ready, "new", false)
	add("nearly done", 1, names.Ready, "old", false)
	add("in use", 1, names.Allocated, "old", false)
	add("in use", 1, names.Reserved, "old", false)
	add("", 1, names.Ready, "old", false)

	chosen := map[types.UID]int{}
	for _, h := range nextToRoll(registry.All(), func(gs *agonesv1.GameServer) *world.Pod { return pods[gs.Name] }, "new") {
		gs := h.Snapshot().Object
		chosen[world.SetOf(gs)]++
		assert.Equal(t, names.Ready, gs.Status.State)
		assert.Equal(t, "old", pods[gs.Name].SidecarHash)
		assert.Empty(t, gs.Annotations)
	}
	assert.Equal(t, map[types.UID]int{"small": 1, "large": 3, "under way": 2, "nearly done": 1}, chosen)
}
