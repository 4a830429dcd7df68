package stored_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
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
	f.Add(`[{"at":"0000-01-01T00:00:00+23:00"}]`, `{"of":"0a1b2c3d","released":18446744073709551615}`)
	f.Fuzz(func(t *testing.T, history, ledger string) {
		damaged := gs.DeepCopy()
		damaged.Annotations[names.HistoryAnnotation], damaged.Annotations[names.LedgerAnnotation] = history, ledger
		now := time.Date(2030, 1, 1, 13, 0, 0, 0, time.UTC)
		s := lifecycle.Step(stored.Read(damaged), lifecycle.Observe{}, now).Server
		s = stored.Read(stored.Write(damaged, s))
		require.Equal(t, names.Allocated, s.State)
		require.False(t, lifecycle.Step(s, lifecycle.Observe{}, now).Changed, "one write must mend the records")
		_, ending := lifecycle.Close(s, false, now)
		require.NotNil(t, ending)
	})
}
