package lifecycle_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

func TestCopyLeavesNoFieldOut(t *testing.T) {
	s := &healthv1.Server{}
	fill(s.ProtoReflect())
	fill(s.Ledger.ProtoReflect())
	require.True(t, proto.Equal(s, lifecycle.Copy(s)))
}

func fill(m protoreflect.Message) {
	for i := range m.Descriptor().Fields().Len() {
		switch f := m.Descriptor().Fields().Get(i); {
		case f.IsMap():
			m.Mutable(f).Map().Set(protoreflect.ValueOfString("k").MapKey(), m.Mutable(f).Map().NewValue())
		case f.IsList():
			m.Mutable(f).List().Append(m.Mutable(f).List().NewElement())
		case f.Message() != nil:
			m.Mutable(f)
		default:
			m.Set(f, protoreflect.ValueOf(map[protoreflect.Kind]any{
				protoreflect.StringKind: "x", protoreflect.Uint64Kind: uint64(1), protoreflect.Int64Kind: int64(1), protoreflect.Int32Kind: int32(1),
			}[f.Kind()]))
		}
	}
}

func TestALabelIsAcceptedExactlyIfKubernetesWouldStoreIt(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "Z", "9", "-", "_", ".", "/", " ", "é", "game", strings.Repeat("x", 31), strings.Repeat("y", 250)})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 5), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			key, value := text.Draw(t, "key"), text.Draw(t, "value")
			accepts := func(m lifecycle.Mark) bool {
				return lifecycle.Step(serverIn(names.Allocated), m, at(20)).Refusal == nil
			}
			require.Equal(t, len(validation.IsQualifiedName(key)) == 0, accepts(lifecycle.Mark{Labels: map[string]string{key: ""}}))
			require.Equal(t, len(validation.IsValidLabelValue(value)) == 0, accepts(lifecycle.Mark{Labels: map[string]string{"k": value}}))
			require.Equal(t, len(validation.IsQualifiedName(strings.ToLower(key))) == 0, accepts(lifecycle.Mark{Annotations: map[string]string{key: value}}))
		}
	})
}

func TestWhatCouldNeverBeStoredIsRefused(t *testing.T) {
	annotate := func(size int) *healthv1.Change {
		return &healthv1.Change{Kind: &healthv1.Change_SetAnnotation{SetAnnotation: &healthv1.Change_Metadata{Key: "k", Value: strings.Repeat("x", size)}}}
	}
	room := lifecycle.MaxAnnotationBytes - len(names.SDKPrefix+"k")
	dataRoom := lifecycle.MaxDataBytes - len(`"mode":"duel","",`)
	s := serverIn(names.Ready)
	for _, c := range []struct {
		change  *healthv1.Change
		refusal string
	}{
		{setLabel(strings.Repeat("k", 59), "v"), ""},
		{setLabel(strings.Repeat("k", 60), "v"), "invalid label key"},
		{setLabel("a/b", "v"), "invalid label key"},
		{annotate(room), ""},
		{annotate(room + 1), "invalid annotation"},
		{addSeat(strings.Repeat("x", dataRoom)), ""},
		{addSeat(strings.Repeat("x", dataRoom+1)), "out of range"},
		{addSeat(strings.Repeat("<", lifecycle.MaxDataBytes/5)), "out of range"},
	} {
		result := lifecycle.Step(s, call(c.change), at(20))
		require.Equal(t, c.refusal == "", result.Refusal == nil)
		require.Contains(t, result.Refusal.GetMessage(), c.refusal)
		stored, err := json.Marshal(result.Server.Lists["seats"].Values)
		require.NoError(t, err)
		require.LessOrEqual(t, len(stored), lifecycle.MaxDataBytes)
	}
	forged := lifecycle.Step(s, allocate("a", func(a *healthv1.Allocation) { a.Annotations = map[string]string{names.LedgerAnnotation: "{}"} }), at(20))
	require.Equal(t, healthv1.Refusal_REASON_INVALID, forged.Refusal.GetReason())
}

func TestAListHoldsAThousandValues(t *testing.T) {
	resize := func(capacity int64) *healthv1.Refusal {
		update := &healthv1.Change_UpdateList{Name: "seats", Capacity: &capacity}
		return lifecycle.Step(serverIn(names.Ready), call(&healthv1.Change{Kind: &healthv1.Change_UpdateList_{UpdateList: update}}), at(20)).Refusal
	}
	require.Nil(t, resize(1000))
	require.Contains(t, resize(1001).GetMessage(), "Capacity must be within range [0,1000]")

	s := serverIn(names.Ready)
	s.Lists["seats"].Capacity = 1000
	for i := range 999 {
		s.Lists["seats"].Values = append(s.Lists["seats"].Values, fmt.Sprint(i))
	}
	full := lifecycle.Step(s, call(addSeat("last")), at(20))
	require.Nil(t, full.Refusal)
	require.Contains(t, lifecycle.Step(full.Server, call(addSeat("one more")), at(20)).Refusal.GetMessage(), "out of range")
}

func TestTheHistoryKeepsTenEntriesOfThreeHundredBytes(t *testing.T) {
	s := serverIn(names.Ready)
	for len(s.History) < 10 {
		s = lifecycle.Step(s, call(&healthv1.Change{Kind: &healthv1.Change_Reserve_{}}), at(20)).Server
		if len(s.History) < 10 {
			s = lifecycle.Step(s, call(ready()), at(20)).Server
		}
	}
	require.Equal(t, names.CauseCreated, s.History[0].Cause)
	s = lifecycle.Step(s, call(ready()), at(21)).Server
	require.Len(t, s.History, 10)
	require.NotEqual(t, names.CauseCreated, s.History[0].Cause)

	message := strings.Repeat("x", 300)
	require.Equal(t, message, last(lifecycle.Step(s, lifecycle.Retire{Message: message}, at(22)).Server).Message)
	require.Equal(t, message+"…", last(lifecycle.Step(s, lifecycle.Retire{Message: message + "x"}, at(22)).Server).Message)
}

