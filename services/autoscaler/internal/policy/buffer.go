package policy

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/intstr"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
)

func sizeBuffer(policy *autoscalingv1.BufferPolicy, facts Facts) Verdict {
	used := int64(facts.Tally.Allocated) + facts.Demand.Servers
	buffer := bufferFor(policy.BufferSize, used)
	size := min(max(used+buffer, int64(policy.MinReplicas)), int64(policy.MaxReplicas))

	reason := fmt.Sprintf("%d allocated + %d spare%s", facts.Tally.Allocated, buffer, facts.Demand.note())
	limited := size != used+buffer
	if limited {
		reason += fmt.Sprintf(", kept within %d to %d", policy.MinReplicas, policy.MaxReplicas)
	}
	return Verdict{Outcome: Sized, Size: int32(size), Limited: limited, Reactive: true, Reason: reason}
}

// bufferFor returns how much to keep spare. A percentage is a share of the used and the spare together.
func bufferFor(size intstr.IntOrString, used int64) int64 {
	if percent, ok := autoscalingv1.Percent(size); ok {
		return divideUp(used*100, 100-percent) - used
	}
	return int64(size.IntVal)
}

// divideUp returns how many parts of a positive size it takes to cover an amount.
func divideUp(amount, part int64) int64 {
	if amount <= 0 {
		return 0
	}
	return (amount-1)/part + 1
}
