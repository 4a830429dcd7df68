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
