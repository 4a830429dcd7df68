package pods

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
)

// splitProtocols turns each TCPUDP port into a TCP one in its place, and a UDP one at the end.
func splitProtocols(ports []agonesv1.GameServerPort) []agonesv1.GameServerPort {
	split := slices.Clone(ports)
	for i, port := range ports {
		if port.Protocol == agonesv1.ProtocolTCPUDP {
			split[i].Name, split[i].Protocol = port.Name+"-tcp", corev1.ProtocolTCP
			port.Name, port.Protocol = port.Name+"-udp", corev1.ProtocolUDP
			split = append(split, port)
		}
	}
	return split
}

// openPorts adds to a container the ports that it listens on.
func openPorts(container *corev1.Container, ports []agonesv1.GameServerPort) {
	for _, port := range ports {
		if port.Container != container.Name || port.ContainerPort == 0 {
			continue
		}
		opened := corev1.ContainerPort{ContainerPort: port.ContainerPort, HostPort: port.HostPort, Protocol: port.Protocol}
		if port.PortPolicy == agonesv1.None {
			opened.HostPort = 0
		}
		container.Ports = append(container.Ports, opened)
	}
}

// portVariables tell a game which numbers to listen on. Of ports whose names give the same variable, the first wins.
func portVariables(ports []agonesv1.GameServerPort) []corev1.EnvVar {
	var variables []corev1.EnvVar
	seen := map[string]bool{}
	for _, port := range ports {
		name := names.PortEnvPrefix + strings.Map(func(r rune) rune {
			if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
				return r
			}
			return '_'
		}, strings.ToUpper(cmp.Or(port.Name, "default")))
		if port.ContainerPort != 0 && !seen[name] {
			seen[name] = true
			variables = append(variables, numberVariable(name, port.ContainerPort))
		}
	}
	return variables
}

func hasVariable(variables []corev1.EnvVar, name string) bool {
	return slices.ContainsFunc(variables, func(v corev1.EnvVar) bool { return v.Name == name })
}

func numberVariable(name string, number int32) corev1.EnvVar {
	return corev1.EnvVar{Name: name, Value: strconv.Itoa(int(number))}
}

// HostPorts returns the numbers of a Pod's host ports, each once.
func HostPorts(pod *corev1.Pod) []int32 {
	var numbers []int32
	for _, container := range userContainers(&pod.Spec) {
		for _, port := range container.Ports {
			if port.HostPort != 0 && !slices.Contains(numbers, port.HostPort) {
				numbers = append(numbers, port.HostPort)
			}
		}
	}
	return numbers
}
