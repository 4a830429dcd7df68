package control

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/autoscaler/internal/policy"
	"stadion.dev/stadion/services/autoscaler/internal/remote"
)

const (
	callTimeout = 5 * time.Second
	retryAfter  = 500 * time.Millisecond
	// patience is how long the fleet service may be away, as it is while its leader changes, before a status says so.
	patience = 15 * time.Second
)

// scaler does the autoscaling of one Fleet.
type scaler struct {
	reach  remote.Reach
	report func(autoscaler, outcome)
	wake   func()

	// run belongs to the autoscaler in charge, if there is one.
	run          *run
	failingSince time.Time
}

// turn brings the Fleet's size and its autoscalers' statuses up to date, and says when the next turn is due.
func (s *scaler) turn(ctx context.Context, situation situation, now time.Time) time.Time {
	owner, rivals := chooseOwner(situation.autoscalers, s.incumbent(situation))
	for _, a := range situation.autoscalers {
		if a.fault != nil {
			s.report(a, unable(reasonInvalidSpec, a.fault.Error(), situation))
		} else if a.UID != owner.UID {
			s.report(a, outranked(owner.Name, situation))
		}
	}
	if owner == nil || situation.fleet == nil || situation.fleet.DecodeError != "" {
		return s.standDown(ctx, owner, situation, now)
	}
	if situation.tally == nil {
		return s.fail(*owner, "it has sent no count of the Fleet's servers", situation, now)
	}

	s.startRun(ctx, *owner, situation)
	verdict := s.run.decide(situation, now)
	scaled, err := s.enforce(ctx, verdict, situation)
	if err != nil {
		return s.fail(*owner, "it answered "+status.Code(err).String(), situation, now)
	}
	s.failingSince = time.Time{}
	if verdict.Outcome != policy.Pending {
		s.report(*owner, decided(verdict, scaled, rivals, situation))
	}
	return verdict.Next
}

func (s *scaler) incumbent(situation situation) types.UID {
	if s.run != nil {
		return s.run.autoscaler.UID
	}
	if situation.fleet != nil && situation.fleet.Status.Decision != nil {
		return situation.fleet.Status.Decision.AutoscalerUID
	}
	return ""
}

// standDown ends all scaling of a Fleet that has no usable autoscaler, or is not usable itself.
func (s *scaler) standDown(ctx context.Context, owner *autoscaler, situation situation, now time.Time) time.Time {
	s.run.stop()
	s.run, s.failingSince = nil, time.Time{}
	switch {
	case owner != nil && situation.fleet == nil:
		s.report(*owner, unable(reasonFleetNotFound, fmt.Sprintf("there is no Fleet %q in this namespace", owner.Spec.FleetName), situation))
	case owner != nil:
		s.report(*owner, unable(reasonFleetUnreadable, "the Fleet cannot be decoded: "+situation.fleet.DecodeError, situation))
	}
	if release(ctx, situation) != nil {
		return now.Add(retryAfter)
	}
	return time.Time{}
}

func (s *scaler) fail(owner autoscaler, why string, situation situation, now time.Time) time.Time {
	if s.failingSince.IsZero() {
		s.failingSince = now
	}
	if now.Sub(s.failingSince) >= patience {
		s.report(owner, unable(reasonFleetServiceDown, "the fleet service cannot set the size: "+why, situation))
	}
	return now.Add(retryAfter)
}

// startRun starts afresh if the autoscaler in charge, its spec or its Fleet is not the one of the last turn.
func (s *scaler) startRun(ctx context.Context, owner autoscaler, situation situation) {
	if old := s.run; old != nil && old.autoscaler.UID == owner.UID && old.autoscaler.Generation == owner.Generation && old.fleet == situation.fleet.UID {
		return
	}
	resumed := s.run == nil && situation.tally.DecidedBy.GetUid() == string(owner.UID)
	s.run.stop()
	s.run = newRun(ctx, owner, situation, s.reach, s.wake)
	if resumed {
		s.run.sizer.Resume()
	}
}

// enforce tells the fleet service of a verdict, and reports whether that changed the size.
func (s *scaler) enforce(ctx context.Context, verdict policy.Verdict, situation situation) (scaled bool, err error) {
	tally, run := situation.tally, s.run
	ours := run.deciding || tally.DecidedBy.GetUid() == string(run.autoscaler.UID)
	if verdict.Outcome == policy.Inactive || verdict.Outcome == policy.Failed || verdict.Outcome != policy.Sized && !ours {
		run.deciding = false
		return false, release(ctx, situation)
	}
	if !run.deciding {
		run.size = tally.Size
	}
	request := &fleetv1.SetSizeRequest{
		Fleet:      tally.Fleet,
		Autoscaler: &fleetv1.AutoscalerRef{Name: run.autoscaler.Name, Uid: string(run.autoscaler.UID)},
		Size:       verdict.Size,
		Reason:     verdict.Reason,
	}
	if verdict.Reactive {
		request.Revision = tally.Revision
	}
	if scaled = verdict.Size != run.size; scaled {
		var span trace.Span
		ctx, span = telemetry.Tracer().Start(ctx, telemetry.SpanAutoscale, trace.WithAttributes(
			telemetry.Namespace.String(tally.Fleet.Namespace), telemetry.Fleet.String(tally.Fleet.Name),
			telemetry.Autoscaler.String(run.autoscaler.Name), telemetry.Replicas.Int(int(verdict.Size)), telemetry.Message.String(verdict.Reason)))
		defer span.End()
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := situation.source.SetSize(ctx, request); err != nil {
		return false, err
	}
	run.deciding, run.size = true, verdict.Size
	return scaled, nil
}

// release withdraws whatever decision the tally shows. One that it does not show yet will be in the next.
func release(ctx context.Context, situation situation) error {
	if situation.tally.GetDecidedBy() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := situation.source.ReleaseSize(ctx, &fleetv1.ReleaseSizeRequest{Fleet: situation.tally.Fleet, Autoscaler: situation.tally.DecidedBy})
	return err
}
