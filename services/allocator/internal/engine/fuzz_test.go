package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/services/allocator/internal/claims"
	"stadion.dev/stadion/services/allocator/internal/demand"
	"stadion.dev/stadion/services/allocator/internal/pool"
)

// FuzzPin checks that a key's record in Redis is either refused with a cause, or leads to a call that can be sent.
func FuzzPin(f *testing.F) {
	for _, seed := range []string{"digest s1 uid 7 0 0", "other s1 uid 7 1 2", "digest \xff uid 1 1 1", "digest s1 uid -1 0 0", "digest s1 uid 1 1 1 more", " "} {
		f.Add(seed)
	}
	e := New(claims.NewMemory(), demand.NewBoard(time.Now), DefaultLimits, nil)
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Run(t, func() {
			s := &search{digest: "digest", query: pool.NewQuery("a", &healthv1.Allocation{}, true, nil)}
			ticket, err := e.followPin(s, nil, text)
			if err != nil {
				require.ErrorContains(t, err, "requestKey")
				return
			}
			require.Equal(t, text, pin{s.digest, ticket.Target, s.confirmed}.String())
			_, err = proto.Marshal(&healthv1.AllocateRequest{Name: ticket.Name, Uid: ticket.UID, Allocation: ticket.Allocation})
			require.NoError(t, err)
		})
	})
}
