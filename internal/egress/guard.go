// Package egress guards the connections that a service opens to addresses that users give.
package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"
)

const dialTimeout = 5 * time.Second

// Guard dials the addresses that users give, except those that would lend them what only this Pod can reach: its own
// loopback, and its node's link-local and metadata services.
type Guard struct {
	AllowLoopback bool
	Resolve       func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial          func(ctx context.Context, network, address string) (net.Conn, error)
}

// NewGuard returns a Guard over the real network.
func NewGuard(allowLoopback bool) Guard {
	return Guard{
		AllowLoopback: allowLoopback,
		Resolve:       net.DefaultResolver.LookupNetIP,
		Dial:          (&net.Dialer{Timeout: dialTimeout}).DialContext,
	}
}

// RefusedError is the Guard's refusal of an address.
type RefusedError struct{ sort string }

func (e RefusedError) Error() string { return e.sort + " addresses are not allowed" }

var (
	// metadataAddresses are the clouds' metadata services that are not link-local.
	metadataAddresses = []netip.Addr{
		netip.MustParseAddr("fd00:ec2::254"),
		netip.MustParseAddr("fd00:ec2::23"),
		netip.MustParseAddr("fd20:ce::254"),
		netip.MustParseAddr("100.100.100.200"),
		netip.MustParseAddr("168.63.129.16"),
	}
	// nat64 holds IPv6 addresses that stand for the IPv4 address in their last four bytes.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

// DialContext resolves the host once and dials an address that it has checked, so that a name cannot change its
// meaning in between.
func (g Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	ips, err := g.lookUp(ctx, host)
	if err != nil {
		return nil, err
	}
	for _, ip := range ips {
		if err := g.check(ip); err != nil {
			return nil, err
		}
	}
	err = fmt.Errorf("%s has no address", host)
	for _, ip := range ips {
		var conn net.Conn
		if conn, err = g.Dial(ctx, network, net.JoinHostPort(ip.Unmap().String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

func (g Guard) lookUp(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	return g.Resolve(ctx, "ip", host)
}

func (g Guard) check(ip netip.Addr) error {
	ip = ip.WithZone("").Unmap()
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	switch {
	case ip.IsLoopback() && g.AllowLoopback:
		return nil
	case ip.IsLoopback():
		return RefusedError{"loopback"}
	case ip.IsLinkLocalUnicast():
		return RefusedError{"link-local"}
	case slices.Contains(metadataAddresses, ip):
		return RefusedError{"cloud metadata"}
	case !ip.IsGlobalUnicast():
		return RefusedError{"unspecified, multicast and broadcast"}
	}
	return nil
}
