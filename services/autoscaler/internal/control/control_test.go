package control

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
)

func createdAt(name string, second int64) autoscaler {
	return autoscaler{FleetAutoscaler: &autoscalingv1.FleetAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), CreationTimestamp: metav1.Unix(second, 0)},
	}}
}

func TestTheOldestValidAutoscalerIsInCharge(t *testing.T) {
	broken := createdAt("broken", 1)
	broken.fault = errors.New("invalid")
	all := []autoscaler{createdAt("a", 3), createdAt("c", 2), createdAt("b", 2), broken}

	for incumbent, want := range map[types.UID]string{"": "b", "a": "b", "c": "c"} {
		owner, rivals := chooseOwner(all, incumbent)
		assert.Equal(t, want, owner.Name)
		assert.Len(t, rivals, 2)
	}
}

func TestASilentFleetServiceIsReportedOnlyAfterAWhile(t *testing.T) {
	var reasons []string
	s := &scaler{report: func(_ autoscaler, o outcome) { reasons = append(reasons, o.reason) }}
	silent, start := situation{autoscalers: []autoscaler{createdAt("a", 1)}, fleet: &agonesv1.Fleet{}}, time.Now()

	assert.False(t, s.turn(t.Context(), silent, start).IsZero(), "another turn is due")
	s.turn(t.Context(), silent, start.Add(patience-1))
	assert.Empty(t, reasons)
	s.turn(t.Context(), silent, start.Add(patience))
	assert.Equal(t, []string{reasonFleetServiceDown}, reasons)
}

func TestALastingFaultRaisesOneWarning(t *testing.T) {
	var fine autoscalingv1.FleetAutoscalerStatus
	failed := outcome{reason: reasonPolicyFailed, message: "down", current: 1}.apply(fine, 1)
	stillFailed := outcome{reason: reasonPolicyFailed, message: "down", current: 2}.apply(failed, 1)

	assert.Equal(t, []event{{"Warning", "FleetAutoscaler", "Error calculating desired fleet size on FleetAutoscaler a: down"}}, eventsBetween("a", fine, failed, ""))
	assert.Empty(t, eventsBetween("a", failed, stillFailed, ""))
}

func TestTheEndOfAFleetLeavesTheTallyOfItsNamesake(t *testing.T) {
	w := newWorld(func(key) {})
	old, successor := &fleetv1.FleetRef{Name: "arena", Uid: "old"}, &fleetv1.FleetRef{Name: "arena", Uid: "new"}

	w.learnTallies(nil, &fleetv1.WatchTalliesResponse{Tallies: []*fleetv1.Tally{{Fleet: successor}}})
	w.learnTallies(nil, &fleetv1.WatchTalliesResponse{Gone: []*fleetv1.FleetRef{old}})
	assert.Len(t, w.tallies, 1)
	w.learnTallies(nil, &fleetv1.WatchTalliesResponse{Gone: []*fleetv1.FleetRef{successor, old}})
	assert.Empty(t, w.tallies)
}

// statusWrites is a client that counts them.
type statusWrites struct {
	client.Client
	count int
}

func (s *statusWrites) Status() client.SubResourceWriter { return statusWriter{count: &s.count} }

type statusWriter struct {
	client.SubResourceWriter
	count *int
}

func (s statusWriter) Patch(context.Context, client.Object, client.Patch, ...client.SubResourcePatchOption) error {
	*s.count++
	return nil
}

func TestAScalingEventIsRaisedOnceAMinuteAndAStatusWaitsForItsInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events, writes := record.NewFakeRecorder(8), &statusWrites{}
		r, a := newReporter(writes, events, func(autoscaler) bool { return true }), createdAt("a", 1)
		defer r.queue.ShutDown()
		for _, step := range []struct {
			after  time.Duration
			events int
		}{{0, 1}, {scaleEventInterval - 1, 1}, {1, 2}} {
			time.Sleep(step.after)
			r.report(a, outcome{able: true, scaled: true})
			assert.Len(t, events.Events, step.events)
		}

		name := key{Name: a.Name}
		r.write(t.Context(), name)
		time.Sleep(2*time.Second - 1)
		r.report(a, outcome{able: true, current: 1})
		assert.Equal(t, time.Now().Add(1), r.write(t.Context(), name))
		assert.Equal(t, 1, writes.count)
		time.Sleep(time.Nanosecond)
		r.write(t.Context(), name)
		assert.Equal(t, 2, writes.count)

		a.Generation++
		r.report(a, outcome{able: true, current: 1})
		r.write(t.Context(), name)
		assert.Equal(t, 3, writes.count, "an edit is answered at once")
	})
}

func TestManyAutoscalersShareOneBudgetThatAnEditIsExemptFrom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writes := &statusWrites{}
		r := newReporter(writes, &record.FakeRecorder{}, func(autoscaler) bool { return true })
		defer r.queue.ShutDown()
		write := func(n int, generation int64) time.Time {
			a := createdAt(strconv.Itoa(n), 1)
			a.Generation = generation
			r.report(a, outcome{able: true})
			return r.write(t.Context(), key{Name: a.Name})
		}
		const last = totalStatusBurst + totalStatusRate - 1
		for n := range last + 1 {
			write(n, 0)
			assert.Equal(t, min(n+1, totalStatusBurst), writes.count)
		}
		assert.Equal(t, time.Second, time.Until(write(last, 0)), "asking again keeps the turn")

		write(last-1, 1)
		assert.Equal(t, totalStatusBurst+1, writes.count, "an edit is answered at once")
		time.Sleep(time.Second)
		write(last, 0)
		assert.Equal(t, totalStatusBurst+2, writes.count)
	})
}
