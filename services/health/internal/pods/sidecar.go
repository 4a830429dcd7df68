package pods

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
)

const (
	tokenDirectory = "/var/run/secrets/stadion.dev" //nolint:gosec // A path, not a secret.
	tokenFile      = "token"
	sidecarUser    = 1000
)

// Sidecar is how this cluster's sidecars are run.
type Sidecar struct {
	Image       string
	PullPolicy  corev1.PullPolicy
	PullSecrets []string
	Resources   corev1.ResourceRequirements
	// HealthAddresses and HealthCA are where a sidecar finds health, and how it knows it.
	HealthAddresses string
	HealthCA        string
	// Env says where the sidecar sends its spans.
	Env []corev1.EnvVar
}

// Hash changes whenever a new Pod would get a different sidecar.
func (s Sidecar) Hash() string {
	text, _ := json.Marshal(s) // Strings and quantities always have a JSON form.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:5])
}

func (s Sidecar) container(sdk agonesv1.SDKServer, hostNetwork bool) corev1.Container {
	portFlags := []string{fmt.Sprintf("--grpc-port=%d", sdk.GRPCPort), fmt.Sprintf("--http-port=%d", sdk.HTTPPort)}
	container := corev1.Container{
		Name: names.SidecarContainer, Image: s.Image, ImagePullPolicy: s.PullPolicy, Resources: s.Resources,
		Command: []string{names.SidecarProgram}, Args: portFlags,
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Env: append([]corev1.EnvVar{
			{Name: names.HealthAddressesEnv, Value: s.HealthAddresses},
			{Name: names.HealthCAEnv, Value: s.HealthCA},
			{Name: names.TokenFileEnv, Value: tokenDirectory + "/" + tokenFile},
			{Name: "LOG_LEVEL", Value: sdk.LogLevel},
			// Go's runtime spends memory on each core, and on huge pages, before the program can tell it not to.
			{Name: "GOMAXPROCS", Value: "1"},
			{Name: "GODEBUG", Value: "disablethp=1"},
		}, s.Env...),
		VolumeMounts: []corev1.VolumeMount{{Name: names.SidecarTokenVolume, MountPath: tokenDirectory, ReadOnly: true}},
		// The kubelet starts the game only after this hook. A startup probe would do too, but costs up to a second.
		Lifecycle: &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{
			Exec: &corev1.ExecAction{Command: append([]string{names.SidecarProgram, "--await"}, portFlags...)},
		}},
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(sidecarUser)),
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	if hostNetwork {
		// Declared, so that the scheduler never lets a game reach another's sidecar on the loopback that they share.
		for _, port := range []int32{sdk.GRPCPort, sdk.HTTPPort} {
			container.Ports = append(container.Ports, corev1.ContainerPort{ContainerPort: port, HostPort: port, Protocol: corev1.ProtocolTCP})
		}
	}
	return container
}

// identityVolume holds the token by which the sidecar proves which Pod it is in.
func identityVolume(spec *corev1.PodSpec) corev1.Volume {
	// The kubelet renews a token when a fifth of its life is left, and not at all once the Pod is terminating. So that
	// fifth must cover the grace period.
	const hour, year = 3600, 365 * 24 * 3600
	grace := min(max(ptr.Deref(spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds), 0), year)
	return corev1.Volume{Name: names.SidecarTokenVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
			Audience: names.HealthService, Path: tokenFile, ExpirationSeconds: new(12*hour + 5*grace),
		}}},
	}}}
}
