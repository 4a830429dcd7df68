package keeper

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/world"
)

const (
	rollInterval = 5 * time.Second
	// One in rollShare of a set's Ready servers is being replaced at a time.
	rollShare = 10
)

// rollSidecars moves idle Fleet servers to the current sidecar. It only marks them: the fleet service retires one
// after its replacement is Ready, so a sidecar that does not work costs no capacity.
func (k *Keeper) rollSidecars(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		sidecar, err := k.Maker.Sidecars.Current(ctx)
		if err != nil {
			return // Pods are failing to be made for the same reason, and say so.
		}
		for _, h := range nextToRoll(k.Registry.All(), k.World.PodOf, sidecar.Hash()) {
			if _, err := h.Do(ctx, lifecycle.Outdate{}, 0); err != nil {
				slog.WarnContext(ctx, "Servers with an old sidecar could not be marked, and will be tried again", "error", err)
				return
			}
		}
	}, rollInterval)
}

func nextToRoll(servers []*holder.Held, podOf func(*agonesv1.GameServer) *world.Pod, currentHash string) []*holder.Held {
	type tally struct {
		ready, marked int
		outdated      []*holder.Held
	}
	sets := map[types.UID]tally{}
	for _, h := range servers {
		snapshot := h.Snapshot()
		set, pod := world.SetOf(snapshot.Object), podOf(snapshot.Object)
		if set == "" || pod == nil || snapshot.Server.State != names.Ready || snapshot.Server.DeletedAt != nil {
			continue
		}
		t := sets[set]
		t.ready++
		if snapshot.Server.Annotations[names.OutdatedAnnotation] != "" {
			t.marked++
		} else if pod.SidecarHash != currentHash {
			t.outdated = append(t.outdated, h)
		}
		sets[set] = t
	}
	var next []*holder.Held
	for _, t := range sets {
		room := max(0, max(1, t.ready/rollShare)-t.marked)
		next = append(next, t.outdated[:min(room, len(t.outdated))]...)
	}
	return next
}
