// Package services runs Stadion's services as processes, each under its own service account.
package services

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"stadion.dev/stadion/deploy/dev/internal/loopback"
	"stadion.dev/stadion/internal/devenv"
)

const (
	health     = "health"
	fleet      = "fleet"
	autoscaler = "autoscaler"
	allocator  = "allocator"
	ping       = "ping"

	healthReplicas = 2

	// The ports that are tried first, when they are to be friendly. Further replicas count up from them.
	friendlyAllocatorPort = 8443
	friendlyPingPort      = 8480
	friendlyMetricsPort   = 9180
)

// Names are the services, in the order in which they start.
var Names = []string{health, fleet, autoscaler, allocator, ping}

var callees = map[string][]string{fleet: {health}, autoscaler: {fleet, allocator}, allocator: {health}}

// account returns the name of a service's program, service account, Service and audience.
func account(service string) string { return "stadion-" + service }

// Options are the choices about the services.
type Options struct {
	// Bin is the directory of their programs.
	Bin        string
	Allocators int
	Redis      string
	MutualTLS  bool
	// PortRange is MIN-MAX, or empty for health's default.
	PortRange string
	// Flags are further flags, by service. They replace ours of the same name.
	Flags map[string][]string
}

// Layout is which replicas run, and where they listen.
type Layout struct {
	Options
	Replicas []devenv.Replica
	dir      devenv.Dir
}

// NewLayout gives each replica its ports.
func NewLayout(options Options, dir devenv.Dir, pool *loopback.Pool) (*Layout, error) {
	layout := &Layout{Options: options, dir: dir}
	counts := map[string]int{health: healthReplicas, allocator: options.Allocators}
	for _, service := range Names {
		for n := range max(1, counts[service]) {
			replica := devenv.Replica{Name: service + "-" + strconv.Itoa(n), Service: service}
			switch service {
			case allocator:
				replica.Public = pool.Take(friendlyAllocatorPort + n).Address()
			case ping:
				replica.Public = pool.TakeWithUDP(friendlyPingPort).Address()
			}
			if service != ping {
				replica.GRPC, replica.Webhook = pool.Take(0).Address(), pool.Take(0).Address()
				replica.Metrics = pool.Take(friendlyMetricsPort + len(layout.Replicas)).Address()
			}
			layout.Replicas = append(layout.Replicas, replica)
		}
	}
	return layout, pool.Err()
}

func (l *Layout) peers(service string) string {
	var addresses []string
	for _, replica := range l.Replicas {
		if replica.Service == service {
			addresses = append(addresses, replica.GRPC)
		}
	}
	return strings.Join(addresses, ",")
}

// flags returns a replica's command line.
func (l *Layout) flags(replica devenv.Replica) []string {
	extra := l.Flags[replica.Service]
	name := func(flag string) string { return flag[:max(0, strings.LastIndex(flag, "="))] }
	replaced := func(own string) bool {
		return slices.ContainsFunc(extra, func(flag string) bool { return name(flag) == name(own) })
	}
	return append(slices.DeleteFunc(l.ownFlags(replica), replaced), extra...)
}

func (l *Layout) ownFlags(replica devenv.Replica) []string {
	if replica.Service == ping {
		return []string{"--http-address=" + replica.Public, "--udp-address=" + replica.Public}
	}
	flags := []string{
		"--kubeconfig=" + l.dir.ServiceKubeconfig(replica.Service),
		"--token-dir=" + l.dir.TokenDir(replica.Service),
		"--namespace=" + devenv.Namespace,
		"--grpc-address=" + replica.GRPC,
		"--webhook-address=" + replica.Webhook,
		"--metrics-address=" + replica.Metrics,
		"--tls-hosts=" + loopback.Host + ",localhost",
	}
	for _, callee := range callees[replica.Service] {
		flags = append(flags, fmt.Sprintf("--%s=%s", callee, l.peers(callee)))
	}
	switch replica.Service {
	case health:
		flags = append(flags, "--session-addresses="+l.peers(health), "--sidecar-image=stadion-sidecar")
		if l.PortRange != "" {
			flags = append(flags, "--port-range=default="+l.PortRange)
		}
	case autoscaler:
		flags = append(flags, "--allow-loopback-webhooks=true")
	case allocator:
		flags = append(flags, "--allow-loopback-endpoints=true", "--address="+replica.Public, "--tls="+map[bool]string{true: "mutual", false: "none"}[l.MutualTLS])
		if l.Redis != "" {
			flags = append(flags, "--redis="+l.Redis)
		}
	}
	return flags
}

func readyURL(replica devenv.Replica) string {
	if replica.Service == ping {
		return "http://" + replica.Public + "/live"
	}
	return "http://" + replica.Metrics + "/ready"
}
