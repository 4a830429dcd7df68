package session

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/session/sessiontest"
)

func anyChange(t *rapid.T) *healthv1.Change {
	small := rapid.Int64Range(-1, 3)
	word := rapid.SampledFrom([]string{"a", "b"})
	return rapid.SampledFrom([]*healthv1.Change{
		ready, allocate,
		label(word.Draw(t, "key"), word.Draw(t, "value")),
		addRooms(small.Draw(t, "difference")),
		updateCounter(&healthv1.Change_UpdateCounter{
			Name: "rooms", Capacity: rapid.Ptr(small, true).Draw(t, "capacity"),
			Count: rapid.Ptr(small, true).Draw(t, "count"), CountDiff: small.Draw(t, "and"),
		}),
	}).Draw(t, "change")
}

func assertSame(t require.TestingT, want, got *healthv1.Server) {
	require.Equal(t, want.GetState(), got.GetState())
	require.Equal(t, want.GetLabels(), got.GetLabels())
	require.Equal(t, want.GetCounters()["rooms"].String(), got.GetCounters()["rooms"].String())
}

// The naive version applies each call at once. Merging, repeats and lost answers must all lead to the same server.
func TestTheQueueStoresWhatTheGameWasTold(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		naive, held := sessiontest.NewServer(), sessiontest.NewServer()
		var q queue
		q.store(held, time.Now())
		deliver := func() {
			for _, call := range q.after(0, q.due()) {
				result := step(held, call)
				require.Nil(t, result.Refusal)
				held = result.Server
				held.Version++
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"call": func(t *rapid.T) {
				call := &healthv1.Call{Change: anyChange(t)}
				want, own := step(naive, call), q.try(call)
				require.Equal(t, want.Refusal.GetMessage(), own.Refusal.GetMessage())
				if naive = want.Server; own.Refusal == nil {
					require.NotNil(t, q.add(call, own))
				}
			},
			"send":         func(*rapid.T) { deliver() },
			"hear version": func(*rapid.T) { q.store(held, time.Now()) },
			"hear settled": func(*rapid.T) { q.store(held, time.Now()); q.settle(nil, held.GetLedger().GetSequence()) },
			"":             func(t *rapid.T) { assertSame(t, naive, q.current()) },
		})
		deliver()
		assertSame(t, naive, held)
	})
}

func TestALabelSetBeforeReadyIsNotMergedPastIt(t *testing.T) {
	var q queue
	q.store(sessiontest.NewServer(), time.Now())
	for _, change := range []*healthv1.Change{label("mode", "a"), label("mode", "b"), ready, ready, label("mode", "c")} {
		call := &healthv1.Call{Change: change}
		q.add(call, q.try(call))
	}
	var changes []*healthv1.Change
	for _, call := range q.after(0, q.due()) {
		changes = append(changes, call.GetChange())
	}
	require.Len(t, changes, 3)
	assert.Equal(t, "b", changes[0].GetSetLabel().GetValue())
	assert.NotNil(t, changes[1].GetReady())
	assert.Equal(t, "c", changes[2].GetSetLabel().GetValue())
}

func TestAnOlderVersionIsIgnored(t *testing.T) {
	older := sessiontest.NewServer()
	newer := lifecycle.Copy(older)
	newer.Version, newer.State = 2, names.Allocated
	var q queue
	assert.True(t, q.store(newer, time.Now()))
	assert.False(t, q.store(older, time.Now()))
	assert.Equal(t, names.Allocated, q.current().GetState())
}

func TestTheEpochRisesEvenIfTheClockWentBack(t *testing.T) {
	server := sessiontest.NewServer()
	server.Ledger = &healthv1.Ledger{Epoch: 5000}
	var q queue
	q.store(server, time.UnixMilli(1000))
	assert.EqualValues(t, 5001, q.epoch)
}

func TestLimitsOfTheQueue(t *testing.T) {
	// These calls are never merged. The copy refuses the first kind, which does not keep them out of the queue.
	sized := func(bytes int) *healthv1.Call {
		call := &healthv1.Call{Change: &healthv1.Change{Kind: &healthv1.Change_ConnectPlayer{ConnectPlayer: strings.Repeat("x", bytes-12)}}}
		require.LessOrEqual(t, proto.Size(call), bytes)
		for proto.Size(call) < bytes {
			call.Change.Kind.(*healthv1.Change_ConnectPlayer).ConnectPlayer += "x"
		}
		return call
	}
	fill := func(q *queue, next func() *healthv1.Call) (taken int) {
		for call := next(); q.add(call, q.try(call)) != nil; call = next() {
			taken++
		}
		return taken
	}
	var q queue
	assert.Equal(t, 1024, fill(&q, func() *healthv1.Call { return sized(20) }))
	assert.Equal(t, 256, q.due(), "calls sent ahead of their settlement")
	assert.Equal(t, 64, fill(&q, func() *healthv1.Call { return &healthv1.Call{Change: reserve} }))
	assert.Equal(t, 1, fill(&queue{}, func() *healthv1.Call { return sized(1 << 20) }))
	assert.Equal(t, 0, fill(&queue{}, func() *healthv1.Call { return sized(1<<20 + 1) }))
}
