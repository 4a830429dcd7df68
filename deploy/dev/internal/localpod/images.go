package localpod

import (
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"stadion.dev/stadion/deploy/dev/internal/kubelet"
)

// Images says which program stands for an image. A key matches an image in full, without its tag, or by the last part
// of its name, in that order.
type Images map[string]string

// SidecarImage is the key of the program for a sidecar whose image matches no other.
const SidecarImage = "stadion-sidecar"

func (images Images) program(container *corev1.Container) (string, error) {
	repository, _, _ := strings.Cut(container.Image, "@")
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		repository = repository[:colon]
	}
	keys := []string{container.Image, repository, path.Base(repository)}
	if kubelet.IsSidecar(container) {
		keys = append(keys, SidecarImage)
	}
	for _, key := range keys {
		if program, ok := images[key]; ok {
			return program, nil
		}
	}
	return "", &kubelet.WaitingError{
		Reason:  "ErrImagePull",
		Message: fmt.Sprintf("no program stands for the image %q: start stadion-dev with --image %s=PATH", container.Image, repository),
	}
}
