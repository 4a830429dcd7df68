package session

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/internal/sdkserver"
	"stadion.dev/stadion/internal/session/sessiontest"
)

// FuzzMessagesFromHealth has a game make each kind of call after each of two messages.
func FuzzMessagesFromHealth(f *testing.F) {
	encode := func(response *healthv1.ConnectResponse) []byte {
		data, err := proto.Marshal(response)
		require.NoError(f, err)
		return data
	}
	later := sessiontest.NewServer()
	later.Version, later.Players, later.Ledger = 2, &healthv1.Players{Capacity: 1}, &healthv1.Ledger{Epoch: 7, Sequence: 2, Refused: []uint64{1}}
	later.Counters["rooms"].Count, later.Lists["players"].Capacity = -1, -1
	greeting := encode(&healthv1.ConnectResponse{Server: sessiontest.NewServer(), Game: &healthv1.Game{StartedAt: timestamppb.Now()}})
	f.Add(greeting, encode(&healthv1.ConnectResponse{Server: later, Settled: 3, Traceparent: "00"}))
	f.Add(greeting, encode(&healthv1.ConnectResponse{Verdicts: []*healthv1.Verdict{{Sequence: 1}, {Sequence: 2, Refusal: &healthv1.Refusal{}}, {}}}))
	f.Add([]byte{}, encode(&healthv1.ConnectResponse{Server: later}))

	value := &healthv1.Change_ListValue{Name: "players", Value: "ada"}
	changes := []*healthv1.Change{
		label("map", "dust"), addRooms(1), addRooms(-1), ready, reserve, allocate,
		{Kind: &healthv1.Change_AddListValue{AddListValue: value}},
		{Kind: &healthv1.Change_RemoveListValue{RemoveListValue: value}},
		{Kind: &healthv1.Change_UpdateList_{UpdateList: &healthv1.Change_UpdateList{Name: "players", Capacity: new(int64(1))}}},
		{Kind: &healthv1.Change_ConnectPlayer{ConnectPlayer: "ada"}},
		{Kind: &healthv1.Change_DisconnectPlayer{DisconnectPlayer: "ada"}},
		{Kind: &healthv1.Change_MissedPings_{MissedPings: &healthv1.Change_MissedPings{}}},
		shutdown,
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		unwaiting, cancel := context.WithCancel(t.Context())
		cancel()
		c := New(Config{OnUpdate: func(update Update) {
			_, err := proto.Marshal(sdkserver.View(update.Server))
			require.NoError(t, err, "what was heard can be served")
		}})
		fuzzcap.Run(t, func() {
			for _, data := range [][]byte{first, second} {
				var response healthv1.ConnectResponse
				if proto.Unmarshal(data, &response) != nil {
					continue
				}
				c.receive(&response, nil)
				for _, change := range changes {
					if result, err := c.Do(unwaiting, change); err != nil {
						require.NotEmpty(t, status.Convert(err).Message())
					} else if result.Refusal != nil {
						require.NotEmpty(t, result.Refusal.GetMessage())
					}
				}
				// The calls count as sent, so that the next message's verdicts can be about them.
				bytes := 0
				c.queue.after(0, len(c.queue.entries))
				for _, entry := range c.queue.entries {
					bytes += entry.size
				}
				require.Equal(t, bytes, c.queue.bytes)
			}
		})
	})
}
