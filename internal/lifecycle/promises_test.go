package lifecycle_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// simulation is one server among a game, a kubelet whose reports lag, a sidecar that repeats itself, allocators that
// retry, and a Fleet that wants it gone. It keeps its own account of what each was told.
type simulation struct {
	t      *rapid.T
	server *healthv1.Server
	now    time.Time

	// truth is the Pod as it is; reports are its states that health has not seen yet.
	truth, known lifecycle.Pod
	reports      []lifecycle.Pod
	diedUp       bool
	gameIsUp     bool

	// seen is the sidecar's copy of the ledger's count of allocations.
	seen     uint64
	calls    []*healthv1.Call
	verdicts []bool

	sent    []*healthv1.Allocation
	granted map[string]bool
	rooms   int64
	seats   []string
}

func TestPromisesHoldForInputsInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			s := &simulation{t: t, server: newServer(), now: at(1), truth: *runningPod().Pod, granted: map[string]bool{}}
			s.reports = []lifecycle.Pod{s.truth}
			actions := []func(){
				s.gameCalls, s.gameCalls, s.gameCalls, s.deliverCall, s.deliverCall, s.deliverCall, s.repeatCall, s.tellSidecar,
				s.allocate, s.allocate, s.allocate, s.repeatAllocation, s.report, s.report, s.oddity, s.wait, s.rarely(s.retire), s.rarely(s.crash),
			}
			for range 80 {
				actions[rapid.IntRange(0, 1<<20).Draw(t, "action")*7919%len(actions)]()
			}
			s.checkDeathIsNoticed()
		}
	})
}

func (s *simulation) rarely(action func()) func() {
	return func() {
		if names.IsInUse(s.server.State) || rapid.IntRange(0, 3).Draw(s.t, "rarely") == 3 {
			action()
		}
	}
}

// step applies an input, and checks what must hold of every one.
func (s *simulation) step(input lifecycle.Input, mayEndMatch bool) lifecycle.Result {
	t, before := s.t, s.server
	s.now = s.now.Add(time.Millisecond)
	original := proto.CloneOf(before)
	result := lifecycle.Step(before, input, s.now)
	after := result.Server
	s.server = after

	require.True(t, proto.Equal(original, before), "the input server was changed")
	if !result.Changed {
		unchanged := lifecycle.Copy(after)
		unchanged.Ledger.Epoch, unchanged.Ledger.Sequence, unchanged.Ledger.Refused = before.Ledger.Epoch, before.Ledger.Sequence, before.Ledger.Refused
		require.True(t, proto.Equal(before, unchanged), "a change was not reported")
	}
	require.False(t, result.Changed && (result.Refusal != nil || result.Repeated), "a refusal or a repeat changed something")
	if after.State != before.State {
		require.False(t, names.IsOver(before.State), "an ended server came back")
		require.Equal(t, after.State, last(after).State)
		require.NotEmpty(t, last(after).Cause, "a change of state has no cause")
		require.True(t, mayEndMatch || !names.IsInUse(before.State) || names.IsInUse(after.State),
			"%T took the server from %s to %s", input, before.State, after.State)
	}
	require.True(t, after.State != names.Ready || after.Address != "", "Ready without an address")
	return result
}

func (s *simulation) checkPlaces() {
	require.Equal(s.t, s.rooms, s.server.Counters["rooms"].Count, "the count is not the sum of what was granted")
	require.LessOrEqual(s.t, s.rooms, int64(10))
	require.ElementsMatch(s.t, s.seats, s.server.Lists["seats"].Values, "the list is not what was granted")
	require.LessOrEqual(s.t, len(s.seats), 3)
}

func (s *simulation) gameCalls() {
	if !s.truth.Game.Running {
		return
	}
	reserve := &healthv1.Change_Reserve{Duration: durationpb.New(time.Duration(rapid.IntRange(0, 3).Draw(s.t, "seconds")) * time.Second)}
	change := rapid.SampledFrom([]*healthv1.Change{
		ready(), ready(), addSeat(fmt.Sprint("call-", len(s.calls))), setLabel("bad key", ""),
		updateRooms(&healthv1.Change_UpdateCounter{CountDiff: 2}), updateRooms(&healthv1.Change_UpdateCounter{CountDiff: -1}),
		{Kind: &healthv1.Change_Reserve_{Reserve: reserve}}, {Kind: &healthv1.Change_Allocate_{}},
	}).Draw(s.t, "change")
	switch change.Kind.(type) {
	case *healthv1.Change_Ready_, *healthv1.Change_Reserve_, *healthv1.Change_Allocate_:
		s.gameIsUp = true
	}
	s.calls = append(s.calls, &healthv1.Call{
		Epoch: 7, Sequence: uint64(len(s.calls) + 1), SeenAllocations: s.seen, MadeAt: timestamppb.New(s.now), Change: change,
	})
}

func (s *simulation) deliverCall() {
	if len(s.verdicts) == len(s.calls) {
		return
	}
	c, before := s.calls[len(s.verdicts)], s.server
	_, isReady := c.Change.Kind.(*healthv1.Change_Ready_)
	knowsOfMatch := before.State != names.Allocated || c.SeenAllocations == uint64(len(s.granted))
	result := s.step(lifecycle.SDKCall{Call: c, Game: &s.known.Game}, isReady && knowsOfMatch)
	require.True(s.t, knowsOfMatch || s.server.State == names.Allocated, "a call undid an allocation that the game had not seen")

	s.verdicts = append(s.verdicts, result.Refusal == nil)
	if result.Refusal == nil {
		s.rooms += c.Change.GetUpdateCounter().GetCountDiff()
		if add := c.Change.GetAddListValue(); add != nil {
			s.seats = append(s.seats, add.Value)
		}
	}
	s.checkPlaces()
}

