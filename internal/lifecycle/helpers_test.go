package lifecycle_test

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

var born = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time { return born.Add(time.Duration(seconds * float64(time.Second))) }

func newServer() *healthv1.Server {
	return &healthv1.Server{
		Namespace: "games", Name: "arena", Uid: "uid", CreatedAt: timestamppb.New(born), State: names.PortAllocation,
		Labels:   map[string]string{"mode": "duel"},
		Health:   &healthv1.HealthPolicy{PeriodSeconds: 5, FailureThreshold: 3, InitialDelaySeconds: 5},
		Counters: map[string]*healthv1.Counter{"rooms": {Capacity: 10}},
		Lists:    map[string]*healthv1.List{"seats": {Capacity: 3}},
		Players:  &healthv1.Players{Capacity: 2},
		Ledger:   &healthv1.Ledger{},
	}
}

// runningPod has been running its game since second 1.
func runningPod(edits ...func(*lifecycle.Pod)) lifecycle.Observe {
	pod := &lifecycle.Pod{
		Node:  &lifecycle.Node{Name: "node-1", Addresses: []*healthv1.Address{{Type: "InternalIP", Address: "10.0.0.1"}}},
		Ports: []*healthv1.Port{{Name: "game", Port: 7001}},
		Game:  lifecycle.Container{Running: true, StartedAt: at(1)},
	}
	for _, edit := range edits {
		edit(pod)
	}
	return lifecycle.Observe{Pod: pod}
}

// serverIn became Ready, if it did, at second 10.5.
func serverIn(state string) *healthv1.Server {
	s := lifecycle.Step(newServer(), runningPod(), at(1)).Server
	if state != names.Scheduled {
		s = lifecycle.Step(s, call(ready()), at(10.5)).Server
	}
	switch state {
	case names.Allocated:
		s = lifecycle.Step(s, allocate("first"), at(11)).Server
	case names.Reserved:
		s = lifecycle.Step(s, call(&healthv1.Change{Kind: &healthv1.Change_Reserve_{}}), at(11)).Server
	}
	return s
}

func call(change *healthv1.Change) lifecycle.SDKCall {
	return lifecycle.SDKCall{Call: &healthv1.Call{Change: change}}
}

func ready() *healthv1.Change { return &healthv1.Change{Kind: &healthv1.Change_Ready_{}} }

func setLabel(key, value string) *healthv1.Change {
	return &healthv1.Change{Kind: &healthv1.Change_SetLabel{SetLabel: &healthv1.Change_Metadata{Key: key, Value: value}}}
}

func addSeat(value string) *healthv1.Change {
	return &healthv1.Change{Kind: &healthv1.Change_AddListValue{AddListValue: &healthv1.Change_ListValue{Name: "seats", Value: value}}}
}

func updateRooms(update *healthv1.Change_UpdateCounter) *healthv1.Change {
	update.Name = "rooms"
	return &healthv1.Change{Kind: &healthv1.Change_UpdateCounter_{UpdateCounter: update}}
}

// allocate takes a server that is Ready or Allocated.
func allocate(id string, edits ...func(*healthv1.Allocation)) lifecycle.Allocate {
	a := &healthv1.Allocation{Id: id, Selectors: []*healthv1.Selector{{State: names.Ready}, {State: names.Allocated}}}
	for _, edit := range edits {
		edit(a)
	}
	return lifecycle.Allocate{Allocation: a}
}

func last(s *healthv1.Server) *healthv1.Transition { return s.History[len(s.History)-1] }
