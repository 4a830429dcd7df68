package policy

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	allocatorv1 "stadion.dev/stadion/gen/go/stadion/allocator/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

func TestBufferKeepsSpareServersWithinItsBounds(t *testing.T) {
	for _, test := range []struct {
		policy    string
		allocated int32
		waiting   int64
		size      int32
		limited   bool
	}{
		{`{bufferSize: 5, maxReplicas: 15}`, 10, 0, 15, false},
		{`{bufferSize: 5, maxReplicas: 15}`, 12, 0, 15, true},
		{`{bufferSize: 5, maxReplicas: 15}`, 1, 3, 9, false},
		{`{bufferSize: 5, maxReplicas: 15}`, 1, math.MaxInt32, 15, true},
		{`{bufferSize: 30%, minReplicas: 2, maxReplicas: 50}`, 10, 0, 15, false},
		{`{bufferSize: 30%, minReplicas: 2, maxReplicas: 50}`, 7, 0, 10, false},
		{`{bufferSize: 30%, minReplicas: 2, maxReplicas: 50}`, 0, 0, 2, true},
	} {
		verdict := sizeBuffer(parse[autoscalingv1.BufferPolicy](t, test.policy), Facts{Tally: &fleetv1.Tally{Allocated: test.allocated}, Demand: Demand{Servers: test.waiting}})
		assert.Equal(t, test.size, verdict.Size, test)
		assert.Equal(t, test.limited, verdict.Limited, test)
	}
}

// rooms is a Fleet whose servers all have the same capacity in the counter "rooms".
type rooms struct {
	capacity, fresh int64 // fresh is the count on an idle server.
	allocated, idle int32
	used, waiting   int64 // used is the count on all the Allocated servers together.
}

func (r rooms) facts() Facts {
	total := &fleetv1.Total{
		Count: r.used + int64(r.idle)*r.fresh, Capacity: int64(r.allocated+r.idle) * r.capacity, AllocatedCount: r.used,
		Removable: []*fleetv1.Run{{Servers: r.idle, Count: r.fresh, Capacity: r.capacity}},
	}
	return Facts{
		Tally:    &fleetv1.Tally{Replicas: r.allocated + r.idle, Allocated: r.allocated, Counters: map[string]*fleetv1.Total{"rooms": total}},
		Template: &agonesv1.GameServerSpec{Counters: map[string]agonesv1.CounterStatus{"rooms": {Count: r.fresh, Capacity: r.capacity}}},
		Demand:   Demand{Servers: r.waiting},
	}
}

func TestCounterKeepsFreeRoomWithinItsBounds(t *testing.T) {
	for name, test := range map[string]struct {
		fleet     rooms
		buffer    string
		low, high int64
		size      int32
		limited   bool
	}{
		"grows":                       {rooms{capacity: 10, allocated: 3, used: 26}, "15", 0, 100, 5, false},
		"grows to the maximum":        {rooms{capacity: 10, allocated: 3, used: 26}, "15", 0, 45, 4, true},
		"grows to the minimum":        {rooms{capacity: 5}, "3", 16, 100, 4, true},
		"grows by a percentage":       {rooms{capacity: 10, allocated: 3, used: 26}, "30%", 10, 100, 4, false},
		"grows by part-used servers":  {rooms{capacity: 10, fresh: 7, idle: 3}, "25", 25, 100, 9, false},
		"grows for waiting requests":  {rooms{capacity: 10, allocated: 3, waiting: 2}, "5", 0, 100, 5, false},
		"keeps servers for waiters":   {rooms{capacity: 10, allocated: 3, idle: 4, waiting: 2}, "5", 0, 100, 5, false},
		"shrinks":                     {rooms{capacity: 10, allocated: 2, idle: 4, used: 12}, "15", 0, 100, 3, false},
		"shrinks to the minimum":      {rooms{capacity: 5, idle: 9}, "5", 15, 100, 3, true},
		"shrinks to the maximum":      {rooms{capacity: 10, fresh: 9, idle: 5}, "10", 0, 30, 3, true},
		"shrinks to one":              {rooms{capacity: 5, fresh: 3, idle: 3}, "2", 0, 3, 1, true},
		"keeps a full buffer":         {rooms{capacity: 5, fresh: 3, idle: 3}, "3", 0, 5, 2, true},
		"counts empty matches":        {rooms{capacity: 10, allocated: 6}, "20%", 10, 100, 6, false},
		"copes with endless capacity": {rooms{capacity: math.MaxInt64, allocated: 1, used: 5}, "99%", 1, math.MaxInt64, 1, false},
	} {
		policy := &autoscalingv1.CapacityPolicy{Key: "rooms", BufferSize: intstr.Parse(test.buffer), MinCapacity: test.low, MaxCapacity: test.high}
		verdict := sizeCounter(policy, test.fleet.facts())
		require.NoError(t, verdict.Err, name)
		assert.Equal(t, test.size, verdict.Size, name)
		assert.Equal(t, test.limited, verdict.Limited, name)
	}
}

