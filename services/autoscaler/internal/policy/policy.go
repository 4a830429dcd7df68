// Package policy works out a Fleet's size. It does no I/O and reads no clock.
package policy

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
)

// Facts are what a size is worked out from.
type Facts struct {
	Now   time.Time
	Tally *fleetv1.Tally
	// Template describes a new server.
	Template *agonesv1.GameServerSpec
	Demand   Demand
	// Ask returns at once with the latest answer of a Webhook or Wasm policy, which is Pending if there is none yet.
	// The same policy is always passed as the same pointer.
	Ask func(*autoscalingv1.SizingPolicy) Verdict
}

// Outcome is the sort of a Verdict.
type Outcome int

const (
	// Inactive means that no policy applies at this time.
	Inactive Outcome = iota
	// Failed means that each policy that applies has failed.
	Failed
	// Pending means that the policy that applies has not answered yet.
	Pending
	// Unchanged means that the policy is content with the size as it is.
	Unchanged
	// Sized means that the policy has chosen a size.
	Sized
)

// Verdict is what a policy makes of the facts.
type Verdict struct {
	Outcome Outcome
	Size    int32
	// Limited is set if a minimum or maximum decided the size.
	Limited bool
	// Reactive is set if the size follows from the tally, so that the next tally may change it.
	Reactive bool
	// Reason explains the size to a person.
	Reason string
	// Applied names the policy that decided, as status.lastAppliedPolicy does.
	Applied string
	// Err is why the policy failed or, in a Chain that found another, why the first one that was passed over did.
	Err error
	// Next is when the verdict may change though the facts do not. It is zero for never.
	Next time.Time
}

// Failure is the verdict of a policy that cannot give a size.
func Failure(err error) Verdict { return Verdict{Outcome: Failed, Err: err} }

// rule is one policy of those that an autoscaler tries in turn.
type rule struct {
	name      string
	timetable autoscalingv1.Timetable
	sizing    *autoscalingv1.SizingPolicy
}

// rulesOf flattens a valid policy.
func rulesOf(policy *autoscalingv1.Policy) (rules []rule) {
	for _, entry := range policy.Entries() {
		r := rule{name: entry.Type, sizing: &entry.SizingPolicy}
		if policy.Type == autoscalingv1.Chain {
			r.name = fmt.Sprintf("%s:%s:%s", autoscalingv1.Chain, entry.ID, entry.Type)
		}
		if entry.Type == autoscalingv1.Schedule {
			r.timetable, _ = entry.Schedule.Timetable(field.NewPath("schedule"))
			r.sizing = &entry.Schedule.Policy
		}
		rules = append(rules, r)
	}
	return rules
}

// evaluate gives the verdict of the first rule that is active and does not fail.
func evaluate(rules []rule, facts Facts) Verdict {
	var passed Verdict
	for _, rule := range rules {
		active, next := rule.timetable.At(facts.Now)
		passed.Next = Earliest(passed.Next, next)
		if !active {
			continue
		}
		verdict := size(rule.sizing, facts)
		passed.Next = Earliest(passed.Next, verdict.Next)
		if verdict.Outcome != Failed {
			verdict.Applied, verdict.Err, verdict.Next = rule.name, passed.Err, passed.Next
			verdict.Reason = rule.name + ": " + verdict.Reason
			return verdict
		}
		if passed.Err == nil {
			passed.Outcome, passed.Err = Failed, fmt.Errorf("%s: %w", rule.name, verdict.Err)
		}
	}
	return passed
}

func size(policy *autoscalingv1.SizingPolicy, facts Facts) Verdict {
	switch policy.Type {
	case autoscalingv1.Buffer:
		return sizeBuffer(policy.Buffer, facts)
	case autoscalingv1.Counter:
		return sizeCounter(policy.Counter, facts)
	case autoscalingv1.List:
		return sizeList(policy.List, facts)
	default:
		return facts.Ask(policy)
	}
}

// Earliest returns the earlier of two times, of which a zero one means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
