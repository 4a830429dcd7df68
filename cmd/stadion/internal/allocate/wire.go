package allocate

import (
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/gen/go/allocation"
)

// toWire relies on the two forms of a request having the same JSON, apart from the names at its top.
func toWire(request *allocationv1.GameServerAllocation) (*allocation.AllocationRequest, error) {
	spec := request.Spec
	fields, err := json.Marshal(map[string]any{
		"namespace": request.Namespace, "multiClusterSetting": spec.MultiClusterSetting, "gameServerSelectors": spec.Selectors,
		"priorities": spec.Priorities, "scheduling": spec.Scheduling, "metadata": spec.Metadata, "counters": spec.Counters,
		"lists": spec.Lists, "requestKey": spec.RequestKey, "waitSeconds": spec.WaitSeconds,
	})
	if err != nil {
		return nil, err
	}
	var message allocation.AllocationRequest
	return &message, protojson.Unmarshal(fields, &message)
}

func fromWire(reply *allocation.AllocationResponse) *allocationv1.GameServerAllocationStatus {
	status := &allocationv1.GameServerAllocationStatus{
		State: allocationv1.Allocated, GameServerName: reply.GetGameServerName(), Address: reply.GetAddress(),
		NodeName: reply.GetNodeName(), Source: reply.GetSource(),
		Metadata: &allocationv1.Metadata{Labels: reply.GetMetadata().GetLabels(), Annotations: reply.GetMetadata().GetAnnotations()},
		Counters: map[string]agonesv1.CounterStatus{}, Lists: map[string]agonesv1.ListStatus{},
	}
	for _, port := range reply.GetPorts() {
		status.Ports = append(status.Ports, agonesv1.GameServerStatusPort{Name: port.GetName(), Port: port.GetPort()})
	}
	for _, address := range reply.GetAddresses() {
		status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeAddressType(address.GetType()), Address: address.GetAddress()})
	}
	for name, counter := range reply.GetCounters() {
		status.Counters[name] = agonesv1.CounterStatus{Count: counter.GetCount().GetValue(), Capacity: counter.GetCapacity().GetValue()}
	}
	for name, list := range reply.GetLists() {
		status.Lists[name] = agonesv1.ListStatus{Values: append([]string{}, list.GetValues()...), Capacity: list.GetCapacity().GetValue()}
	}
	return status
}
