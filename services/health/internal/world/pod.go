package world

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/services/health/internal/pods"
)

// Pod is what health keeps of a game Pod: a small fraction of the object.
type Pod struct {
	metav1.ObjectMeta

	// Server is the uid of the GameServer that controls it.
	Server   types.UID
	NodeName string
	// Ports is nil for a Pod that Agones made, whose server's spec has the numbers.
	Ports       []agonesv1.GameServerPort
	HostPorts   []int32
	SidecarHash string
	// Facts lacks the node and the ports.
	Facts lifecycle.Pod
}

// SummarizePod keeps what matters of a Pod.
func SummarizePod(pod *corev1.Pod) *Pod {
	status := &pod.Status
	summary := &Pod{
		ObjectMeta: identity(&pod.ObjectMeta), NodeName: pod.Spec.NodeName,
		HostPorts: pods.HostPorts(pod), SidecarHash: pod.Annotations[names.SidecarAnnotation],
		Facts: lifecycle.Pod{
			Terminating: pod.DeletionTimestamp != nil,
			Succeeded:   status.Phase == corev1.PodSucceeded,
			Failed:      status.Phase == corev1.PodFailed,
			Reason:      joinReason(status.Reason, status.Message),
			Game:        gameContainer(pod),
			FailingInit: failingInit(pod),
		},
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		summary.Server = owner.UID
	}
	if json.Unmarshal([]byte(pod.Annotations[names.PortsAnnotation]), &summary.Ports) != nil {
		summary.Ports = nil
	}
	for _, ip := range status.PodIPs {
		summary.Facts.IPs = append(summary.Facts.IPs, ip.IP)
	}
	if status.Reason == "Evicted" {
		summary.Facts.Disruption = summary.Facts.Reason
	}
	for _, condition := range status.Conditions {
		switch {
		case condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue:
			summary.Facts.Disruption = joinReason(condition.Reason, condition.Message)
		case condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable:
			summary.Facts.Unschedulable = cmp.Or(condition.Message, condition.Reason)
		}
	}
	return summary
}

// LacksFreePort reports whether a taken host port is among the reasons that the Pod has no node.
func (p *Pod) LacksFreePort() bool {
	return p.NodeName == "" && strings.Contains(p.Facts.Unschedulable, "free ports")
}

func gameContainer(pod *corev1.Pod) lifecycle.Container {
	name := pod.Annotations[names.ContainerAnnotation]
	game := runsOf(pod.Status.ContainerStatuses, name)
	if !game.Running && game.LastExit != nil {
		policy := restartPolicy(&pod.Spec, name)
		game.Finished = pod.Status.Phase == corev1.PodFailed || policy == corev1.RestartPolicyNever ||
			policy == corev1.RestartPolicyOnFailure && game.LastExit.Code == 0
	}
	return game
}

// restartPolicy is a container's own policy, or else its Pod's. One with rules may be restarted after any exit.
func restartPolicy(spec *corev1.PodSpec, name string) corev1.RestartPolicy {
	i := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == name })
	switch {
	case i < 0 || spec.Containers[i].RestartPolicy == nil:
		return spec.RestartPolicy
	case len(spec.Containers[i].RestartPolicyRules) > 0:
		return corev1.RestartPolicyAlways
	default:
		return corev1.RestartPolicy(*spec.Containers[i].RestartPolicy)
	}
}

// failingInit leaves out native sidecars, which are meant to be restarted.
func failingInit(pod *corev1.Pod) *lifecycle.InitFailure {
	for i := range pod.Spec.InitContainers {
		container := &pod.Spec.InitContainers[i]
		if policy := container.RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			continue
		}
		if runs := runsOf(pod.Status.InitContainerStatuses, container.Name); runs.LastExit != nil && runs.LastExit.Code != 0 {
			return &lifecycle.InitFailure{Name: container.Name, Exits: runs.Exits, LastCode: runs.LastExit.Code}
		}
	}
	return nil
}

func runsOf(statuses []corev1.ContainerStatus, name string) lifecycle.Container {
	i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == name })
	if i < 0 {
		return lifecycle.Container{}
	}
	status := &statuses[i]
	runs := lifecycle.Container{Exits: status.RestartCount, LastExit: exitOf(status.LastTerminationState.Terminated)}
	if running := status.State.Running; running != nil {
		runs.Running, runs.StartedAt = true, running.StartedAt.Time
		return runs
	}

	// The restart count does not include a run that has ended until the next one starts.
	if ended := status.State.Terminated; ended != nil {
		runs.LastExit = exitOf(ended)
	}
	if runs.LastExit != nil {
		runs.Exits++
	}
	return runs
}

func exitOf(ended *corev1.ContainerStateTerminated) *lifecycle.Exit {
	// The kubelet makes up an exit when it cannot find a container, which may well be running.
	if ended == nil || ended.Reason == "ContainerStatusUnknown" {
		return nil
	}
	return &lifecycle.Exit{
		Code: ended.ExitCode, OOMKilled: ended.Reason == "OOMKilled", Detail: strings.TrimSpace(ended.Message), At: ended.FinishedAt.Time,
	}
}

func joinReason(reason, message string) string {
	if reason == "" || message == "" {
		return reason + message
	}
	return reason + ": " + message
}

// identity is the metadata that an informer needs.
func identity(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, ResourceVersion: meta.ResourceVersion}
}
