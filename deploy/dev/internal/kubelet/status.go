package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/deploy/dev/internal/loopback"
)

// podState is what has happened to a Pod's containers. The states that it points to are replaced, never changed.
type podState struct {
	pod         *corev1.Pod
	startTime   metav1.Time
	initialized bool
	finished    bool
	// containers has the init containers first.
	containers []corev1.ContainerStatus
}

func newPodState(pod *corev1.Pod, now time.Time) podState {
	reason := "ContainerCreating"
	if len(pod.Spec.InitContainers) > 0 {
		reason = "PodInitializing"
	}
	state := podState{pod: pod, startTime: metav1.NewTime(now)}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		state.containers = append(state.containers, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Started: new(false),
			State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}},
		})
	}
	return state
}

// enter moves a container to a state. An exit that it leaves becomes its last state.
func (s *podState) enter(name string, state corev1.ContainerState) *corev1.ContainerStatus {
	status := s.find(name)
	if status.State.Terminated != nil {
		status.LastTerminationState = status.State
	}
	status.State, status.Ready, status.Started = state, state.Running != nil, new(state.Running != nil)
	return status
}

func (s *podState) find(name string) *corev1.ContainerStatus {
	return &s.containers[slices.IndexFunc(s.containers, func(status corev1.ContainerStatus) bool { return status.Name == name })]
}

func (s *podState) waiting(name string, err error) {
	reason := "CreateContainerError"
	if waiting, ok := errors.AsType[*WaitingError](err); ok {
		reason = waiting.Reason
	}
	s.enter(name, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: err.Error()}})
}

func (s *podState) started(name string, run int, now time.Time) {
	status := s.enter(name, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(now)}})
	status.RestartCount = int32(run)
	status.ContainerID = fmt.Sprintf("stadion-dev://%s-%s-%d", s.pod.UID, name, run)
}

func (s *podState) exited(name string, exit Exit, now time.Time) {
	reason := "Error"
	if exit.Code == 0 {
		reason = "Completed"
	}
	status := s.find(name)
	s.enter(name, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: int32(exit.Code), Reason: cmp.Or(exit.Reason, reason), ContainerID: status.ContainerID,
		StartedAt: status.State.Running.StartedAt, FinishedAt: metav1.NewTime(now),
	}})
}

// finish ends the Pod, and with it the wait of any container.
func (s *podState) finish(now time.Time) {
	s.finished = true
	for i := range s.containers {
		if status := &s.containers[i]; status.State.Waiting != nil {
			status.State = corev1.ContainerState{Terminated: cmp.Or(status.LastTerminationState.Terminated, &corev1.ContainerStateTerminated{
				ExitCode: 137, Reason: "ContainerStatusUnknown", FinishedAt: metav1.NewTime(now),
			})}
		}
	}
}

// status returns the Pod's status. Conditions that have not changed keep their time from previous, which may be nil.
func (s *podState) status(previous *corev1.PodStatus, now time.Time) *corev1.PodStatus {
	containers, inits := slices.Clone(s.containers), len(s.pod.Spec.InitContainers)
	status := &corev1.PodStatus{
		StartTime: &s.startTime,
		HostIP:    loopback.Host, HostIPs: []corev1.HostIP{{IP: loopback.Host}},
		PodIP: loopback.Host, PodIPs: []corev1.PodIP{{IP: loopback.Host}},
		InitContainerStatuses: containers[:inits], ContainerStatuses: containers[inits:],
	}
	status.Phase = s.phase(status.ContainerStatuses)
	ready := !slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
	for i := range inits {
		ready = ready && (containers[i].Ready || !isNativeSidecar(&s.pod.Spec.InitContainers[i]))
	}
	add := func(kind corev1.PodConditionType, holds bool) {
		condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(now)}
		if holds {
			condition.Status = corev1.ConditionTrue
		}
		if i := len(status.Conditions); previous != nil && previous.Conditions[i].Status == condition.Status {
			condition = previous.Conditions[i]
		}
		status.Conditions = append(status.Conditions, condition)
	}
	add(corev1.PodReadyToStartContainers, !s.finished)
	add(corev1.PodInitialized, s.initialized)
	add(corev1.ContainersReady, ready)
	add(corev1.PodReady, ready)
	return status
}

func (s *podState) phase(containers []corev1.ContainerStatus) corev1.PodPhase {
	failed := func(c corev1.ContainerStatus) bool { return c.State.Terminated.ExitCode != 0 }
	neverRan := func(c corev1.ContainerStatus) bool { return c.ContainerID == "" }
	switch {
	case s.finished && slices.ContainsFunc(containers, failed):
		return corev1.PodFailed
	case s.finished:
		return corev1.PodSucceeded
	case slices.ContainsFunc(containers, neverRan):
		return corev1.PodPending
	}
	return corev1.PodRunning
}
