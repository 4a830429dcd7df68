// Package pods makes a GameServer's Pod. It does no I/O.
package pods

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/version"
)

// Cluster is what a Pod depends on besides its GameServer.
type Cluster struct {
	Sidecar Sidecar
	// HasSDKAccount says that the namespace has the account that Agones runs game Pods under.
	HasSDKAccount bool
	// Pick gives a number to each Dynamic and Passthrough port.
	Pick func([]agonesv1.GameServerPort) ([]agonesv1.GameServerPort, error)
}

// Build returns the Pod for a defaulted GameServer. It takes over template, which is the server's own, decoded.
func Build(gs *agonesv1.GameServer, template *corev1.PodTemplateSpec, cluster Cluster) (*corev1.Pod, error) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: gs.Namespace, Name: gs.Name,
			Labels: template.Labels, Annotations: template.Annotations, Finalizers: template.Finalizers,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(gs, agonesv1.GroupVersion.WithKind("GameServer"))},
		},
		Spec: template.Spec,
	}
	spec := &pod.Spec
	picked, sdk, err := pickPorts(&gs.Spec, spec.HostNetwork, cluster)
	if err != nil {
		return nil, err
	}
	ports := splitProtocols(picked)

	variables := append(portVariables(slices.Concat(picked, ports)),
		numberVariable(names.SDKGRPCPortEnv, sdk.GRPCPort), numberVariable(names.SDKHTTPPortEnv, sdk.HTTPPort))
	for _, container := range userContainers(spec) {
		openPorts(container, ports)
		// Admission refuses this, but only when a server is created.
		container.VolumeMounts = slices.DeleteFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == names.SidecarTokenVolume })
		// Ours go first, so that the container's own variables can refer to them.
		container.Env = append(slices.Clip(variables),
			slices.DeleteFunc(container.Env, func(v corev1.EnvVar) bool { return hasVariable(variables, v.Name) })...)
	}
	addSidecar(spec, cluster.Sidecar, sdk)
	chooseAccount(spec, cluster.HasSDKAccount)
	spec.Hostname = cmp.Or(spec.Hostname, strings.ReplaceAll(gs.Name, ".", "-"))
	// So that a game that crashes before Ready is started again. After Ready a restart is a verdict.
	spec.RestartPolicy = cmp.Or(spec.RestartPolicy, corev1.RestartPolicyOnFailure)
	if gs.Spec.Scheduling == agonesv1.Packed {
		preferOtherGamePods(spec)
	}
	return pod, describe(&pod.ObjectMeta, gs, ports, cluster.Sidecar)
}

// pickPorts numbers the game's ports. On the host's network the SDK's default ports would allow only one server on a
// node, so they are picked too.
func pickPorts(spec *agonesv1.GameServerSpec, hostNetwork bool, cluster Cluster) ([]agonesv1.GameServerPort, agonesv1.SDKServer, error) {
	sdk := spec.SDKServer
	if !hostNetwork || sdk.GRPCPort != agonesv1.DefaultSDKGRPCPort || sdk.HTTPPort != agonesv1.DefaultSDKHTTPPort {
		ports, err := cluster.Pick(spec.Ports)
		return ports, sdk, err
	}
	sdkPort := agonesv1.GameServerPort{PortPolicy: agonesv1.Passthrough, Range: agonesv1.DefaultPortRange}
	ports, err := cluster.Pick(append(slices.Clip(spec.Ports), sdkPort, sdkPort))
	if err != nil {
		return nil, sdk, err
	}
	n := len(spec.Ports)
	sdk.GRPCPort, sdk.HTTPPort = ports[n].HostPort, ports[n+1].HostPort
	return ports[:n], sdk, nil
}

func userContainers(spec *corev1.PodSpec) []*corev1.Container {
	var all []*corev1.Container
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}

func addSidecar(spec *corev1.PodSpec, sidecar Sidecar, sdk agonesv1.SDKServer) {
	spec.InitContainers = slices.Insert(spec.InitContainers, 0, sidecar.container(sdk, spec.HostNetwork))
	spec.Volumes = append(spec.Volumes, identityVolume(spec))
	for _, name := range sidecar.PullSecrets {
		if secret := (corev1.LocalObjectReference{Name: name}); !slices.Contains(spec.ImagePullSecrets, secret) {
			spec.ImagePullSecrets = append(spec.ImagePullSecrets, secret)
		}
	}
}

// chooseAccount gives no Kubernetes token to a Pod that asks for none. Agones' account is used where there is one,
// because studios hang pull secrets and cloud identities on it.
func chooseAccount(spec *corev1.PodSpec, hasSDKAccount bool) {
	if spec.ServiceAccountName != "" || spec.DeprecatedServiceAccount != "" {
		return
	}
	if spec.AutomountServiceAccountToken == nil {
		spec.AutomountServiceAccountToken = new(false)
	}
	if hasSDKAccount && !*spec.AutomountServiceAccountToken {
		spec.ServiceAccountName = names.SDKServiceAccount
	}
}

func preferOtherGamePods(spec *corev1.PodSpec) {
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	spec.Affinity.PodAffinity = cmp.Or(spec.Affinity.PodAffinity, &corev1.PodAffinity{})
	terms := &spec.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
		TopologyKey:   corev1.LabelHostname,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{names.RoleLabel: names.GameServerRole}},
	}})
}

// describe adds the labels and annotations by which Stadion and others know the Pod.
func describe(meta *metav1.ObjectMeta, gs *agonesv1.GameServer, ports []agonesv1.GameServerPort, sidecar Sidecar) error {
	portsJSON, err := json.Marshal(ports)
	if err != nil {
		return err
	}
	metav1.SetMetaDataLabel(meta, names.RoleLabel, names.GameServerRole)
	metav1.SetMetaDataLabel(meta, names.GameServerLabel, gs.Name)
	metav1.SetMetaDataAnnotation(meta, names.ContainerAnnotation, gs.Spec.Container)
	metav1.SetMetaDataAnnotation(meta, names.SDKVersionAnnotation, version.Version)
	metav1.SetMetaDataAnnotation(meta, names.SidecarAnnotation, sidecar.Hash())
	metav1.SetMetaDataAnnotation(meta, names.PortsAnnotation, string(portsJSON))

	safe := gs.Status.Eviction.Safe
	if !metav1.HasLabel(*meta, names.SafeToEvictLabel) {
		metav1.SetMetaDataLabel(meta, names.SafeToEvictLabel, strconv.FormatBool(safe != agonesv1.EvictionSafeNever))
	}
	if !metav1.HasAnnotation(*meta, names.SafeToEvictAnnotation) {
		metav1.SetMetaDataAnnotation(meta, names.SafeToEvictAnnotation, strconv.FormatBool(safe == agonesv1.EvictionSafeAlways))
	}
	return nil
}