func TestCounterAndListFailWhenNoServerCouldHelp(t *testing.T) {
	policy := &autoscalingv1.CapacityPolicy{Key: "rooms", BufferSize: intstr.FromInt32(1), MaxCapacity: 100}
	assert.ErrorContains(t, sizeCounter(policy, rooms{capacity: 5, fresh: 5}.facts()).Err, "no room")
	assert.ErrorContains(t, sizeCounter(policy, rooms{}.facts()).Err, "no room")
	assert.ErrorContains(t, sizeList(policy, rooms{capacity: 5}.facts()).Err, `no list "rooms"`)
}

func TestACounterVerdictStandsOnceTheFleetHasFollowedIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := func(name string, low, high int64) int64 { return rapid.Int64Range(low, high).Draw(t, name) }
		fleet := rooms{capacity: number("capacity", 1, 12), allocated: int32(number("allocated", 0, 9)), idle: int32(number("idle", 0, 9)), waiting: number("waiting", 0, 3)}
		fleet.fresh, fleet.used = number("fresh", 0, fleet.capacity-1), number("used", 0, int64(fleet.allocated)*fleet.capacity)
		policy := &autoscalingv1.CapacityPolicy{Key: "rooms", MinCapacity: number("min", 0, 60)}
		policy.MaxCapacity = policy.MinCapacity + number("span", 1, 60)
		policy.BufferSize = intstr.Parse(fmt.Sprint(number("buffer", 1, 60), rapid.SampledFrom([]string{"", "%"}).Draw(t, "unit")))

		size := sizeCounter(policy, fleet.facts()).Size
		require.GreaterOrEqual(t, size, max(fleet.allocated, 1))
		require.GreaterOrEqual(t, int64(size)*fleet.capacity, policy.MinCapacity)
		fleet.idle = size - fleet.allocated
		require.Equal(t, size, sizeCounter(policy, fleet.facts()).Size)
	})
}

func TestAChainUsesTheFirstEntryThatIsActiveAndWorks(t *testing.T) {
	chain := rulesOf(parse[autoscalingv1.Policy](t, `{type: Chain, chain: [
  {id: peak, type: Schedule, schedule: {activePeriod: {startCron: "0 18 * * *", duration: 2h}, policy: {type: Buffer, buffer: {bufferSize: 20, maxReplicas: 99}}}},
  {id: hook, type: Webhook, webhook: {url: "http://hook.example"}},
  {type: Buffer, buffer: {bufferSize: 5, maxReplicas: 99}}]}`))
	decide := func(rules []rule, now time.Time, hook Verdict) Verdict {
		return evaluate(rules, Facts{Now: now, Tally: &fleetv1.Tally{Allocated: 10}, Ask: func(*autoscalingv1.SizingPolicy) Verdict { return hook }})
	}
	summary := func(v Verdict) string {
		return fmt.Sprint(v.Applied, " ", v.Size, " ", v.Err, " ", v.Next.Format(time.TimeOnly))
	}
	down := Failure(errors.New("down"))

	assert.Equal(t, "Chain:peak:Schedule 30 <nil> 20:00:00", summary(decide(chain, noon.Add(7*time.Hour), down)))
	assert.Equal(t, "Chain:hook:Webhook 18 <nil> 17:58:30", summary(decide(chain, noon, Verdict{Outcome: Sized, Size: 18})))
	assert.Equal(t, "Chain:2:Buffer 15 Chain:hook:Webhook: down 17:58:30", summary(decide(chain, noon, down)))
	assert.Equal(t, Pending, decide(chain, noon, Verdict{Outcome: Pending}).Outcome, "a first answer is waited for, so that the size does not flap")
	assert.Equal(t, Failed, decide(chain[:2], noon, down).Outcome)
	assert.Equal(t, Inactive, decide(chain[:1], noon, down).Outcome)
}

