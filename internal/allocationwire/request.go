// Package allocationwire converts between the two forms of an allocation: the gRPC messages and the
// GameServerAllocation resource.
package allocationwire

import (
	"cmp"
	"errors"

	"google.golang.org/protobuf/types/known/wrapperspb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
)

// FromRequest returns the resource that a request stands for. An unknown enum number becomes its digits, which
// validation refuses.
func FromRequest(r *allocation.AllocationRequest) *allocationv1.GameServerAllocation {
	metadata := cmp.Or(r.Metadata, r.MetaPatch)
	return &allocationv1.GameServerAllocation{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace},
		Spec: allocationv1.GameServerAllocationSpec{
			MultiClusterSetting: allocationv1.MultiClusterSetting{
				Enabled:        r.MultiClusterSetting.GetEnabled(),
				PolicySelector: metav1.LabelSelector{MatchLabels: r.MultiClusterSetting.GetPolicySelector().GetMatchLabels()},
			},
			Required:   fromSelector(r.RequiredGameServerSelector),         //nolint:staticcheck // Deprecated, and still served.
			Preferred:  Each(r.PreferredGameServerSelectors, fromSelector), //nolint:staticcheck // Likewise.
			Selectors:  Each(r.GameServerSelectors, fromSelector),
			Scheduling: r.Scheduling.String(),
			Priorities: Each(r.Priorities, func(p *allocation.Priority) agonesv1.Priority {
				return agonesv1.Priority{Type: p.GetType().String(), Key: p.GetKey(), Order: p.GetOrder().String()}
			}),
			Metadata: allocationv1.Metadata{Labels: metadata.GetLabels(), Annotations: metadata.GetAnnotations()},
			Counters: EachValue(r.Counters, func(a *allocation.CounterAction) allocationv1.CounterAction {
				action := allocationv1.CounterAction{Amount: unwrap(a.GetAmount()), Capacity: unwrap(a.GetCapacity())}
				if a.GetAction() != nil {
					action.Action = &a.Action.Value
				}
				return action
			}),
			Lists: EachValue(r.Lists, func(a *allocation.ListAction) allocationv1.ListAction {
				return allocationv1.ListAction{AddValues: a.GetAddValues(), DeleteValues: a.GetDeleteValues(), Capacity: unwrap(a.GetCapacity())}
			}),
			RequestKey: r.RequestKey, WaitSeconds: r.WaitSeconds,
		},
	}
}

func fromSelector(s *allocation.GameServerSelector) allocationv1.GameServerSelector {
	var state string
	switch s.GetGameServerState() {
	case allocation.GameServerSelector_READY:
		state = names.Ready
	case allocation.GameServerSelector_ALLOCATED:
		state = names.Allocated
	default:
		state = s.GameServerState.String()
	}
	return allocationv1.GameServerSelector{
		GameServerState: state,
		LabelSelector: metav1.LabelSelector{
			MatchLabels: s.GetMatchLabels(),
			MatchExpressions: Each(s.GetMatchExpressions(), func(e *allocation.LabelMatchExpressions) metav1.LabelSelectorRequirement {
				return metav1.LabelSelectorRequirement{Key: e.GetKey(), Operator: metav1.LabelSelectorOperator(e.GetOperator().String()), Values: e.GetValues()}
			}),
		},
		Counters: EachValue(s.GetCounters(), func(c *allocation.CounterSelector) allocationv1.CounterSelector {
			return allocationv1.CounterSelector{MinCount: c.GetMinCount(), MaxCount: c.GetMaxCount(), MinAvailable: c.GetMinAvailable(), MaxAvailable: c.GetMaxAvailable()}
		}),
		Lists: EachValue(s.GetLists(), func(l *allocation.ListSelector) allocationv1.ListSelector {
			return allocationv1.ListSelector{ContainsValue: l.GetContainsValue(), MinAvailable: l.GetMinAvailable(), MaxAvailable: l.GetMaxAvailable()}
		}),
	}
}

