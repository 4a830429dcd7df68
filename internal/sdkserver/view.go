package sdkserver

import (
	"strconv"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// View returns what a game sees of its server. Metadata, health and status are always there: Unity's SDK needs them.
func View(s *healthv1.Server) *sdkpb.GameServer {
	health := s.GetHealth()
	return &sdkpb.GameServer{
		ObjectMeta: &sdkpb.GameServer_ObjectMeta{
			Name:              s.GetName(),
			Namespace:         s.GetNamespace(),
			Uid:               s.GetUid(),
			ResourceVersion:   strconv.FormatUint(s.GetVersion(), 10),
			Generation:        s.GetGeneration(),
			CreationTimestamp: s.GetCreatedAt().GetSeconds(),
			DeletionTimestamp: s.GetDeletedAt().GetSeconds(),
			Annotations:       s.GetAnnotations(),
			Labels:            s.GetLabels(),
		},
		Spec: &sdkpb.GameServer_Spec{Health: &sdkpb.GameServer_Spec_Health{
			Disabled:            health.GetDisabled(),
			PeriodSeconds:       health.GetPeriodSeconds(),
			FailureThreshold:    health.GetFailureThreshold(),
			InitialDelaySeconds: health.GetInitialDelaySeconds(),
		}},
		Status: statusView(s),
	}
}

func statusView(s *healthv1.Server) *sdkpb.GameServer_Status {
	status := &sdkpb.GameServer_Status{
		State:    s.GetState(),
		Address:  s.GetAddress(),
		Counters: make(map[string]*sdkpb.GameServer_Status_CounterStatus, len(s.GetCounters())),
		Lists:    make(map[string]*sdkpb.GameServer_Status_ListStatus, len(s.GetLists())),
	}
	for _, a := range s.GetAddresses() {
		status.Addresses = append(status.Addresses, &sdkpb.GameServer_Status_Address{Type: a.GetType(), Address: a.GetAddress()})
	}
	for _, p := range s.GetPorts() {
		status.Ports = append(status.Ports, &sdkpb.GameServer_Status_Port{Name: p.GetName(), Port: p.GetPort()})
	}
	for name, c := range s.GetCounters() {
		status.Counters[name] = &sdkpb.GameServer_Status_CounterStatus{Count: c.GetCount(), Capacity: c.GetCapacity()}
	}
	for name, l := range s.GetLists() {
		status.Lists[name] = &sdkpb.GameServer_Status_ListStatus{Capacity: l.GetCapacity(), Values: l.GetValues()}
	}
	if p := s.GetPlayers(); p != nil {
		status.Players = &sdkpb.GameServer_Status_PlayerStatus{Count: int64(len(p.GetIds())), Capacity: p.GetCapacity(), Ids: p.GetIds()}
	}
	return status
}
