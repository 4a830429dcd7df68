package maker

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/health/internal/pods"
)

const (
	// SurveyInterval is the least time between two looks at the host ports of other Pods.
	SurveyInterval = 10 * time.Second
	// longestSurveyInterval is reached on a full cluster, where Pods keep asking and nothing new is found.
	longestSurveyInterval = time.Minute
)

type survey struct {
	sync.Mutex
	last, asked time.Time
	interval    time.Duration
	found       map[int32]int
}

// SurveyForeignPorts tells the book which host ports other Pods use. It is called only when a Pod has found its port
// taken, which is far cheaper than watching every Pod in the cluster. It does not wait for another caller's survey,
// but reports that one is under way.
func (m *Maker) SurveyForeignPorts(ctx context.Context) (busy bool, err error) {
	s := &m.survey
	if !s.TryLock() {
		return true, nil
	}
	defer s.Unlock()
	// A Pod that waits asks once in each interval, so after a silence this is new trouble.
	if time.Since(s.asked) > 2*SurveyInterval {
		s.interval = SurveyInterval
	}
	if s.asked = time.Now(); time.Since(s.last) < s.interval {
		return false, nil
	}
	users, err := m.foreignPorts(ctx)
	s.last, s.asked = time.Now(), time.Now()
	if err != nil || s.found != nil && maps.Equal(users, s.found) {
		s.interval = min(2*s.interval, longestSurveyInterval)
		return false, err
	}
	s.found, s.interval = users, SurveyInterval
	m.Book.SetForeign(users)
	return false, nil
}

func (m *Maker) foreignPorts(ctx context.Context) (map[int32]int, error) {
	users := map[int32]int{}
	for next := ""; ; {
		var page corev1.PodList
		err := m.APIReader.List(ctx, &page, client.Limit(500), client.Continue(next), &client.ListOptions{Raw: &metav1.ListOptions{
			LabelSelector: names.RoleLabel + "!=" + names.GameServerRole,
			FieldSelector: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
		}})
		if err != nil {
			return nil, fmt.Errorf("list other Pods: %w", err)
		}
		for i := range page.Items {
			for _, number := range pods.HostPorts(&page.Items[i]) {
				users[number]++
			}
		}
		if next = page.Continue; next == "" {
			return users, nil
		}
	}
}
