package pods_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/services/health/internal/pods"
	"stadion.dev/stadion/services/health/internal/ports"
	"stadion.dev/stadion/services/health/internal/world"
)

// build picks 7000, 7001 and so on.
func build(t *testing.T, spec string) *corev1.Pod {
	var gs agonesv1.GameServer
	require.NoError(t, yaml.Unmarshal([]byte("metadata: {name: eu.arena}\nspec: "+spec), &gs))
	gs.Default()
	require.Empty(t, gs.Validate())
	template, err := gs.Spec.Template.Decode()
	require.NoError(t, err)
	pod, err := pods.Build(&gs, template, pods.Cluster{HasSDKAccount: true, Pick: func(ports []agonesv1.GameServerPort) ([]agonesv1.GameServerPort, error) {
		for i := range ports {
			if ports[i].IsPicked() {
				ports[i].HostPort = int32(7000 + i)
			}
			if ports[i].PortPolicy == agonesv1.Passthrough {
				ports[i].ContainerPort = ports[i].HostPort
			}
		}
		return ports, nil
	}})
	require.NoError(t, err)
	return pod
}

func FuzzAnyStoredServerGetsAPodOrACause(f *testing.F) {
	f.Add(`{"spec":{"ports":[{"containerPort":1,"protocol":"TCPUDP"}],"template":{"spec":{"hostNetwork":true,"containers":[{"name":"a"}]}}}}`)
	f.Add(`{"spec":{"template":{"metadata":{"labels":{"a":"b"}},"spec":{"terminationGracePeriodSeconds":9223372036854775807,"containers":[{"name":"a"}]}}}}`)
	f.Add(`{"spec":{"template":{"spec":{"containers":[{"name":"a","volumeMounts":[{"name":"stadion-token"}]}]}}}}`)
	ranges, err := ports.ParseRanges(nil)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Run(t, func() {
			var gs agonesv1.GameServer
			require.NoError(t, gs.UnmarshalJSON([]byte(text)))
			if gs.Default(); gs.DecodeError != "" {
				return
			}
			template, err := gs.Spec.Template.Decode()
			if err != nil {
				require.NotEmpty(t, err.Error())
				return
			}
			pod, err := pods.Build(&gs, template, pods.Cluster{Pick: func(wanted []agonesv1.GameServerPort) ([]agonesv1.GameServerPort, error) {
				return ports.NewBook(ranges).Pick("", wanted)
			}})
			if err != nil {
				require.NotEmpty(t, err.Error())
				return
			}
			require.Equal(t, gs.Namespace, pod.Namespace)
			require.Len(t, pod.OwnerReferences, 1)
			for _, container := range slices.Concat(pod.Spec.InitContainers[1:], pod.Spec.Containers) {
				for _, mount := range container.VolumeMounts {
					require.NotEqual(t, names.SidecarTokenVolume, mount.Name)
				}
			}
			world.SummarizePod(pod)
		})
	})
}

func env(container corev1.Container) map[string]string {
	values := map[string]string{}
	for _, v := range container.Env {
		values[v.Name] = v.Value
	}
	return values
}

