// Package lifecycle is the GameServer's state machine: every rule about what may happen to a server, and nothing else.
//
// It does no I/O, reads no clock and imports nothing of Kubernetes. The health service runs it to decide what to
// store, the sidecar to answer while health is away, and local mode in place of a cluster.
package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/clip"
)

// Input is something that happens to a server: an SDKCall, Allocate, Retire, Mark, Outdate or Observe.
type Input interface {
	apply(d *draft) *healthv1.Refusal
}

// Result is what came of an input.
type Result struct {
	// Server is the server afterwards. It shares whatever did not change with the server before.
	Server *healthv1.Server
	// Changed says that there is something to store. An SDK call that changes nothing else still moves the ledger on,
	// which is worth storing only along with something that is.
	Changed bool
	// Urgent says that somebody waits for the change, so it should not be held back to share a write.
	Urgent  bool
	Refusal *healthv1.Refusal
	// Repeated says that the input had been applied before.
	Repeated bool
	// Warnings are parts of the input that were skipped.
	Warnings []Warning
}

// Warning is worth an Event.
type Warning struct {
	Reason, Message string
}

// Step applies one input. It never changes the server that it is given.
func Step(server *healthv1.Server, input Input, now time.Time) Result {
	d := newDraft(server, now)
	if refusal := input.apply(d); refusal != nil {
		d = newDraft(server, now)
		d.Refusal = refusal
	}
	if call, ok := input.(SDKCall); ok {
		call.record(d)
	}
	return d.Result
}

// draft is a server being changed. Its maps, slices and messages are shared with the original, apart from the ledger,
// so a change replaces them.
type draft struct {
	Result
	now time.Time
}

func newDraft(server *healthv1.Server, now time.Time) *draft {
	return &draft{Result: Result{Server: Copy(server)}, now: now}
}

// Copy returns a server whose fields, and whose ledger's fields, can be replaced without touching the original.
func Copy(s *healthv1.Server) *healthv1.Server {
	l := s.GetLedger()
	return &healthv1.Server{
		Namespace: s.Namespace, Name: s.Name, Uid: s.Uid, Version: s.Version, Generation: s.Generation,
		CreatedAt: s.CreatedAt, DeletedAt: s.DeletedAt, Labels: s.Labels, Annotations: s.Annotations, Health: s.Health,
		State: s.State, Address: s.Address, Addresses: s.Addresses, Ports: s.Ports, NodeName: s.NodeName,
		ReservedUntil: s.ReservedUntil, Players: s.Players, Counters: s.Counters, Lists: s.Lists, History: s.History,
		Ledger: &healthv1.Ledger{
			Epoch: l.GetEpoch(), Sequence: l.GetSequence(), Refused: l.GetRefused(),
			Allocations: l.GetAllocations(), Released: l.GetReleased(), Receipts: l.GetReceipts(),
			ReadyAt: l.GetReadyAt(), ExitsBeforeReady: l.GetExitsBeforeReady(),
		},
	}
}

// IsLive reports whether a server has neither ended nor been deleted.
func IsLive(s *healthv1.Server) bool {
	return s.GetDeletedAt() == nil && !names.IsOver(s.GetState())
}

// enter moves the server to a state, and records why.
func (d *draft) enter(state, cause, message string) {
	s := d.Server
	if s.State == state {
		return
	}
	if len(s.History) == 0 {
		s.History = []*healthv1.Transition{{State: s.State, At: s.CreatedAt, Cause: names.CauseCreated}}
	}
	s.State = state
	d.recordEntry(cause, message)
}

// recordEntry does the bookkeeping for the state that the server has just entered.
func (d *draft) recordEntry(cause, message string) {
	s := d.Server
	if len(message) > maxMessageBytes {
		message = clip.Text(message, maxMessageBytes) + "…"
	}
	s.History = appendRecent(s.History, maxHistory,
		&healthv1.Transition{State: s.State, At: timestamppb.New(d.now), Cause: cause, Message: message})
	if s.State != names.Reserved {
		s.ReservedUntil = nil
	}
	if s.State != names.Allocated {
		s.Ledger.Released = s.Ledger.Allocations
	}
	d.hurry()
}

// noteReady remembers the first time that the game was up.
func (d *draft) noteReady(at time.Time, game *Container) {
	if d.Server.Ledger.ReadyAt != nil {
		return
	}
	d.Server.Ledger.ReadyAt = timestamppb.New(at)
	if game != nil {
		d.Server.Ledger.ExitsBeforeReady = game.Exits
	}
	d.Changed = true
}

// becomeReady stops short of Ready while there is no address to hand out.
func (d *draft) becomeReady(cause, message string) {
	if d.Server.Address == "" {
		d.enter(names.RequestReady, cause, "waiting for the node's address")
		return
	}
	d.enter(names.Ready, cause, message)
}

func (d *draft) hurry() { d.Changed, d.Urgent = true, true }

func refuse(reason healthv1.Refusal_Reason, format string, args ...any) *healthv1.Refusal {
	return &healthv1.Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// appendRecent returns a new slice of the last limit items.
func appendRecent[T any](items []T, limit int, item T) []T {
	return append(slices.Clip(items[max(0, len(items)-limit+1):]), item)
}

// with returns a copy of the map that has the key set.
func with[V any](original map[string]V, key string, value V) map[string]V {
	return merged(original, map[string]V{key: value})
}
