package pool

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

func server(name, state string, count, capacity int64) *healthv1.Server {
	return &healthv1.Server{
		Namespace: "a", Name: name, Uid: name, Version: 1, State: state, NodeName: "x", Labels: map[string]string{"fleet": "f"},
		Counters: map[string]*healthv1.Counter{"rooms": {Count: count, Capacity: capacity}},
	}
}

func offering(servers ...*healthv1.Server) *Pool {
	p := New()
	for _, s := range servers {
		p.Report("h", &healthv1.Candidate{Server: s, Offered: true})
	}
	return p
}

func whole(id string) *Query {
	selector := &healthv1.Selector{State: names.Ready, MatchLabels: map[string]string{"fleet": "f"}}
	return NewQuery("a", &healthv1.Allocation{Id: id, Selectors: []*healthv1.Selector{selector}}, true, nil)
}

func room(id string) *Query {
	free := map[string]*healthv1.CounterSelector{"rooms": {MinAvailable: 1}}
	return NewQuery("a", &healthv1.Allocation{
		Id: id, Selectors: []*healthv1.Selector{{State: names.Allocated, Counters: free}, {State: names.Ready, Counters: free}},
		Counters: map[string]*healthv1.CounterAction{"rooms": {CountDiff: 1}},
	}, true, []Priority{{Key: "rooms"}})
}

func mustTake(t *testing.T, p *Pool, q *Query) *Ticket {
	t.Helper()
	ticket, _ := p.Take(q, 8, now)
	require.NotNil(t, ticket)
	return ticket
}

func TestRacingFirstRequestsShareOneServerWithoutALock(t *testing.T) {
	p := offering(server("s1", names.Ready, 0, 2), server("s2", names.Ready, 0, 2))
	for i, expected := range []string{"s1", "s1", "s2"} {
		ticket := mustTake(t, p, room(fmt.Sprint(i)))
		assert.Equal(t, expected, ticket.Name)
		assert.Empty(t, ticket.Claimable)
		assert.Len(t, ticket.Allocation.Selectors, 2, "either request may arrive first")
	}
}

func TestAPlaceIsNotCountedTwiceWhenTheFeedOvertakesItsReply(t *testing.T) {
	first := server("s1", names.Allocated, 0, 2)
	p := offering(first, server("s2", names.Ready, 0, 2))
	stored := lifecycle.Step(first, lifecycle.Allocate{Allocation: mustTake(t, p, room("1")).Allocation}, now).Server
	stored.Version++
	p.Report("h", &healthv1.Candidate{Server: stored, Offered: true})
	assert.Equal(t, "s1", mustTake(t, p, room("2")).Name)
}

func TestAMissIsUndecidedWhileTheLastServerIsBeingTaken(t *testing.T) {
	p := offering(server("s1", names.Ready, 0, 1))
	pending := mustTake(t, p, whole("1"))
	_, miss := p.Take(whole("2"), 0, now)
	assert.True(t, miss.Undecided)
	p.Release(pending)
	assert.Equal(t, "s1", mustTake(t, p, whole("2")).Name)
}

func TestAMissWaitsOnlyForThePlacesThatWerePromisedBeforeIt(t *testing.T) {
	s := server("s1", names.Ready, 0, 1)
	p, q, later := offering(s), whole("waiting"), now.Add(time.Second)
	undecided := func() bool {
		ticket, miss := p.Take(q, 0, later)
		require.Nil(t, ticket)
		return miss.Undecided
	}
	failing := mustTake(t, p, whole("1"))
	q.MissedAt = now
	assert.True(t, undecided())

	p.Release(failing)
	heir, _ := p.Take(whole("2"), 0, later)
	assert.True(t, undecided(), "the place has still not been given")

	stored := lifecycle.Step(s, lifecycle.Allocate{Allocation: heir.Allocation}, later).Server
	stored.Version++
	p.Settle(heir, &healthv1.AllocateResponse{Server: stored})
	back := lifecycle.Copy(stored)
	back.State, back.Version = names.Ready, stored.Version+1
	p.Report("h", &healthv1.Candidate{Server: back, Offered: true})
	p.Take(whole("3"), 0, later)
	assert.False(t, undecided())
}

func TestAServerClaimedElsewhereIsAskedLastAndWithoutALock(t *testing.T) {
	p := offering(server("s1", names.Ready, 0, 1), server("s2", names.Ready, 0, 1), server("s3", names.Ready, 0, 1))
	ticket := mustTake(t, p, whole("1"))
	p.Redirect(ticket, 1, now)
	assert.Equal(t, "s2", ticket.Name)
	assert.Equal(t, "s3", mustTake(t, p, whole("2")).Name)
	last := mustTake(t, p, whole("3"))
	assert.Equal(t, "s1", last.Name)
	assert.Empty(t, last.Claimable)

	p.Release(last)
	later, _ := p.Take(whole("4"), 8, now.Add(time.Minute))
	assert.Len(t, later.Claimable, 1, "the claim has expired")
}

func TestARefusalHoldsOnlyUntilThereIsNews(t *testing.T) {
	s := server("s1", names.Ready, 0, 1)
	p, q := offering(s), whole("1")
	p.Settle(mustTake(t, p, q), &healthv1.AllocateResponse{Server: s, Refusal: &healthv1.Refusal{Reason: healthv1.Refusal_REASON_MISMATCH}})
	again, _ := p.Take(q, 0, now)
	assert.Nil(t, again)
	p.Report("h", &healthv1.Candidate{Server: s, Offered: true})
	mustTake(t, p, q)
}

func TestTheSessionSaysWhetherAServerIsOfferedAndTheVersionWhatItHolds(t *testing.T) {
	p, newer := New(), server("s1", names.Ready, 0, 1)
	newer.Version = 2
	p.Report("leader", &healthv1.Candidate{Server: newer, AwaitingSession: true})
	p.Report("holder", &healthv1.Candidate{Server: server("s1", names.Allocated, 0, 1), Session: true, Offered: true})
	assert.Equal(t, "holder", p.Holder("s1"))
	p.Release(mustTake(t, p, whole("1")))

	p.Forget("holder")
	_, miss := p.Take(whole("2"), 0, now)
	assert.Equal(t, Miss{Census: Census{Matching: 1, Withheld: 1, Awaiting: 1}}, miss)
}

func TestDistributedReachesEveryServer(t *testing.T) {
	p, seen := offering(server("s1", names.Ready, 0, 1), server("s2", names.Ready, 0, 1), server("s3", names.Ready, 0, 1)), map[string]bool{}
	for range 200 {
		ticket := mustTake(t, p, NewQuery("a", whole("1").allocation, false, nil))
		seen[ticket.Name] = true
		p.Release(ticket)
	}
	assert.Len(t, seen, 3)
}

// BenchmarkChoose is one request's whole use of the index: prepare, choose, forecast and undo.
func BenchmarkChoose(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		p := New()
		for i := range size {
			s := server(fmt.Sprint("s", i), []string{names.Ready, names.Allocated}[i%2], int64(i%11), 10)
			s.NodeName = fmt.Sprint("node", i/50)
			p.Report("h", &healthv1.Candidate{Server: s, Offered: true})
		}
		for _, kind := range []struct {
			name  string
			query func(string) *Query
		}{{"fleet", whole}, {"counter", room}} {
			b.Run(fmt.Sprint(kind.name, "/", size), func(b *testing.B) {
				p.Preview(kind.query("build the view"), now)
				for b.Loop() {
					ticket, _ := p.Take(kind.query("id"), 24, now)
					p.Release(ticket)
				}
			})
		}
	}
}
