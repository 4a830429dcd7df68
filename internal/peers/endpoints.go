package peers

import (
	"maps"
	"net"
	"slices"
	"strconv"

	discoveryv1 "k8s.io/api/discovery/v1"
)

const portName = "grpc"

// addressesIn returns one address for each replica, sorted. Replicas that are not ready count: one that is starting or
// draining may hold sidecars, and its own readiness may wait for ours.
func addressesIn(endpointSlices []*discoveryv1.EndpointSlice) []string {
	byReplica := map[string]string{}
	for _, slice := range endpointSlices {
		named := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool {
			return p.Name != nil && *p.Name == portName && p.Port != nil
		})
		if named < 0 {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if len(endpoint.Addresses) == 0 {
				continue
			}
			address := net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*slice.Ports[named].Port)))
			replica := address
			if endpoint.TargetRef != nil {
				replica = endpoint.TargetRef.Name
			}
			// A dual-stack Pod is in two slices. IPv4 sorts first.
			if other, ok := byReplica[replica]; !ok || address < other {
				byReplica[replica] = address
			}
		}
	}
	return slices.Compact(slices.Sorted(maps.Values(byReplica)))
}