func TestDemandGoesToOneFleet(t *testing.T) {
	fleets := []*agonesv1.Fleet{
		parse[agonesv1.Fleet](t, `{metadata: {name: a}, spec: {template: {metadata: {labels: {mode: duel}}, spec: {counters: {seats: {count: 1, capacity: 5}}}}}}`),
		parse[agonesv1.Fleet](t, `{metadata: {name: b}, spec: {template: {metadata: {labels: {mode: duel}}, spec: {counters: {seats: {capacity: 50}}}}}}`),
	}
	duel, seats := []string{"mode=duel"}, func(n int64) map[string]int64 { return map[string]int64{"seats": n} }
	for name, test := range map[string]struct {
		demands []*allocatorv1.Demand
		want    map[string]Demand
	}{
		"the first that matches": {[]*allocatorv1.Demand{{LabelSelectors: duel, Waiting: 3}}, map[string]Demand{"a": {3, true}}},
		"the earliest selector":  {[]*allocatorv1.Demand{{LabelSelectors: []string{"((", "x=y", "agones.dev/fleet=b", ""}, Waiting: 1}}, map[string]Demand{"b": {1, true}}},
		"a name is not enough": {[]*allocatorv1.Demand{
			{LabelSelectors: []string{"agones.dev/fleet=c", "agones.dev/fleet=b,mode=raid"}, Waiting: 1},
			{LabelSelectors: []string{"agones.dev/fleet=a"}, Waiting: 1, CounterPlaces: seats(5)},
		}, map[string]Demand{}},
		"one of several names": {[]*allocatorv1.Demand{{LabelSelectors: []string{"agones.dev/fleet in (b,c)"}, Waiting: 1}}, map[string]Demand{"b": {1, true}}},
		"all but one name":     {[]*allocatorv1.Demand{{LabelSelectors: []string{"agones.dev/fleet!=a"}, Waiting: 1}}, map[string]Demand{"b": {1, true}}},
		"one with room":        {[]*allocatorv1.Demand{{LabelSelectors: duel, Waiting: 2, CounterPlaces: seats(5)}}, map[string]Demand{"b": {2, true}}},
		"none":                 {[]*allocatorv1.Demand{{LabelSelectors: []string{"mode=raid"}, Waiting: 2}}, map[string]Demand{}},
		"refusals only wake":   {[]*allocatorv1.Demand{{LabelSelectors: duel, Missed: 900}}, map[string]Demand{"a": {0, true}}},
		"shared across allocators": {[]*allocatorv1.Demand{
			{LabelSelectors: duel, Waiting: 3, Shared: true, CounterPlaces: seats(2)},
			{LabelSelectors: duel, Waiting: 3, Shared: true, CounterPlaces: seats(2)},
		}, map[string]Demand{"a": {3, true}}},
	} {
		assert.Equal(t, test.want, Attribute(test.demands, fleets), name)
	}
}

func BenchmarkAttributeAmongStarvedFleets(b *testing.B) {
	var fleets []*agonesv1.Fleet
	var demands []*allocatorv1.Demand
	for i := range 500 {
		fleet := &agonesv1.Fleet{}
		fleet.Name, fleet.Spec.Template.Labels = fmt.Sprint("arena-", i), map[string]string{"mode": "duel"}
		fleets = append(fleets, fleet)
		demands = append(demands, &allocatorv1.Demand{LabelSelectors: []string{"agones.dev/fleet=" + fleet.Name}, Waiting: 1})
	}
	for b.Loop() {
		if shares := Attribute(demands, fleets); len(shares) != len(fleets) {
			b.Fatalf("%d Fleets have a share", len(shares))
		}
	}
}
