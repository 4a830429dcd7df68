package roster

import (
	"slices"
	"strings"
	"time"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/fleet/internal/plan"
)

const (
	// probationTime is how long an idle server must stay Ready for its end not to count against its build.
	probationTime = 10 * time.Second
	// firstReadyPatience is how long a new revision may take over its first Ready server before the last good one
	// stands in.
	firstReadyPatience = 30 * time.Second
)

// stage is how far a server has come.
type stage int

const (
	wanted stage = iota
	gotStored
	gotPod
	gotReady
	lasted
)

// faults are the causes of an early end that say something about the build, not about what somebody did to the server.
var faults = []string{
	names.CausePodRefused, names.CausePodFailed, names.CauseEvicted, names.CauseCrash, names.CauseOOMKilled,
	names.CauseMissedPings, names.CauseReadyTimeout, names.CauseCleanExit, names.CauseSDKShutdown,
}

// trial is how a set's new servers have fared.
type trial struct {
	backoff plan.Backoff
	// bar is the stage that the last failure fell short of. A server that reaches it shows that the fault has gone.
	bar stage
	// reason and message describe the last failure.
	reason, message string
	// proven is set once any server has been Ready, and lasting once any has lasted.
	proven, lasting bool
	// waitingSince is when the set began to wait for its next Ready server; zero if none is starting.
	waitingSince time.Time
	// probation holds the newly Ready servers, oldest first, while it matters whether they last.
	probation []*server
}

// judge learns from a server's latest step.
func (r *Roster) judge(s *server, before *Facts, news bool, now time.Time) {
	if s.set == nil {
		return
	}
	if news && s.State == names.Allocated && before.State != names.Allocated && s.set.fleet != nil {
		s.set.fleet.allocations++
	}
	switch {
	case names.IsInUse(s.State), s.State == names.Ready && !news:
		r.reach(s, lasted, now)
	case s.State == names.Ready:
		r.reach(s, gotReady, now)
	case !names.IsOver(s.State) && (s.Node != "" || s.Cause == names.CauseUnschedulable):
		r.reach(s, gotPod, now)
	case names.IsOver(s.State) && news && !names.IsOver(before.State) && s.isAtFault(now):
		if s.Cause == names.CausePodRefused {
			s.set.fail(gotPod, agonesv1.ReasonPodRefused, s.Message, now)
		} else {
			s.set.fail(max(s.stage+1, gotReady), agonesv1.ReasonCrashLoop, strings.TrimSuffix(s.Cause+": "+s.Message, ": "), now)
		}
	}
}

func (s *server) isAtFault(now time.Time) bool {
	if s.stage == gotReady {
		// A game may well decide that it is not needed.
		return now.Sub(s.readyAt) < probationTime && s.Cause != names.CauseSDKShutdown && slices.Contains(faults, s.Cause)
	}
	return s.stage < gotReady && slices.Contains(faults, s.Cause)
}

func (r *Roster) reach(s *server, reached stage, now time.Time) {
	t := &s.set.trial
	if reached <= s.stage {
		return
	}
	if s.stage < gotReady && reached >= gotReady {
		s.readyAt, t.proven = now, true
		if !t.waitingSince.IsZero() {
			t.waitingSince = now
		}
		if t.bar == lasted || !t.lasting {
			t.probation = append(t.probation, s)
		}
	}
	if s.stage < t.bar && reached >= t.bar && t.backoff != (plan.Backoff{}) {
		if t.backoff.Succeeded(); t.backoff == (plan.Backoff{}) {
			t.bar = gotReady
		}
		r.touch(s.set.fleet, Makeup)
	}
	if s.stage = reached; reached == lasted && !t.lasting {
		t.lasting = true
		r.touch(s.set.fleet, Makeup)
	}
}

func (t *trial) fail(bar stage, reason, message string, now time.Time) {
	t.bar, t.reason, t.message = bar, reason, message
	t.backoff.Failed(now)
}

// endProbations passes the servers that have stayed Ready for long enough.
func (r *Roster) endProbations(set *set, alarm *Alarm, now time.Time) {
	for len(set.probation) > 0 && alarm.passed(set.probation[0].readyAt.Add(probationTime), now) {
		s := set.probation[0]
		set.probation = set.probation[1:]
		if s.set == set && s.phase.countsTowardSize() {
			r.reach(s, lasted, now)
		}
	}
}

func (t *trial) standing(alarm *Alarm, now time.Time) plan.Standing {
	switch {
	case t.backoff.Failing():
		return plan.Doubted
	case t.proven:
		return plan.Proven
	case !t.waitingSince.IsZero() && alarm.passed(t.waitingSince.Add(firstReadyPatience), now):
		return plan.Doubted
	default:
		return plan.Untried
	}
}

// isOverQuota goes by the words of Kubernetes' quota admission, which has no status reason of its own.
func (t *trial) isOverQuota() bool {
	return t.backoff.Failing() && strings.Contains(t.message, "exceeded quota")
}
