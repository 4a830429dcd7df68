package holder

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

func readyBatch() *batch {
	return newBatch(&healthv1.Server{
		Version: 10, State: names.Ready, Address: "10.0.0.1", History: []*healthv1.Transition{{State: names.Ready}}, Ledger: &healthv1.Ledger{},
	}, lifecycle.Observe{}, time.Now())
}

func allocation(id string, labels map[string]string, states ...string) *request {
	a := &healthv1.Allocation{Id: id, Labels: labels}
	for _, state := range states {
		a.Selectors = append(a.Selectors, &healthv1.Selector{State: state})
	}
	return &request{input: lifecycle.Allocate{Allocation: a}, reply: make(chan lifecycle.Result, 1), seenVersion: 10}
}

func place(id string, labels map[string]string) *request {
	return allocation(id, labels, names.Ready, names.Allocated)
}

func sdkCall(change *healthv1.Change) *request {
	return &request{input: lifecycle.SDKCall{Call: &healthv1.Call{SeenAllocations: 1, Change: change}}}
}

func TestAllocationsShareAWriteUpToHalfTheReceipts(t *testing.T) {
	b := readyBatch()
	for i := range maxBatchAllocations {
		require.True(t, b.add(place(fmt.Sprint(i), map[string]string{"mode": "duel"}), time.Now()))
	}
	require.False(t, b.add(place("one more", nil), time.Now()))
	require.Equal(t, uint64(1), b.members[0].result.Server.Ledger.Allocations, "each sees the server as its own change left it")
}

func TestABatchHidesNothingFromTheGame(t *testing.T) {
	b := readyBatch()
	require.True(t, b.add(place("a", map[string]string{"session": "1"}), time.Now()))
	require.False(t, b.add(place("b", map[string]string{"session": "2"}), time.Now()))
	require.False(t, b.add(sdkCall(&healthv1.Change{Kind: &healthv1.Change_Ready_{}}), time.Now()))
	require.Equal(t, "1", b.draft.Labels["session"])
	require.Equal(t, names.Allocated, b.draft.State)
}

func TestAGamesLabelsAreMergedAndCanWait(t *testing.T) {
	b := readyBatch()
	for _, value := range []string{"1", "2"} {
		require.True(t, b.add(sdkCall(&healthv1.Change{Kind: &healthv1.Change_SetLabel{SetLabel: &healthv1.Change_Metadata{Key: "k", Value: value}}}), time.Now()))
	}
	require.True(t, b.changed)
	require.False(t, b.urgent)
}

func TestARefusalIsConfirmedIfTheCopyMayBeStale(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*request)
		want bool
	}{
		"the allocator has seen no more than we have": {func(*request) {}, false},
		"the allocator has seen a later version":      {func(r *request) { r.seenVersion = 11 }, true},
		"it may have been applied elsewhere":          {func(r *request) { r.input.(lifecycle.Allocate).Allocation.RepeatSince = new(uint64(0)) }, true},
		"the server has been read since":              {func(r *request) { r.seenVersion, r.confirmed = 11, true }, false},
	} {
		b, r := readyBatch(), allocation("a", nil, names.Allocated)
		c.edit(r)
		require.True(t, b.add(r, time.Now()))
		require.NotNil(t, r.result.Refusal)
		require.Equal(t, c.want, b.needsConfirming(), name)
	}
}
