package pool

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

var now = time.Unix(1_800_000_000, 0)

func TestMain(m *testing.M) {
	// The command line, which is parsed later, can still choose another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type search struct {
	namespace  string
	allocation *healthv1.Allocation
	packed     bool
	priorities []Priority
}

func (s search) query() *Query { return NewQuery(s.namespace, s.allocation, s.packed, s.priorities) }

// scan is the rule of choice, written plainly. It returns every server that may be chosen.
func scan(world map[string]*healthv1.Candidate, s search) []string {
	onNode := func(node, state string) (count int) {
		for _, c := range world {
			if node != "" && c.Server.NodeName == node && c.Server.State == state {
				count++
			}
		}
		return count
	}
	available := func(server *healthv1.Server, p Priority) (int64, bool) {
		if p.List {
			list, ok := server.Lists[p.Key]
			return list.GetCapacity() - int64(len(list.GetValues())), ok
		}
		counter, ok := server.Counters[p.Key]
		return counter.GetCapacity() - counter.GetCount(), ok
	}
	compare := func(a, b *healthv1.Server) (order int) {
		if s.packed {
			order = cmp.Or(onNode(b.NodeName, names.Allocated)-onNode(a.NodeName, names.Allocated), onNode(b.NodeName, names.Ready)-onNode(a.NodeName, names.Ready))
		}
		for _, p := range s.priorities {
			x, hasX := available(a, p)
			y, hasY := available(b, p)
			if p.Descending {
				x, y = y, x
			}
			order = cmp.Or(order, rankOf(hasY)-rankOf(hasX), cmp.Compare(x, y))
		}
		return cmp.Or(order, cmp.Compare(a.Name, b.Name))
	}
	matching := func(selector *healthv1.Selector, draining bool) (chosen []string) {
		var found []*healthv1.Server
		for _, c := range world {
			if c.Offered && c.Draining == draining && c.Server.Namespace == s.namespace &&
				lifecycle.Matches(selector, c.Server) && lifecycle.Fits(s.allocation, c.Server) {
				found = append(found, c.Server)
			}
		}
		if slices.SortFunc(found, compare); s.packed || len(s.priorities) > 0 {
			found = found[:min(1, len(found))]
		}
		for _, server := range found {
			chosen = append(chosen, server.Uid)
		}
		return chosen
	}
	for _, draining := range []bool{false, true} {
		for _, selector := range s.allocation.Selectors {
			found := matching(selector, draining)
			if found == nil && rejoins(selector, s.allocation) {
				found = matching(selector, true)
			}
			if found != nil {
				return found
			}
		}
	}
	return nil
}

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "") }

func drawCandidate(t *rapid.T, number int, version uint64) *healthv1.Candidate {
	server := &healthv1.Server{
		Namespace: []string{"a", "a", "a", "b"}[number%4], Name: fmt.Sprint("s", number), Uid: fmt.Sprint("u", number), Version: version,
		NodeName: oneOf(t, "x", "y", "z", ""), State: oneOf(t, names.Ready, names.Ready, names.Allocated, names.Scheduled, names.Reserved),
		Labels: oneOf(t, map[string]string{"fleet": "f"}, map[string]string{"fleet": "f", "mode": "m"}, map[string]string{"fleet": "g"}, nil),
	}
	if oneOf(t, true, true, false) {
		server.Counters = map[string]*healthv1.Counter{"rooms": {Capacity: 3, Count: oneOf[int64](t, 0, 1, 2, 3)}}
	}
	if oneOf(t, true, true, false) {
		server.Lists = map[string]*healthv1.List{"players": {Capacity: 2, Values: oneOf(t, nil, []string{"p"}, []string{"q", "p"}, []string{"p", "q"}, []string{"p", "p"})}}
	}
	return &healthv1.Candidate{Server: server, Offered: oneOf(t, true, true, true, false), Draining: oneOf(t, false, false, false, true)}
}

