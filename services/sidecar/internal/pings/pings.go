// Package pings judges a game's health pings.
package pings

import (
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// Evidence is all that a verdict rests on. A zero time is one that is not known.
type Evidence struct {
	// Policy is nil until the server is known.
	Policy *healthv1.HealthPolicy
	// StartedAt is the start of the game's current run, as Kubernetes reports it.
	StartedAt time.Time
	// FirstPing stands in for it until then.
	FirstPing time.Time
	LastPing  time.Time
	// ListeningSince is when the sidecar began to hear pings. Silence before that was not the game's.
	ListeningSince time.Time
}

// Deadline returns when the game is unhealthy unless it pings, if there is such a time.
func Deadline(e Evidence) (time.Time, bool) {
	policy := e.Policy
	if policy.GetDisabled() || policy.GetPeriodSeconds() <= 0 || policy.GetFailureThreshold() <= 0 {
		return time.Time{}, false
	}
	start := e.FirstPing
	if !e.StartedAt.IsZero() {
		// Kubernetes drops the fraction of a second.
		start = e.StartedAt.Add(time.Second)
	}
	if start.IsZero() {
		return time.Time{}, false
	}
	due := later(start, e.ListeningSince).Add(seconds(int64(policy.GetInitialDelaySeconds())))
	return later(due, e.LastPing).Add(seconds(int64(policy.GetPeriodSeconds()) * int64(policy.GetFailureThreshold()))), true
}

// seconds stops at a century, well before a Duration overflows.
func seconds(n int64) time.Duration { return time.Duration(min(n, 100*365*24*3600)) * time.Second }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// stalledAfter is how late a timer may fire before we conclude that the sidecar itself was not running.
const stalledAfter = time.Second

// Judge gathers evidence, and gives a verdict once per silence. A ping costs it no timer.
type Judge struct {
	report func(*healthv1.Change_MissedPings)

	mu       sync.Mutex
	evidence Evidence
	// timer is nil while there is no deadline, and after a verdict until there is news of the game.
	timer *time.Timer
	// dueAt is when the timer should fire.
	dueAt     time.Time
	condemned bool
}

// NewJudge returns a judge that calls report, on a goroutine of its own, with each verdict.
func NewJudge(report func(*healthv1.Change_MissedPings)) *Judge {
	return &Judge{report: report, evidence: Evidence{ListeningSince: time.Now()}}
}

// Ping notes a sign of life.
func (j *Judge) Ping() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.evidence.LastPing, j.condemned = time.Now(), false
	if j.evidence.FirstPing.IsZero() {
		j.evidence.FirstPing = j.evidence.LastPing
	}
	if j.timer == nil {
		j.arm()
	}
}

// SetPolicy notes the server's health settings.
func (j *Judge) SetPolicy(policy *healthv1.HealthPolicy) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.evidence.Policy = policy
	j.arm()
}

// SetGame notes what Kubernetes reports of the game's container.
func (j *Judge) SetGame(game *healthv1.Game) {
	var startedAt time.Time
	if game.GetStartedAt() != nil {
		startedAt = game.GetStartedAt().AsTime()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !startedAt.Equal(j.evidence.StartedAt) {
		j.evidence.StartedAt, j.evidence.FirstPing, j.condemned = startedAt, time.Time{}, false
		j.arm()
	}
}

func (j *Judge) arm() {
	if j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
	if deadline, ok := Deadline(j.evidence); ok && !j.condemned {
		j.dueAt = later(deadline, time.Now())
		j.timer = time.AfterFunc(time.Until(deadline), func() {
			if verdict := j.decide(time.Now()); verdict != nil {
				j.report(verdict)
			}
		})
	}
}

func (j *Judge) decide(now time.Time) *healthv1.Change_MissedPings {
	j.mu.Lock()
	defer j.mu.Unlock()
	defer j.arm()
	e := &j.evidence
	if now.Sub(j.dueAt) > stalledAfter {
		// The game's pings may be waiting unread, or the whole node was paused.
		e.ListeningSince = now
	}
	if deadline, ok := Deadline(*e); !ok || j.condemned || now.Before(deadline) {
		return nil
	}
	j.condemned = true
	verdict := &healthv1.Change_MissedPings{Silence: durationpb.New(now.Sub(later(later(e.LastPing, e.StartedAt), e.ListeningSince)))}
	if !e.StartedAt.IsZero() {
		verdict.GameStartedAt = timestamppb.New(e.StartedAt)
	}
	return verdict
}
