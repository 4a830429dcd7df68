package kubelet

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"stadion.dev/stadion/api/names"
)

// Runtime stands in for a container runtime.
type Runtime interface {
	NewSandbox(pod *corev1.Pod) Sandbox
}

// Sandbox holds one Pod's containers.
type Sandbox interface {
	// Start returns once the container has started and its postStart hook has ended. run counts from 0. After an
	// error it is called again.
	Start(ctx context.Context, container *corev1.Container, run int) (Container, error)
	// Update is told each later version of the Pod. It must not block.
	Update(pod *corev1.Pod)
	// Close is called when no container runs any more.
	Close()
}

// Container is one run of a container. Its methods may be called at any time, and only Wait blocks.
type Container interface {
	Terminate()
	Kill()
	Wait() Exit
}

// Exit is how a container ended. An empty reason is derived from the code.
type Exit struct {
	Code   int
	Reason string
}

// WaitingError is an error of Start with its own reason for the container's status.
type WaitingError struct {
	Reason  string
	Message string
}

func (e *WaitingError) Error() string { return e.Message }

// IsSidecar reports whether a container is Stadion's sidecar, whatever its image is called.
func IsSidecar(container *corev1.Container) bool {
	return slices.Equal(container.Command, []string{names.SidecarProgram})
}

// TokenAudience returns the audience and file name of the token that a Pod's volume projects, unless it is the token
// for the API server that Kubernetes gives to every Pod.
func TokenAudience(volume corev1.Volume) (audience, file string) {
	if volume.Projected == nil {
		return "", ""
	}
	for _, source := range volume.Projected.Sources {
		if token := source.ServiceAccountToken; token != nil && token.Audience != "" {
			return token.Audience, token.Path
		}
	}
	return "", ""
}
