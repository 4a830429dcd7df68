package maker

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/health/internal/pods"
)

// SurveyInterval is the least time between two looks at the host ports of other Pods.
const SurveyInterval = 10 * time.Second

type survey struct {
	sync.Mutex
	last time.Time
}

// SurveyForeignPorts tells the book which host ports other Pods use. It is called only when a Pod has found its port
// taken, which is far cheaper than watching every Pod in the cluster.
func (m *Maker) SurveyForeignPorts(ctx context.Context) error {
	m.survey.Lock()
	defer m.survey.Unlock()
	if time.Since(m.survey.last) < SurveyInterval {
		return nil
	}
	users := map[int32]int{}
	for next := ""; ; {
		var page corev1.PodList
		err := m.APIReader.List(ctx, &page, client.Limit(500), client.Continue(next), &client.ListOptions{Raw: &metav1.ListOptions{
			LabelSelector: names.RoleLabel + "!=" + names.GameServerRole,
			FieldSelector: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
		}})
		if err != nil {
			return fmt.Errorf("list other Pods: %w", err)
		}
		for i := range page.Items {
			for _, number := range pods.HostPorts(&page.Items[i]) {
				users[number]++
			}
		}
		if next = page.Continue; next == "" {
			break
		}
	}
	m.Book.SetForeign(users)
	m.survey.last = time.Now()
	return nil
}
