package policy

import (
	"fmt"
	"math"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
)

// bounded leaves room to multiply an amount by 100. Capacities near the largest int64 are a common way to say "no limit".
func bounded(amount int64) int64 { return min(amount, 1<<55) }

// stock is the capacity of one or more servers, and how much of it is free.
type stock struct{ capacity, free int64 }

func stockOf(count, capacity int64) stock {
	return stock{capacity: bounded(capacity), free: bounded(capacity) - bounded(count)}
}

func sizeCounter(policy *autoscalingv1.CapacityPolicy, facts Facts) Verdict {
	counter, found := facts.Template.Counters[policy.Key]
	if !found {
		return Failure(fmt.Errorf("the Fleet's template has no counter %q", policy.Key))
	}
	return sizeCapacity(policy, stockOf(counter.Count, counter.Capacity), facts.Tally.Counters[policy.Key], facts)
}

func sizeList(policy *autoscalingv1.CapacityPolicy, facts Facts) Verdict {
	list, found := facts.Template.Lists[policy.Key]
	if !found {
		return Failure(fmt.Errorf("the Fleet's template has no list %q", policy.Key))
	}
	return sizeCapacity(policy, stockOf(int64(len(list.Values)), list.Capacity), facts.Tally.Lists[policy.Key], facts)
}

// capacityPlan is a Fleet as it would be after adding or removing servers.
type capacityPlan struct {
	stock
	size int64
	// spare is how many idle servers there are beyond those that waiting requests will take.
	spare   int64
	limited bool

	buffer, low, high int64
}

func sizeCapacity(policy *autoscalingv1.CapacityPolicy, fresh stock, total *fleetv1.Total, facts Facts) Verdict {
	tally := facts.Tally
	plan := capacityPlan{
		stock:  stockOf(total.GetCount(), total.GetCapacity()),
		size:   int64(tally.Replicas),
		spare:  int64(tally.Replicas-tally.Allocated-tally.Reserved) - facts.Demand.Servers,
		buffer: bufferFor(policy.BufferSize, bounded(total.GetAllocatedCount())),
		low:    bounded(policy.MinCapacity),
		high:   bounded(policy.MaxCapacity),
	}
	reason := fmt.Sprintf("%d of %d %q free, %d wanted%s", plan.free, plan.capacity, policy.Key, plan.buffer, facts.Demand.note())

	if plan.free < plan.buffer && fresh.free <= 0 || plan.capacity < plan.low && fresh.capacity == 0 {
		return Failure(fmt.Errorf("a new server has no room in %q, so adding servers cannot help", policy.Key))
	}
	if !plan.grow(fresh) {
		plan.shrink(total.GetRemovable())
	}
	if plan.limited {
		reason += fmt.Sprintf(", capacity kept within %d to %d", policy.MinCapacity, policy.MaxCapacity)
	}
	size := int32(min(max(plan.size, 1), math.MaxInt32))
	return Verdict{Outcome: Sized, Size: size, Limited: plan.limited, Reactive: true, Reason: reason}
}

// grow adds the servers that the buffer and waiting requests need, as far as the maximum allows, and those that the
// minimum needs. It reports whether it added any.
func (p *capacityPlan) grow(fresh stock) bool {
	wanted := max(divideUp(p.buffer-p.free, fresh.free), -p.spare)
	added := wanted
	if fresh.capacity > 0 {
		added = max(min(wanted, (p.high-p.capacity)/fresh.capacity), divideUp(p.low-p.capacity, fresh.capacity))
	}
	p.size += added
	p.limited = added != wanted
	return added > 0
}

// shrink removes idle servers, in the order that the Fleet would, while what is left is enough. It never goes below the
// minimum, even to get below the maximum, for the next verdict would undo that.
func (p *capacityPlan) shrink(removable []*fleetv1.Run) {
	defer func() { p.limited = p.limited || p.capacity > p.high }()
	for _, run := range removable {
		server := stockOf(run.Count, run.Capacity)
		for range run.Servers {
			// As in Agones, the maximum takes servers that the buffer needs only from a Fleet with no room to spare.
			forced := p.capacity > p.high && p.free <= p.buffer
			if !forced && (p.free-server.free < p.buffer || p.spare <= 0) {
				return
			}
			if p.capacity-server.capacity < p.low || p.size == 1 {
				p.limited = true
				return
			}
			p.capacity -= server.capacity
			p.free -= server.free
			p.size--
			p.spare--
		}
	}
}
