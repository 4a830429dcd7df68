// Package stored converts between a GameServer as Kubernetes stores it and the state machine's Server.
package stored

import (
	"maps"
	"strconv"

	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// Read returns the state machine's view of a defaulted GameServer. The two share maps and slices.
func Read(gs *agonesv1.GameServer) *healthv1.Server {
	health, status := gs.Spec.Health, &gs.Status
	s := &healthv1.Server{
		Namespace: gs.Namespace, Name: gs.Name, Uid: string(gs.UID),
		Version: Version(gs), Generation: gs.Generation,
		CreatedAt: timestamp(&gs.CreationTimestamp), DeletedAt: timestamp(gs.DeletionTimestamp),
		Labels: gs.Labels, Annotations: maps.Clone(gs.Annotations),
		Health: &healthv1.HealthPolicy{
			Disabled: health.Disabled, PeriodSeconds: health.PeriodSeconds,
			FailureThreshold: health.FailureThreshold, InitialDelaySeconds: health.InitialDelaySeconds,
		},
		State: status.State, Address: status.Address, NodeName: status.NodeName,
		Addresses: Addresses(status.Addresses), ReservedUntil: timestamp(status.ReservedUntil),
		Ports: mapSlice(status.Ports, func(p agonesv1.GameServerStatusPort) *healthv1.Port {
			return &healthv1.Port{Name: p.Name, Port: p.Port}
		}),
		Counters: mapValues(status.Counters, func(c agonesv1.CounterStatus) *healthv1.Counter {
			return &healthv1.Counter{Count: c.Count, Capacity: c.Capacity}
		}),
		Lists: mapValues(status.Lists, func(l agonesv1.ListStatus) *healthv1.List {
			return &healthv1.List{Capacity: l.Capacity, Values: l.Values}
		}),
		Ledger: &healthv1.Ledger{},
	}
	if status.Players != nil {
		s.Players = &healthv1.Players{Capacity: status.Players.Capacity, Ids: status.Players.IDs}
	}
	// A manifest copied from a live server carries that server's records, which say nothing of this one.
	if ledger, ok := decodeLedger(gs.Annotations[names.LedgerAnnotation], s.Uid); ok {
		s.Ledger, s.History = ledger, History(gs.Annotations)
	}
	delete(s.Annotations, names.LedgerAnnotation)
	delete(s.Annotations, names.HistoryAnnotation)
	return s
}

// Write returns a GameServer that holds the server's state. The original is not changed, and shares the rest with it.
func Write(original *agonesv1.GameServer, s *healthv1.Server) *agonesv1.GameServer {
	gs := *original
	gs.Labels = s.Labels
	gs.Annotations = make(map[string]string, len(s.Annotations)+2)
	maps.Copy(gs.Annotations, s.Annotations)
	gs.Annotations[names.LedgerAnnotation] = encodeLedger(s.Ledger, s.Uid)
	if len(s.History) > 0 {
		gs.Annotations[names.HistoryAnnotation] = EncodeHistory(s.History)
	}

	status := &gs.Status
	status.State, status.Address, status.NodeName = s.State, s.Address, s.NodeName
	status.Addresses = mapSlice(s.Addresses, func(a *healthv1.Address) corev1.NodeAddress {
		return corev1.NodeAddress{Type: corev1.NodeAddressType(a.Type), Address: a.Address}
	})
	status.Ports = mapSlice(s.Ports, func(p *healthv1.Port) agonesv1.GameServerStatusPort {
		return agonesv1.GameServerStatusPort{Name: p.Name, Port: p.Port}
	})
	status.Counters = mapValues(s.Counters, func(c *healthv1.Counter) agonesv1.CounterStatus {
		return agonesv1.CounterStatus{Count: c.Count, Capacity: c.Capacity}
	})
	status.Lists = mapValues(s.Lists, func(l *healthv1.List) agonesv1.ListStatus {
		return agonesv1.ListStatus{Capacity: l.Capacity, Values: append([]string{}, l.Values...)}
	})
	status.ReservedUntil = nil
	if s.ReservedUntil != nil {
		status.ReservedUntil = &metav1.Time{Time: s.ReservedUntil.AsTime()}
	}
	if players := s.Players; players != nil {
		status.Players = &agonesv1.PlayerStatus{Count: int64(len(players.Ids)), Capacity: players.Capacity, IDs: players.Ids}
	}
	return &gs
}

// Version returns an object's resourceVersion, which Kubernetes defines as a number that rises with each write.
func Version(object metav1.Object) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return version
}

// Addresses converts a node's addresses.
func Addresses(addresses []corev1.NodeAddress) []*healthv1.Address {
	return mapSlice(addresses, func(a corev1.NodeAddress) *healthv1.Address {
		return &healthv1.Address{Type: string(a.Type), Address: a.Address}
	})
}

// PublicPorts returns the numbers at which players reach ports whose host ports are settled.
func PublicPorts(ports []agonesv1.GameServerPort) []*healthv1.Port {
	return mapSlice(ports, func(p agonesv1.GameServerPort) *healthv1.Port {
		if p.PortPolicy == agonesv1.None {
			return &healthv1.Port{Name: p.Name, Port: p.ContainerPort}
		}
		return &healthv1.Port{Name: p.Name, Port: p.HostPort}
	})
}

func timestamp(t *metav1.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t.Time)
}

func mapSlice[A, B any](items []A, convert func(A) B) []B {
	if len(items) == 0 {
		return nil
	}
	result := make([]B, len(items))
	for i, item := range items {
		result[i] = convert(item)
	}
	return result
}

func mapValues[A, B any](items map[string]A, convert func(A) B) map[string]B {
	if len(items) == 0 {
		return nil
	}
	result := make(map[string]B, len(items))
	for key, item := range items {
		result[key] = convert(item)
	}
	return result
}