func TestCounterUpdates(t *testing.T) {
	type update = healthv1.Change_UpdateCounter
	s := lifecycle.Step(serverIn(names.Ready), call(updateRooms(&update{Count: new(int64(8))})), at(20)).Server
	for want, u := range map[string]*update{
		"6/6":                                {Capacity: new(int64(6))},
		"17/20":                              {Capacity: new(int64(20)), Count: new(int64(18)), CountDiff: -1},
		"Found Count: 11, Capacity: 10":      {CountDiff: 3},
		"Found Count: -1, Capacity: 10":      {CountDiff: -9},
		"Count must be within range":         {Capacity: new(int64(math.MaxInt64)), CountDiff: math.MaxInt64},
		"greater than or equal to 0. Found ": {Capacity: new(int64(-1))},
		"invalid argument":                   {},
	} {
		result := lifecycle.Step(s, call(updateRooms(u)), at(21))
		rooms := result.Server.Counters["rooms"]
		require.Contains(t, fmt.Sprintf("%d/%d %s", rooms.Count, rooms.Capacity, result.Refusal.GetMessage()), want)
	}
}

func TestAnAllocationsActionsFitWholeOrNotAtAll(t *testing.T) {
	s := lifecycle.Copy(serverIn(names.Ready))
	s.Counters = map[string]*healthv1.Counter{"rooms": {Count: 8, Capacity: 10}}
	s.Lists = map[string]*healthv1.List{"seats": {Capacity: 3, Values: []string{"a", "b"}}}
	for _, c := range []struct {
		rooms *healthv1.CounterAction
		seats *healthv1.ListAction
		want  string
	}{
		{&healthv1.CounterAction{CountDiff: 2}, &healthv1.ListAction{AddValues: []string{"b", "c", "c"}}, "10 [a b c]"},
		{&healthv1.CounterAction{CountDiff: 3}, &healthv1.ListAction{}, "refused"},
		{&healthv1.CounterAction{CountDiff: 1}, &healthv1.ListAction{AddValues: []string{"c", "d"}}, "refused"},
		{&healthv1.CounterAction{Capacity: new(int64(6)), CountDiff: -2}, &healthv1.ListAction{Capacity: new(int64(1))}, "4 [a]"},
		{&healthv1.CounterAction{CountDiff: -20}, &healthv1.ListAction{AddValues: []string{"c", "d"}, DeleteValues: []string{"a", "z"}}, "0 [b c d]"},
	} {
		result := lifecycle.Step(s, allocate("a", func(a *healthv1.Allocation) {
			a.Counters = map[string]*healthv1.CounterAction{"rooms": c.rooms, "unknown": {CountDiff: 1}}
			a.Lists = map[string]*healthv1.ListAction{"seats": c.seats}
		}), at(20))
		if c.want == "refused" {
			require.Equal(t, healthv1.Refusal_REASON_MISMATCH, result.Refusal.GetReason())
			continue
		}
		require.Equal(t, c.want, fmt.Sprint(result.Server.Counters["rooms"].Count, result.Server.Lists["seats"].Values))
		require.Len(t, result.Warnings, 1)
	}
}

func TestARepeatIsRecognisedOrAdmittedToBeUnknown(t *testing.T) {
	keyed := func(digest string) lifecycle.Allocate {
		return allocate("key", func(a *healthv1.Allocation) { a.Digest, a.RepeatSince = digest, new(uint64(0)) })
	}
	s := lifecycle.Step(serverIn(names.Ready), keyed("one"), at(20)).Server
	require.True(t, lifecycle.Step(s, keyed("one"), at(619)).Repeated)
	require.True(t, lifecycle.Step(s, keyed("one"), at(622)).Changed, "a key lasts ten minutes")
	require.Equal(t, healthv1.Refusal_REASON_KEY_REUSED, lifecycle.Step(s, keyed("two"), at(21)).Refusal.GetReason())

	for i := range lifecycle.MaxReceipts - 1 {
		s = lifecycle.Step(s, allocate(fmt.Sprint(i)), at(21)).Server
	}
	require.True(t, lifecycle.Step(s, keyed("one"), at(22)).Repeated)
	s = lifecycle.Step(s, allocate("one-more"), at(21)).Server
	require.Equal(t, healthv1.Refusal_REASON_FORGOTTEN, lifecycle.Step(s, keyed("one"), at(22)).Refusal.GetReason())
}

func TestAnEarlierSidecarProcessIsNotHeard(t *testing.T) {
	from := func(epoch, sequence uint64) lifecycle.SDKCall {
		return lifecycle.SDKCall{Call: &healthv1.Call{Epoch: epoch, Sequence: sequence, Change: addSeat(fmt.Sprint(epoch, sequence))}}
	}
	s := serverIn(names.Ready)
	for _, c := range []lifecycle.SDKCall{from(5, 9), from(6, 1), from(5, 10)} {
		s = lifecycle.Step(s, c, at(20)).Server
	}
	require.Equal(t, []string{"5 9", "6 1"}, s.Lists["seats"].Values)
}