func (s *simulation) repeatCall() {
	if len(s.verdicts) == 0 {
		return
	}
	i := rapid.IntRange(max(0, len(s.verdicts)-10), len(s.verdicts)-1).Draw(s.t, "call")
	result := s.step(lifecycle.SDKCall{Call: s.calls[i]}, false)
	require.False(s.t, result.Changed, "a call was applied twice")
	require.Equal(s.t, s.verdicts[i], result.Refusal == nil, "a repeated call got another verdict")
}

func (s *simulation) tellSidecar() { s.seen = s.server.Ledger.Allocations }

func (s *simulation) allocate() {
	id := fmt.Sprint("id-", len(s.sent))
	a := &healthv1.Allocation{Id: id, Selectors: []*healthv1.Selector{{State: names.Ready}}}
	switch rapid.IntRange(0, 2).Draw(s.t, "kind") {
	case 1:
		a = allocate(id).Allocation
		a.Counters = map[string]*healthv1.CounterAction{"rooms": {CountDiff: 3}}
	case 2:
		a = allocate(id).Allocation
		a.Lists = map[string]*healthv1.ListAction{"seats": {AddValues: []string{id}}}
	}
	s.sent = append(s.sent, a)
	s.send(a)
}

func (s *simulation) repeatAllocation() {
	if len(s.sent) > 0 {
		a := proto.CloneOf(rapid.SampledFrom(s.sent).Draw(s.t, "allocation"))
		a.RepeatSince = new(uint64(0))
		s.send(a)
	}
}

func (s *simulation) send(a *healthv1.Allocation) {
	before := s.server
	result := s.step(lifecycle.Allocate{Allocation: a}, false)
	if result.Refusal == nil {
		require.Equal(s.t, names.Allocated, s.server.State)
	}
	if s.granted[a.Id] {
		require.True(s.t, result.Repeated || result.Refusal.GetReason() == healthv1.Refusal_REASON_ENDED, "an allocation was forgotten")
	} else if result.Refusal == nil {
		require.True(s.t, before.State == names.Ready || before.State == names.Allocated && len(a.Selectors) > 1, "a server was given twice")
		require.NotEqual(s.t, before.Annotations[names.LastAllocatedAnnotation], s.server.Annotations[names.LastAllocatedAnnotation],
			"the game cannot tell that it was allocated")
		s.granted[a.Id] = true
		s.rooms += a.Counters["rooms"].GetCountDiff()
		s.seats = append(s.seats, a.Lists["seats"].GetAddValues()...)
	}
	s.checkPlaces()
}

func (s *simulation) retire() { s.step(lifecycle.Retire{Cause: names.CauseScaleDown}, false) }

func (s *simulation) wait() {
	s.now = s.now.Add(time.Duration(rapid.IntRange(1, 2000).Draw(s.t, "ms")) * time.Millisecond)
}

// crash ends the game's run, and starts another in a later second, as a kubelet does.
func (s *simulation) crash() {
	s.diedUp = s.diedUp || s.gameIsUp
	game := &s.truth.Game
	game.Running, game.Exits, game.LastExit = false, game.Exits+1, &lifecycle.Exit{Code: 1, At: s.now.Truncate(time.Second)}
	s.reports = append(s.reports, s.truth)
	s.now = s.now.Add(time.Second)
	game.Running, game.StartedAt = true, s.now.Truncate(time.Second)
	s.reports = append(s.reports, s.truth)
}

// report shows health a later state of the Pod, perhaps skipping some.
func (s *simulation) report() {
	if len(s.reports) > 0 {
		i := rapid.IntRange(0, len(s.reports)-1).Draw(s.t, "report")
		s.known, s.reports = s.reports[i], s.reports[i+1:]
	}
	s.observe(s.known)
}

func (s *simulation) oddity() {
	pod := s.known
	if s.server.State != names.Ready && !names.IsInUse(s.server.State) || s.server.Address == "" {
		return
	}
	rapid.SampledFrom([]func(){
		func() { pod.Node = &lifecycle.Node{Name: "node-1"} },
		func() { pod.Disruption = "an eviction that never happens" },
		func() { pod.Game = lifecycle.Container{} },
		func() {
			pod.Node = &lifecycle.Node{Name: "node-1", Addresses: []*healthv1.Address{{Type: "InternalIP", Address: "10.9.9.9"}}, AddressesSince: s.now}
		},
	}).Draw(s.t, "oddity")()
	s.observe(pod)
}

func (s *simulation) observe(pod lifecycle.Pod) {
	before := s.server
	reservationOver := before.ReservedUntil != nil && !s.now.Add(time.Millisecond).Before(before.ReservedUntil.AsTime())
	s.step(lifecycle.Observe{Pod: &pod}, s.diedUp || reservationOver)
	if names.IsOver(s.server.State) && !names.IsOver(before.State) {
		require.True(s.t, s.diedUp || s.truth.Game.Exits >= 3, "condemned for the wrong reason: %v", last(s.server))
	}
	require.False(s.t, lifecycle.Step(s.server, lifecycle.Observe{Pod: &pod}, s.now).Changed, "observing twice changed something twice")
}

func (s *simulation) checkDeathIsNoticed() {
	for len(s.verdicts) < len(s.calls) {
		s.deliverCall()
	}
	s.observe(s.truth)
	require.True(s.t, !s.diedUp || names.IsOver(s.server.State), "a server whose game died after Ready was kept")

	history, ending := lifecycle.Close(s.server, false, s.now)
	require.NotEmpty(s.t, ending.Cause)
	require.True(s.t, slices.Contains(history, ending))
}