func TestPortsOfEveryPolicy(t *testing.T) {
	pod := build(t, `{container: game, ports: [
		{name: main, containerPort: 7654, protocol: TCPUDP}, {name: voice-chat, portPolicy: Passthrough, container: voice},
		{name: fixed, portPolicy: Static, containerPort: 1, hostPort: 9000}, {name: admin, portPolicy: None, containerPort: 2, hostPort: 9001},
		{name: unused, portPolicy: None}],
		template: {spec: {initContainers: [{name: voice, restartPolicy: Always}],
			containers: [{name: game, env: [{name: AGONES_SDK_GRPC_PORT, value: "1"}, {name: MAP, value: dunes}]}]}}}`)

	game, voice := pod.Spec.Containers[0], pod.Spec.InitContainers[1]
	require.Equal(t, []corev1.ContainerPort{
		{ContainerPort: 7654, HostPort: 7000, Protocol: "TCP"}, {ContainerPort: 1, HostPort: 9000, Protocol: "UDP"},
		{ContainerPort: 2, Protocol: "UDP"}, {ContainerPort: 7654, HostPort: 7000, Protocol: "UDP"},
	}, game.Ports)
	require.Equal(t, []corev1.ContainerPort{{ContainerPort: 7001, HostPort: 7001, Protocol: "UDP"}}, voice.Ports)
	want := map[string]string{
		"STADION_PORT_MAIN": "7654", "STADION_PORT_MAIN_TCP": "7654", "STADION_PORT_MAIN_UDP": "7654", "STADION_PORT_VOICE_CHAT": "7001",
		"STADION_PORT_FIXED": "1", "STADION_PORT_ADMIN": "2", "AGONES_SDK_GRPC_PORT": "9357", "AGONES_SDK_HTTP_PORT": "9358",
	}
	require.Equal(t, want, env(voice))
	want["MAP"] = "dunes"
	require.Equal(t, want, env(game))
}

func TestDefaultsOfThePod(t *testing.T) {
	pod := build(t, `{template: {spec: {terminationGracePeriodSeconds: 86400, containers: [{name: game}]}}}`)
	require.Equal(t, "eu-arena", pod.Spec.Hostname)
	require.Equal(t, names.SDKServiceAccount, pod.Spec.ServiceAccountName)
	require.False(t, *pod.Spec.AutomountServiceAccountToken)
	require.Len(t, pod.Spec.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution, 1)
	require.Empty(t, pod.Spec.Containers[0].VolumeMounts)
	require.Nil(t, pod.Spec.Containers[0].LivenessProbe)
	require.Greater(t, *pod.Spec.Volumes[0].Projected.Sources[0].ServiceAccountToken.ExpirationSeconds/5, int64(86400))
}

func TestWhatTheTemplateSaysIsKept(t *testing.T) {
	pod := build(t, `{scheduling: Distributed, template: {spec: {hostname: own, serviceAccountName: studio, restartPolicy: Never,
		containers: [{name: game, livenessProbe: {tcpSocket: {port: 1}}}]}}}`)
	require.Equal(t, []string{"own", "studio", "Never"}, []string{pod.Spec.Hostname, pod.Spec.ServiceAccountName, string(pod.Spec.RestartPolicy)})
	require.Nil(t, pod.Spec.AutomountServiceAccountToken)
	require.Nil(t, pod.Spec.Affinity)
	require.NotNil(t, pod.Spec.Containers[0].LivenessProbe.TCPSocket)
}

func TestEvictionSettings(t *testing.T) {
	for safe, want := range map[string][]string{"Never": {"false", "false"}, "OnUpgrade": {"true", "false"}, "Always": {"true", "true"}} {
		pod := build(t, `{eviction: {safe: `+safe+`}, template: {spec: {containers: [{name: game}]}}}`)
		require.Equal(t, want, []string{pod.Labels[names.SafeToEvictLabel], pod.Annotations[names.SafeToEvictAnnotation]}, safe)
	}
}

func TestOnTheHostsNetworkEachSidecarHasItsOwnPorts(t *testing.T) {
	pod := build(t, `{ports: [{portPolicy: Passthrough}], template: {spec: {hostNetwork: true, containers: [{name: game}]}}}`)
	require.Equal(t, map[string]string{"STADION_PORT_DEFAULT": "7000", "AGONES_SDK_GRPC_PORT": "7001", "AGONES_SDK_HTTP_PORT": "7002"}, env(pod.Spec.Containers[0]))
	require.Equal(t, []string{"--grpc-port=7001", "--http-port=7002"}, pod.Spec.InitContainers[0].Args)
	require.ElementsMatch(t, []int32{7000, 7001, 7002}, pods.HostPorts(pod))
}
