package controller

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

func TestATallyThatIsTooLargeToSendIsLeftOut(t *testing.T) {
	c := &Controller{roster: roster.New(time.Now(), nil, func(types.UID, roster.Change) {})}
	for uid, size := range map[types.UID]int{"fits": maxTallyBytes - 128, "too-large": maxTallyBytes} {
		fleet := &agonesv1.Fleet{}
		fleet.UID, fleet.Spec.Template.Spec.Counters = uid, map[string]agonesv1.CounterStatus{strings.Repeat("k", size): {}}
		c.roster.SeeFleet(fleet, time.Now())
	}
	reply, _ := c.tallies([]types.UID{"too-large", "fits"}, map[types.UID]*fleetv1.FleetRef{})
	if assert.Len(t, reply.Tallies, 1) {
		assert.Equal(t, "fits", reply.Tallies[0].Fleet.Uid)
	}
}
