package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// maxReservation keeps the end of a reservation within the years that Kubernetes can store.
const maxReservation = 100 * 365 * 24 * time.Hour

// SDKCall is a call of the game, or its sidecar's verdict on missed pings.
type SDKCall struct {
	Call *healthv1.Call
	// Game is what is known of the game's container, if anything.
	Game *Container
}

func (c SDKCall) apply(d *draft) *healthv1.Refusal {
	if ledger := d.Server.Ledger; c.isRepeat(ledger) {
		if c.Call.GetEpoch() == ledger.Epoch && slices.Contains(ledger.Refused, c.Call.GetSequence()) {
			return refuse(healthv1.Refusal_REASON_RULE, "out of range. The call was refused before the connection was lost")
		}
		d.Repeated = true
		return nil
	}

	switch change := c.Call.GetChange().GetKind().(type) {
	case *healthv1.Change_Ready_:
		c.ready(d)
	case *healthv1.Change_Reserve_:
		return c.reserve(d, change.Reserve.GetDuration().AsDuration())
	case *healthv1.Change_Allocate_:
		c.allocate(d)
	case *healthv1.Change_Shutdown_:
		if IsLive(d.Server) {
			d.enter(names.Shutdown, names.CauseSDKShutdown, "the game called Shutdown")
		}
	case *healthv1.Change_MissedPings_:
		c.missedPings(d, change.MissedPings)
	case *healthv1.Change_SetLabel:
		return d.setMetadata(prefixed(change.SetLabel), nil)
	case *healthv1.Change_SetAnnotation:
		return d.setMetadata(nil, prefixed(change.SetAnnotation))
	case *healthv1.Change_UpdateCounter_:
		return d.updateCounter(change.UpdateCounter)
	case *healthv1.Change_UpdateList_:
		return d.updateList(change.UpdateList)
	case *healthv1.Change_AddListValue:
		return d.addListValue(change.AddListValue)
	case *healthv1.Change_RemoveListValue:
		return d.removeListValue(change.RemoveListValue)
	case *healthv1.Change_ConnectPlayer:
		return d.connectPlayer(change.ConnectPlayer)
	case *healthv1.Change_DisconnectPlayer:
		d.disconnectPlayer(change.DisconnectPlayer)
	case *healthv1.Change_SetPlayerCapacity:
		return d.setPlayerCapacity(change.SetPlayerCapacity)
	default:
		return refuse(healthv1.Refusal_REASON_INVALID, "invalid argument. This version of Stadion does not know the call")
	}
	return nil
}

// isRepeat reports whether the call has been judged, or comes from a sidecar process that another has replaced.
func (c SDKCall) isRepeat(ledger *healthv1.Ledger) bool {
	epoch := c.Call.GetEpoch()
	return epoch != 0 && (epoch < ledger.Epoch || epoch == ledger.Epoch && c.Call.GetSequence() <= ledger.Sequence)
}

// record enters the call in the ledger, whether it was applied or refused.
func (c SDKCall) record(d *draft) {
	ledger := d.Server.Ledger
	if c.Call.GetEpoch() == 0 || c.isRepeat(ledger) {
		return
	}
	if c.Call.Epoch != ledger.Epoch {
		ledger.Epoch, ledger.Refused = c.Call.Epoch, nil
	}
	ledger.Sequence = c.Call.Sequence
	if d.Refusal != nil {
		ledger.Refused = appendRecent(ledger.Refused, maxRefused, c.Call.Sequence)
	}
}

// RecordRefusal returns the server with nothing changed but its ledger, which shows the call as refused.
func RecordRefusal(s *healthv1.Server, call *healthv1.Call) *healthv1.Server {
	d := newDraft(s, time.Time{})
	d.Refusal = &healthv1.Refusal{}
	SDKCall{Call: call}.record(d)
	return d.Server
}

// missedAllocation reports whether the server is Allocated by an allocation that the game had not been told of.
func (c SDKCall) missedAllocation(s *healthv1.Server) bool {
	return s.State == names.Allocated && c.Call.GetSeenAllocations() < s.Ledger.Allocations
}

func (c SDKCall) noteReady(d *draft) {
	at := d.now
	if c.Call.GetMadeAt().IsValid() {
		at = c.Call.MadeAt.AsTime()
	}
	d.noteReady(at, c.Game)
}

func (c SDKCall) ready(d *draft) {
	if IsLive(d.Server) && !c.missedAllocation(d.Server) {
		c.noteReady(d)
		d.becomeReady(names.CauseSDKReady, "")
	}
}

func (c SDKCall) reserve(d *draft, duration time.Duration) *healthv1.Refusal {
	s := d.Server
	if !IsLive(s) {
		return nil
	}
	if c.missedAllocation(s) {
		return refuse(healthv1.Refusal_REASON_MISMATCH, "the server was allocated before it could be reserved")
	}
	c.noteReady(d)
	d.enter(names.Reserved, names.CauseSDKReserve, "")
	s.ReservedUntil = nil
	if duration > 0 {
		// Kubernetes stores whole seconds. Rounding up never cuts a reservation short.
		s.ReservedUntil = timestamppb.New(d.now.Add(min(duration, maxReservation) + time.Second - 1).Truncate(time.Second))
	}
	d.hurry()
	return nil
}

func (c SDKCall) allocate(d *draft) {
	if IsLive(d.Server) {
		c.noteReady(d)
		d.enter(names.Allocated, names.CauseSDKAllocate, "")
		d.stampAllocation()
	}
}

func (c SDKCall) missedPings(d *draft, missed *healthv1.Change_MissedPings) {
	if !IsLive(d.Server) || d.Server.GetHealth().GetDisabled() {
		return
	}
	// Before Ready a game that crashes is started again, and its silence in between is no new offence. A sidecar
	// that was cut off meanwhile may even blame the old run after the new one has called Ready.
	if game := c.Game; game != nil && game.Exits > 0 {
		if !game.Running || !game.StartedAt.Equal(missed.GetGameStartedAt().AsTime()) {
			return
		}
	}
	health := d.Server.GetHealth()
	d.enter(names.Unhealthy, names.CauseMissedPings, fmt.Sprintf(
		"the game sent no health ping for %s; it must call Health at least every %ds, or spec.health must allow more",
		missed.GetSilence().AsDuration().Round(time.Second), health.GetPeriodSeconds()))
}

func prefixed(entry *healthv1.Change_Metadata) map[string]string {
	return map[string]string{names.SDKPrefix + entry.GetKey(): entry.GetValue()}
}
