package localpod

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"stadion.dev/stadion/api/names"
)

// localizer rewrites what a Pod says of its own network and files to what is true on this machine.
type localizer struct {
	pod                *corev1.Pod
	grpcPort, httpPort string
	// volumes has the directory of each volume that exists here.
	volumes map[string]string
}

func (l *localizer) env(container *corev1.Container, env map[string]string) map[string]string {
	local := map[string]string{}
	for name, value := range env {
		switch {
		case name == names.SDKGRPCPortEnv:
			value = l.grpcPort
		case name == names.SDKHTTPPortEnv:
			value = l.httpPort
		case strings.HasPrefix(name, names.PortEnvPrefix):
			value = l.hostPort(name, value, env)
		}
		local[name] = l.path(container, value)
	}
	return local
}

// hostPort returns the host port that leads to the container port in a variable. Where several ports have the same
// number in the container, they are dealt out to the variables that hold it.
func (l *localizer) hostPort(name, containerPort string, env map[string]string) string {
	var hostPorts []int32
	for _, container := range slices.Concat(l.pod.Spec.Containers, l.pod.Spec.InitContainers) {
		for _, port := range container.Ports {
			if port.HostPort != 0 && strconv.Itoa(int(port.ContainerPort)) == containerPort && !slices.Contains(hostPorts, port.HostPort) {
				hostPorts = append(hostPorts, port.HostPort)
			}
		}
	}
	if len(hostPorts) == 0 {
		return containerPort
	}
	return strconv.Itoa(int(hostPorts[min(l.rank(name, containerPort, env), len(hostPorts)-1)]))
}

// rank counts the port variables with the same value that the Pod declares before this one.
func (l *localizer) rank(name, value string, env map[string]string) int {
	var earlier []string
	for _, container := range slices.Concat(l.pod.Spec.Containers, l.pod.Spec.InitContainers) {
		for _, variable := range container.Env {
			if variable.Name == name {
				return len(earlier)
			}
			if strings.HasPrefix(variable.Name, names.PortEnvPrefix) && env[variable.Name] == value && !slices.Contains(earlier, variable.Name) {
				earlier = append(earlier, variable.Name)
			}
		}
	}
	return 0
}

func (l *localizer) args(container *corev1.Container, args []string) []string {
	// Whichever container is told the ports at which the game expects the SDK is the one that serves it.
	sdkFlags := map[string]string{
		"--grpc-port=" + l.declared(names.SDKGRPCPortEnv): "--grpc-port=" + l.grpcPort,
		"--http-port=" + l.declared(names.SDKHTTPPortEnv): "--http-port=" + l.httpPort,
	}
	var local []string
	for _, arg := range args {
		local = append(local, cmp.Or(sdkFlags[arg], l.path(container, arg)))
	}
	return local
}

// declared returns the value that the Pod's ordinary containers give a variable.
func (l *localizer) declared(name string) string {
	for _, container := range l.pod.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == name {
				return variable.Value
			}
		}
	}
	return ""
}

// path returns where a path in one of the container's volumes really is, and any other value as it is.
func (l *localizer) path(container *corev1.Container, value string) string {
	for _, mount := range container.VolumeMounts {
		rest, inside := strings.CutPrefix(value, strings.TrimSuffix(mount.MountPath, "/"))
		if dir := l.volumes[mount.Name]; dir != "" && inside && (rest == "" || rest[0] == '/') {
			return dir + rest
		}
	}
	return value
}