// ToRequest returns the request that a defaulted and valid resource stands for.
func ToRequest(resource *allocationv1.GameServerAllocation) (*allocation.AllocationRequest, error) {
	spec := &resource.Spec
	r := &allocation.AllocationRequest{
		Namespace:           resource.Namespace,
		GameServerSelectors: Each(spec.Selectors, toSelector),
		Scheduling:          allocation.AllocationRequest_SchedulingStrategy(allocation.AllocationRequest_SchedulingStrategy_value[spec.Scheduling]),
		Priorities: Each(spec.Priorities, func(p agonesv1.Priority) *allocation.Priority {
			return &allocation.Priority{
				Type: allocation.Priority_Type(allocation.Priority_Type_value[p.Type]), Key: p.Key,
				Order: allocation.Priority_Order(allocation.Priority_Order_value[p.Order]),
			}
		}),
		Metadata: &allocation.MetaPatch{Labels: spec.Metadata.Labels, Annotations: spec.Metadata.Annotations},
		Counters: EachValue(spec.Counters, func(a allocationv1.CounterAction) *allocation.CounterAction {
			action := &allocation.CounterAction{Amount: wrap(a.Amount), Capacity: wrap(a.Capacity)}
			if a.Action != nil {
				action.Action = wrapperspb.String(*a.Action)
			}
			return action
		}),
		Lists: EachValue(spec.Lists, func(a allocationv1.ListAction) *allocation.ListAction {
			return &allocation.ListAction{AddValues: a.AddValues, DeleteValues: a.DeleteValues, Capacity: wrap(a.Capacity)}
		}),
		RequestKey: spec.RequestKey, WaitSeconds: spec.WaitSeconds,
	}
	if setting := spec.MultiClusterSetting; setting.Enabled {
		if len(setting.PolicySelector.MatchExpressions) > 0 {
			return nil, errors.New("spec.multiClusterSetting.policySelector.matchExpressions cannot be sent over gRPC: use matchLabels")
		}
		r.MultiClusterSetting = &allocation.MultiClusterSetting{
			Enabled: true, PolicySelector: &allocation.LabelSelector{MatchLabels: setting.PolicySelector.MatchLabels},
		}
	}
	return r, nil
}

func toSelector(s allocationv1.GameServerSelector) *allocation.GameServerSelector {
	return &allocation.GameServerSelector{
		GameServerState: allocation.GameServerSelector_GameServerState(allocation.GameServerSelector_GameServerState_value[s.GameServerState]),
		MatchLabels:     s.MatchLabels,
		MatchExpressions: Each(s.MatchExpressions, func(e metav1.LabelSelectorRequirement) *allocation.LabelMatchExpressions {
			operator := allocation.LabelMatchExpressions_Operator(allocation.LabelMatchExpressions_Operator_value[string(e.Operator)])
			return &allocation.LabelMatchExpressions{Key: e.Key, Operator: operator, Values: e.Values}
		}),
		Counters: EachValue(s.Counters, func(c allocationv1.CounterSelector) *allocation.CounterSelector {
			return &allocation.CounterSelector{MinCount: c.MinCount, MaxCount: c.MaxCount, MinAvailable: c.MinAvailable, MaxAvailable: c.MaxAvailable}
		}),
		Lists: EachValue(s.Lists, func(l allocationv1.ListSelector) *allocation.ListSelector {
			return &allocation.ListSelector{ContainsValue: l.ContainsValue, MinAvailable: l.MinAvailable, MaxAvailable: l.MaxAvailable}
		}),
	}
}

func wrap(value *int64) *wrapperspb.Int64Value {
	if value == nil {
		return nil
	}
	return wrapperspb.Int64(*value)
}

func unwrap(value *wrapperspb.Int64Value) *int64 {
	if value == nil {
		return nil
	}
	return &value.Value
}

// Each converts the items of a slice. An empty one gives nil.
func Each[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// EachValue converts the values of a map. An empty one gives nil.
func EachValue[From, To any](items map[string]From, convert func(From) To) map[string]To {
	if len(items) == 0 {
		return nil
	}
	converted := make(map[string]To, len(items))
	for key, item := range items {
		converted[key] = convert(item)
	}
	return converted
}
