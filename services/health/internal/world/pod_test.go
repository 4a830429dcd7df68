package world_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/services/health/internal/world"
)

func TestTheGamesContainerIsReadAsAKubeletReportsIt(t *testing.T) {
	type state = corev1.ContainerState
	ended := func(code int32, reason string) state {
		return state{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}}
	}
	running, waiting := state{Running: &corev1.ContainerStateRunning{}}, state{Waiting: &corev1.ContainerStateWaiting{}}
	for name, c := range map[string]struct {
		policy      corev1.RestartPolicy
		now, before state
		restarts    int32
		want        lifecycle.Container
	}{
		"pulling its image": {"OnFailure", waiting, state{}, 0, lifecycle.Container{}},
		"just crashed":      {"OnFailure", ended(1, "Error"), state{}, 0, lifecycle.Container{Exits: 1, LastExit: &lifecycle.Exit{Code: 1}}},
		"backing off":       {"OnFailure", waiting, ended(1, "Error"), 1, lifecycle.Container{Exits: 2, LastExit: &lifecycle.Exit{Code: 1}}},
		"started again":     {"OnFailure", running, ended(137, "OOMKilled"), 1, lifecycle.Container{Running: true, Exits: 1, LastExit: &lifecycle.Exit{Code: 137, OOMKilled: true}}},
		"done":              {"OnFailure", ended(0, "Completed"), state{}, 0, lifecycle.Container{Exits: 1, LastExit: &lifecycle.Exit{}, Finished: true}},
		"never restarted":   {"Never", ended(1, "Error"), state{}, 0, lifecycle.Container{Exits: 1, LastExit: &lifecycle.Exit{Code: 1}, Finished: true}},
		"mislaid":           {"Never", waiting, ended(137, "ContainerStatusUnknown"), 0, lifecycle.Container{}},
	} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{names.ContainerAnnotation: "game"}},
			Spec:       corev1.PodSpec{RestartPolicy: c.policy},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
				{Name: "logs", State: ended(2, "Error")},
				{Name: "game", State: c.now, LastTerminationState: c.before, RestartCount: c.restarts},
			}},
		}
		require.Equal(t, c.want, world.SummarizePod(pod).Facts.Game, name)
	}
}

func exitedWith(code int32) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
}

func TestTheGamesOwnRestartPolicyOutranksThePods(t *testing.T) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{names.ContainerAnnotation: "game"}},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyOnFailure,
			Containers:    []corev1.Container{{Name: "logs"}, {Name: "game", RestartPolicy: new(corev1.ContainerRestartPolicyNever)}},
		},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "game", State: exitedWith(1)}}},
	}
	require.True(t, world.SummarizePod(pod).Facts.Game.Finished)

	pod.Spec.Containers[1].RestartPolicyRules = []corev1.ContainerRestartRule{{Action: corev1.ContainerRestartRuleActionRestart}}
	require.False(t, world.SummarizePod(pod).Facts.Game.Finished)
}

func TestAnInitContainerIsFailingUntilItSucceeds(t *testing.T) {
	pod := &corev1.Pod{
		Spec: corev1.PodSpec{InitContainers: []corev1.Container{
			{Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}, {Name: "maps"},
		}},
		Status: corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{
			{Name: "proxy", State: exitedWith(1), RestartCount: 9},
			{Name: "maps", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}, LastTerminationState: exitedWith(2), RestartCount: 2},
		}},
	}
	require.Equal(t, &lifecycle.InitFailure{Name: "maps", Exits: 3, LastCode: 2}, world.SummarizePod(pod).Facts.FailingInit)

	pod.Status.InitContainerStatuses[1].State = exitedWith(0)
	require.Nil(t, world.SummarizePod(pod).Facts.FailingInit)
}
