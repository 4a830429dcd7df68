package lifecycle

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// AddressGrace is how long a node may stop listing a Ready server's address before the server is given up. Cloud
// providers do drop an address from a node's status for a moment.
const AddressGrace = time.Minute

// place records where the server's Pod runs.
func (d *draft) place(pod *Pod) {
	s := d.Server
	unplaced := s.State == names.PortAllocation || s.State == names.Creating || s.State == names.Starting || s.State == ""
	if pod.Node == nil {
		if unplaced && pod.Unschedulable != "" {
			d.enter(names.Starting, names.CauseUnschedulable, pod.Unschedulable)
		}
		return
	}
	best := bestAddress(pod.Node.Addresses)
	if best == "" {
		return
	}

	switch {
	case s.Address == "" || s.Address != best && names.IsStarting(s.State):
		s.Address, s.NodeName, s.Ports = best, pod.Node.Name, pod.Ports
		s.Addresses = pod.Node.Addresses
		d.hurry()
	case s.State == names.Ready && !ListsAddress(pod.Node.Addresses, s.Address) && d.now.Sub(pod.Node.AddressesSince) >= AddressGrace:
		d.enter(names.Unhealthy, names.CauseAddressChanged, fmt.Sprintf("node %s no longer has the address %s", s.NodeName, s.Address))
		return
	}
	for _, ip := range pod.IPs {
		if !slices.ContainsFunc(s.Addresses, func(a *healthv1.Address) bool { return a.Type == names.PodIPAddress && a.Address == ip }) {
			s.Addresses = append(slices.Clip(s.Addresses), &healthv1.Address{Type: names.PodIPAddress, Address: ip})
			d.Changed = true
		}
	}
	if unplaced {
		d.enter(names.Scheduled, names.CausePodScheduled, "")
	}
}

// placeAtDevAddress makes a server that runs outside the cluster Ready, since nothing there is waited for.
func (d *draft) placeAtDevAddress(address string, ports []*healthv1.Port) {
	s := d.Server
	if s.Address != address {
		s.Address, s.NodeName = address, address
		s.Addresses = []*healthv1.Address{{Type: "InternalIP", Address: address}}
		d.hurry()
	}
	if len(s.Ports) == 0 && len(ports) > 0 {
		s.Ports = ports
		d.hurry()
	}
	if names.IsStarting(s.State) && s.State != names.RequestReady {
		d.enter(names.Ready, names.CauseDevAddress, "")
	}
}

// ListsAddress reports whether the address is among a node's.
func ListsAddress(addresses []*healthv1.Address, address string) bool {
	return slices.ContainsFunc(addresses, func(a *healthv1.Address) bool { return a.Address == address })
}

// bestAddress picks the node's address that players are likeliest to reach.
func bestAddress(addresses []*healthv1.Address) string {
	for _, kind := range []struct {
		name string
		isIP bool
	}{{"ExternalDNS", false}, {"ExternalIP", true}, {"InternalDNS", false}, {"InternalIP", true}} {
		for _, a := range addresses {
			if a.Type != kind.name || a.Address == "" {
				continue
			}
			if _, err := netip.ParseAddr(a.Address); err == nil || !kind.isIP {
				return a.Address
			}
		}
	}
	return ""
}
