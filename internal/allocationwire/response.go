package allocationwire

import (
	"google.golang.org/protobuf/types/known/wrapperspb"
	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/gen/go/allocation"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// LocalSource is the source of a server in the allocator's own cluster.
const LocalSource = "local"

// ToResponse describes a server of this cluster.
func ToResponse(s *healthv1.Server) *allocation.AllocationResponse {
	return &allocation.AllocationResponse{
		GameServerName: s.Name, Address: s.Address, NodeName: s.NodeName, Source: LocalSource,
		Metadata: &allocation.AllocationResponse_GameServerMetadata{Labels: s.Labels, Annotations: s.Annotations},
		Ports: Each(s.Ports, func(p *healthv1.Port) *allocation.AllocationResponse_GameServerStatusPort {
			return &allocation.AllocationResponse_GameServerStatusPort{Name: p.GetName(), Port: p.GetPort()}
		}),
		Addresses: Each(s.Addresses, func(a *healthv1.Address) *allocation.AllocationResponse_GameServerStatusAddress {
			return &allocation.AllocationResponse_GameServerStatusAddress{Type: a.GetType(), Address: a.GetAddress()}
		}),
		Counters: EachValue(s.Counters, func(c *healthv1.Counter) *allocation.AllocationResponse_CounterStatus {
			return &allocation.AllocationResponse_CounterStatus{Count: wrapperspb.Int64(c.GetCount()), Capacity: wrapperspb.Int64(c.GetCapacity())}
		}),
		Lists: EachValue(s.Lists, func(l *healthv1.List) *allocation.AllocationResponse_ListStatus {
			return &allocation.AllocationResponse_ListStatus{Values: l.GetValues(), Capacity: wrapperspb.Int64(l.GetCapacity())}
		}),
	}
}

// FromResponse returns the status of a successful allocation.
func FromResponse(r *allocation.AllocationResponse) allocationv1.GameServerAllocationStatus {
	return allocationv1.GameServerAllocationStatus{
		State: allocationv1.Allocated, GameServerName: r.GameServerName, Address: r.Address, NodeName: r.NodeName, Source: r.Source,
		Metadata: &allocationv1.Metadata{Labels: r.Metadata.GetLabels(), Annotations: r.Metadata.GetAnnotations()},
		Ports: Each(r.Ports, func(p *allocation.AllocationResponse_GameServerStatusPort) agonesv1.GameServerStatusPort {
			return agonesv1.GameServerStatusPort{Name: p.GetName(), Port: p.GetPort()}
		}),
		Addresses: Each(r.Addresses, func(a *allocation.AllocationResponse_GameServerStatusAddress) corev1.NodeAddress {
			return corev1.NodeAddress{Type: corev1.NodeAddressType(a.GetType()), Address: a.GetAddress()}
		}),
		Counters: EachValue(r.Counters, func(c *allocation.AllocationResponse_CounterStatus) agonesv1.CounterStatus {
			return agonesv1.CounterStatus{Count: c.GetCount().GetValue(), Capacity: c.GetCapacity().GetValue()}
		}),
		Lists: EachValue(r.Lists, func(l *allocation.AllocationResponse_ListStatus) agonesv1.ListStatus {
			return agonesv1.ListStatus{Values: append([]string{}, l.GetValues()...), Capacity: l.GetCapacity().GetValue()}
		}),
	}
}