func drawSearch(t *rapid.T) search {
	s := search{namespace: oneOf(t, "a", "a", "b"), packed: oneOf(t, true, false), allocation: &healthv1.Allocation{
		Labels:   oneOf(t, nil, map[string]string{"mode": "m"}),
		Counters: oneOf(t, nil, map[string]*healthv1.CounterAction{"rooms": {CountDiff: 2}}),
		Lists: oneOf(t, nil, map[string]*healthv1.ListAction{"players": {AddValues: []string{"q"}}},
			map[string]*healthv1.ListAction{"players": {AddValues: []string{"r", "s", "r"}}}, map[string]*healthv1.ListAction{"players": {AddValues: []string{"t"}}},
			map[string]*healthv1.ListAction{"players": {AddValues: []string{"u"}, DeleteValues: []string{"p"}}}),
	}}
	for range oneOf(t, 1, 2, 3) {
		s.allocation.Selectors = append(s.allocation.Selectors, &healthv1.Selector{
			State:       oneOf(t, names.Ready, names.Allocated),
			MatchLabels: oneOf(t, nil, map[string]string{"fleet": "f"}, map[string]string{"mode": "m"}),
			MatchExpressions: oneOf(t, nil, nil, []*healthv1.LabelExpression{{Key: "fleet", Operator: "In", Values: []string{"g"}}},
				[]*healthv1.LabelExpression{{Key: "mode", Operator: "DoesNotExist"}},
				[]*healthv1.LabelExpression{{Key: "fleet", Operator: "In", Values: []string{"f", "g"}}},
				[]*healthv1.LabelExpression{{Key: "fleet", Operator: "NotIn", Values: []string{"g", "h"}}},
				[]*healthv1.LabelExpression{{Key: "fleet", Operator: "In", Values: []string{"g", "h", "g"}}},
				[]*healthv1.LabelExpression{{Key: "fleet", Operator: "In", Values: []string{"g", "f"}}, {Key: "mode", Operator: "In", Values: []string{"m", "n"}}}),
			Counters: oneOf(t, nil, nil, map[string]*healthv1.CounterSelector{"rooms": {MinAvailable: 1, MaxCount: 1}}),
			Lists:    oneOf(t, nil, nil, nil, map[string]*healthv1.ListSelector{"players": {ContainsValue: "p"}}),
		})
	}
	for range oneOf(t, 0, 1, 2) {
		p := oneOf(t, Priority{Key: "rooms"}, Priority{Key: "players", List: true}, Priority{Key: "players"})
		p.Descending = oneOf(t, false, true)
		s.priorities = append(s.priorities, p)
	}
	return s
}

func TestIndexChoosesWhatAPlainScanChooses(t *testing.T) {
	const servers = 48
	rapid.Check(t, func(t *rapid.T) {
		p, world, version := New(), map[string]*healthv1.Candidate{}, uint64(0)
		report := func(t *rapid.T, number int) {
			version++
			c := drawCandidate(t, number, version)
			world[c.Server.Uid] = c
			p.Report("h", c)
		}
		for number := range oneOf(t, 0, 8, servers, servers) {
			report(t, number)
		}
		// The same few searches come back, so that views are kept up to date and not just built.
		searches := []search{drawSearch(t), drawSearch(t), drawSearch(t)}
		take := func(t *rapid.T, s search) *Ticket {
			version++
			s.allocation.Id = fmt.Sprint("id", version)
			expected := scan(world, s)
			ticket, _ := p.Take(s.query(), 4, now)
			if expected == nil {
				require.Nil(t, ticket)
				return nil
			}
			require.NotNil(t, ticket)
			require.Contains(t, expected, ticket.UID)
			return ticket
		}
		apply := func(ticket *Ticket) *healthv1.Server {
			c := world[ticket.UID]
			result := lifecycle.Step(c.Server, lifecycle.Allocate{Allocation: ticket.Allocation}, now)
			require.Nil(t, result.Refusal)
			version++
			result.Server.Version = version
			world[ticket.UID] = &healthv1.Candidate{Server: result.Server, Offered: c.Offered, Draining: c.Draining}
			return result.Server
		}
		t.Repeat(map[string]func(*rapid.T){
			"report": func(t *rapid.T) { report(t, rapid.IntRange(0, servers).Draw(t, "server")) },
			"withdraw": func(t *rapid.T) {
				uid := fmt.Sprint("u", rapid.IntRange(0, servers).Draw(t, "server"))
				delete(world, uid)
				p.Withdraw("h", uid)
			},
			"burst": func(t *rapid.T) {
				// No reply comes until all have chosen, yet each must choose as if those before it had been stored.
				replies := map[*Ticket]*healthv1.Server{}
				for range oneOf(t, 1, 2, 5) {
					if ticket := take(t, oneOf(t, searches...)); ticket != nil {
						replies[ticket] = apply(ticket)
					}
				}
				for ticket, server := range replies {
					p.Settle(ticket, &healthv1.AllocateResponse{Server: server})
				}
			},
			"sweep": func(*rapid.T) { p.Sweep() },
			"": func(t *rapid.T) {
				for _, s := range searches {
					if ticket := take(t, s); ticket != nil {
						p.Release(ticket)
					}
				}
			},
		})

		p.Forget("h")
		require.Zero(t, len(p.entries)+len(p.postings)+len(p.nodes)+len(p.receipts)+len(p.inFlight), "something was left behind")
	})
}
