package engine

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/metrics"
	"stadion.dev/stadion/services/allocator/internal/pool"
)

const (
	firstPause = 5 * time.Millisecond
	maxPause   = 500 * time.Millisecond
)

// ask sends a ticket's allocation to health, and ends the ticket. Neither a server nor an error means "try another".
func (e *Engine) ask(ctx context.Context, s *search, ticket *pool.Ticket) (*healthv1.Server, error) {
	if err := ctx.Err(); err != nil {
		e.change(func() { e.pool.Release(ticket) })
		return nil, status.FromContextError(err).Err()
	}
	s.asked++
	response, err := e.send(ctx, s, ticket)
	if err != nil {
		s.void = false
		e.change(func() { e.pool.Abandon(ticket, time.Now()) })
		return nil, unanswered(ctx, s, ticket, err)
	}
	e.change(func() { e.pool.Settle(ticket, response) })

	server, reason := response.Server, response.Refusal.GetReason()
	followed := ticket.Allocation.RepeatSince != nil
	switch {
	case response.Refusal == nil:
		s.void = false
		if response.Repeated && followed {
			metrics.Repeats.Inc()
		} else if s.keyed() && !response.Repeated && s.mayBeShared() {
			e.confirmPin(ctx, s, ticket.Target, server.GetLedger().GetAllocations())
		}
		if span := trace.SpanFromContext(ctx); span.IsRecording() {
			span.AddLink(telemetry.Life(server.Uid).Link())
		}
		return server, nil

	case reason == healthv1.Refusal_REASON_FORGOTTEN && s.confirmed > 0:
		if server.GetState() == names.Allocated && lifecycle.IsLive(server) && s.confirmed > server.GetLedger().GetReleased() {
			metrics.Repeats.Inc()
			return server, nil
		}
		return nil, failure.New(failure.MatchEnded, "the request was given %s, and that match has ended", ticket.Name)

	case reason == healthv1.Refusal_REASON_GONE && followed:
		return nil, failure.New(failure.MatchEnded, "the requestKey stands for %s, which no longer exists", ticket.Name)

	case reason == healthv1.Refusal_REASON_FORGOTTEN:
		s.void = false
		noteOrphan(ctx, s, ticket, response.Refusal.Message)
		return nil, refusalError(response.Refusal)

	case reason == healthv1.Refusal_REASON_MISMATCH, reason == healthv1.Refusal_REASON_GONE,
		reason == healthv1.Refusal_REASON_ENDED && !s.keyed():
		s.void, s.confirmed = s.pin != "", 0
		return nil, nil
	}
	return nil, refusalError(response.Refusal)
}

// send asks about one server until some replica answers. It never moves on without an answer, since the allocation may
// have been stored.
func (e *Engine) send(ctx context.Context, s *search, ticket *pool.Ticket) (*healthv1.AllocateResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, e.limits.Answer)
	defer cancel()
	request := &healthv1.AllocateRequest{
		Namespace: s.Namespace, Name: ticket.Name, Uid: ticket.UID, Version: ticket.Version, Allocation: ticket.Allocation,
	}
	err := errNotSynced()
	for attempt, pause := 0, firstPause; ; attempt, pause = attempt+1, min(2*pause, maxPause) {
		if client := e.route(ticket.UID, attempt); client != nil {
			var response *healthv1.AllocateResponse
			response, err = client.Allocate(ctx, request)
			switch {
			case status.Code(err) == codes.InvalidArgument:
				refusal := &healthv1.Refusal{Reason: healthv1.Refusal_REASON_INVALID, Message: status.Convert(err).Message()}
				return &healthv1.AllocateResponse{Refusal: refusal}, nil
			case err == nil && (response.Server != nil || response.Refusal != nil):
				return response, nil
			case err == nil:
				err = status.Error(codes.Internal, "the answer was empty")
			}
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(pause):
		}
		metrics.Retries.WithLabelValues("unanswered").Inc()
		if request.Allocation.RepeatSince == nil {
			request = proto.CloneOf(request)
			request.Allocation.RepeatSince = new(ticket.Allocations)
		}
	}
}

func unanswered(ctx context.Context, s *search, ticket *pool.Ticket, cause error) error {
	noteOrphan(ctx, s, ticket, cause.Error())
	if ctx.Err() != nil {
		return status.FromContextError(ctx.Err()).Err()
	}
	return failure.New(failure.OutcomeUnknown, "%s may or may not have been allocated, because stadion-health gave no answer: %s",
		ticket.Name, status.Convert(cause).Message())
}

func noteOrphan(ctx context.Context, s *search, ticket *pool.Ticket, cause string) {
	metrics.Orphans.WithLabelValues("local").Inc()
	slog.WarnContext(ctx, "A server may have been allocated with nobody told",
		"namespace", s.Namespace, "gameserver", ticket.Name, "keyed", s.keyed(), "cause", cause)
}

func refusalError(refusal *healthv1.Refusal) error {
	switch refusal.Reason {
	case healthv1.Refusal_REASON_KEY_REUSED:
		return failure.KeyWasReused()
	case healthv1.Refusal_REASON_ENDED:
		return failure.New(failure.MatchEnded, "%s", refusal.Message)
	case healthv1.Refusal_REASON_FORGOTTEN:
		return failure.New(failure.OutcomeUnknown, "the outcome is unknown: %s", refusal.Message)
	}
	return failure.New(failure.Invalid, "%s", refusal.Message)
}
