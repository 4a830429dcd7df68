package maker

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/services/health/internal/ports"
)

type lister struct {
	client.Reader
	list func(*corev1.PodList) error
}

func (l lister) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	return l.list(list.(*corev1.PodList))
}

func TestSurveysBlockNobodyAndSlowDownWhileTheyFindNothingNew(t *testing.T) {
	for name, c := range map[string]struct {
		err     error
		changes bool
		seconds []int
	}{
		"unchanged": {seconds: []int{0, 10, 30, 70, 130, 190}},
		"failing":   {err: errors.New("away"), seconds: []int{0, 20, 60, 120, 180}},
		"changing":  {changes: true, seconds: []int{0, 10, 20, 30}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var seconds []int
			began, m := time.Now(), &Maker{Book: ports.NewBook(nil)}
			m.APIReader = lister{list: func(list *corev1.PodList) error {
				seconds = append(seconds, int(time.Since(began).Seconds()))
				busy, _ := m.SurveyForeignPorts(t.Context())
				require.True(t, busy)
				if c.changes {
					list.Items = []corev1.Pod{{Spec: corev1.PodSpec{Containers: []corev1.Container{
						{Ports: []corev1.ContainerPort{{HostPort: int32(len(seconds))}}},
					}}}}
				}
				return c.err
			}}
			for range c.seconds[len(c.seconds)-1] + 1 {
				_, _ = m.SurveyForeignPorts(t.Context())
				time.Sleep(time.Second)
			}
			require.Equal(t, c.seconds, seconds, name)

			time.Sleep(2 * SurveyInterval)
			_, err := m.SurveyForeignPorts(t.Context())
			require.Equal(t, c.err, errors.Unwrap(err), name)
			require.Len(t, seconds, len(c.seconds)+1, "%s: new trouble does not wait", name)
		})
	}
}
