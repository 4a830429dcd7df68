package stored_test

import (
	"encoding/json"
	"math"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/stored"
)

// released is a server as the first release stores it. Every later release must read all of it.
func released(t testing.TB) *agonesv1.GameServer {
	text, err := os.ReadFile("testdata/v1.json")
	require.NoError(t, err)
	var gs agonesv1.GameServer
	require.NoError(t, json.Unmarshal(text, &gs))
	require.Empty(t, gs.DecodeError)
	return &gs
}

func TestAStoredServerIsReadWholeAndWrittenBackTheSame(t *testing.T) {
	gs := released(t)
	s := stored.Read(gs)
	require.Equal(t, map[string]string{"map": "dunes"}, s.Annotations)
	require.Equal(t, uint64(4711), s.Version)
	require.Equal(t, names.CauseAllocation, s.History[2].Cause)
	require.Equal(t, []uint64{4, 5}, []uint64{s.Ledger.Receipts[0].Number, s.Ledger.Receipts[1].Number})
	require.Equal(t, "dig", s.Ledger.Receipts[1].Digest)
	require.Equal(t, gs, stored.Write(gs, s))
}

func TestRecordsCopiedFromAnotherServerAreIgnored(t *testing.T) {
	gs := released(t)
	gs.UID = "ffffffff-0000"
	s := stored.Read(gs)
	require.Empty(t, s.History)
	require.True(t, proto.Equal(&healthv1.Ledger{}, s.Ledger))
}

func FuzzDamagedRecordsHarmNothing(f *testing.F) {
	gs := released(f)
	f.Add(gs.Annotations[names.HistoryAnnotation], gs.Annotations[names.LedgerAnnotation])
	f.Add(`[null,{}]`, `{"of":"0a1b2c3d","allocations":1,"ids":"a b:: :c:d e:f:99999999999999999999"}`)
	f.Add(`[{"at":"0000-01-01T00:00:00+23:00"}]`, `{"of":"0a1b2c3d","epoch":18446744073709551615,"released":18446744073709551615}`)
	f.Fuzz(func(t *testing.T, history, ledger string) {
		fuzzcap.Run(t, func() { mend(t, gs.DeepCopy(), history, ledger) })
	})
}

func mend(t *testing.T, damaged *agonesv1.GameServer, history, ledger string) {
	damaged.Annotations[names.HistoryAnnotation], damaged.Annotations[names.LedgerAnnotation] = history, ledger
	now := time.Date(2030, 1, 1, 13, 0, 0, 0, time.UTC)
	s := lifecycle.Step(stored.Read(damaged), lifecycle.Observe{}, now).Server
	s = stored.Read(stored.Write(damaged, s))
	require.Equal(t, names.Allocated, s.State)
	require.Greater(t, s.Ledger.Epoch+1, s.Ledger.Epoch, "no new sidecar would be heard")
	require.False(t, lifecycle.Step(s, lifecycle.Observe{}, now).Changed, "one write must mend the records")
	_, ending := lifecycle.Close(s, false, now)
	require.NotNil(t, ending)
}

// What a sidecar or an allocator sends is judged in a goroutine that serves no call, where a panic would end health.
func FuzzAnyCallOrAllocationIsStoredOrRefusedWithACause(f *testing.F) {
	wire := func(m proto.Message) []byte {
		data, err := proto.Marshal(m)
		require.NoError(f, err)
		return data
	}
	for _, change := range []*healthv1.Change{
		{}, {Kind: &healthv1.Change_Ready_{}},
		{Kind: &healthv1.Change_Reserve_{Reserve: &healthv1.Change_Reserve{Duration: &durationpb.Duration{Seconds: math.MaxInt64}}}},
		{Kind: &healthv1.Change_SetLabel{SetLabel: &healthv1.Change_Metadata{Key: "k", Value: "v"}}},
		{Kind: &healthv1.Change_UpdateCounter_{UpdateCounter: &healthv1.Change_UpdateCounter{Name: "rooms", CountDiff: math.MinInt64}}},
		{Kind: &healthv1.Change_UpdateList_{UpdateList: &healthv1.Change_UpdateList{Name: "seats", SetValues: true, Values: []string{"a"}}}},
	} {
		f.Add(wire(&healthv1.Call{
			Epoch: math.MaxUint64, Sequence: 1, SeenAllocations: 9, MadeAt: &timestamppb.Timestamp{Seconds: math.MaxInt64}, Change: change,
		}), wire(&healthv1.Allocation{
			Id: "id", Selectors: []*healthv1.Selector{{State: names.Allocated}, {State: names.Ready}},
			Counters: map[string]*healthv1.CounterAction{"rooms": {CountDiff: 1}}, Lists: map[string]*healthv1.ListAction{"seats": {}},
		}))
	}
	gs := released(f)
	gs.Status.Counters = map[string]agonesv1.CounterStatus{"rooms": {Count: 1, Capacity: 5}}
	gs.Status.Lists = map[string]agonesv1.ListStatus{"seats": {Capacity: 2}}
	f.Fuzz(func(t *testing.T, callBytes, allocationBytes []byte) {
		call, allocation := &healthv1.Call{}, &healthv1.Allocation{}
		if proto.Unmarshal(callBytes, call) != nil || proto.Unmarshal(allocationBytes, allocation) != nil {
			return
		}
		fuzzcap.Run(t, func() {
			s := stored.Read(gs)
			s.Ledger.ReadyAt = nil
			for _, input := range []lifecycle.Input{lifecycle.SDKCall{Call: call}, lifecycle.Allocate{Allocation: allocation}} {
				result := lifecycle.Step(s, input, time.Date(2030, 1, 1, 13, 0, 0, 0, time.UTC))
				require.True(t, result.Refusal == nil || result.Refusal.Message != "", "a refusal names no cause")
				s = result.Server
			}
			written := stored.Write(gs, s)
			_, err := json.Marshal(written)
			require.NoError(t, err)
			require.Equal(t, s.Ledger.Sequence, stored.Read(written).Ledger.Sequence, "the ledger was lost")
			rooms, seats := s.Counters["rooms"], s.Lists["seats"]
			require.True(t, 0 <= rooms.Count && rooms.Count <= rooms.Capacity && lifecycle.ListAvailable(seats) >= 0, "%v %v", rooms, seats)
		})
	})
}
