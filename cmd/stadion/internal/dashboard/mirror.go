package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/cmd/stadion/internal/cluster"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/life"
	"stadion.dev/stadion/internal/kube"
)

// world is what the cluster holds at one moment.
type world struct {
	// servers has those that are present and those that are gone.
	servers     []*life.Server
	fleets      []fleets.Summary
	autoscalers []*autoscalingv1.FleetAutoscaler
	nodes       []node
	loading     bool
	problems    []string
}

// observe starts to follow the cluster, and returns a way to see it as it is now.
func observe(ctx context.Context, c client.WithWatch, namespace string) func() world {
	in := client.InNamespace(namespace)
	servers := follow(ctx, "servers", cluster.ListWatch(c, &agonesv1.GameServerList{}, in), &agonesv1.GameServer{}, life.Of)
	endings := follow(ctx, "endings", cluster.ListWatch(c, &corev1.EventList{}, in, life.ClosingEvents), &corev1.Event{}, life.OfEvent)
	summaries := follow(ctx, "fleets", cluster.ListWatch(c, &agonesv1.FleetList{}, in), &agonesv1.Fleet{}, fleets.Summarize)
	autoscalers := follow(ctx, "autoscalers", cluster.ListWatch(c, &autoscalingv1.FleetAutoscalerList{}, in),
		&autoscalingv1.FleetAutoscaler{}, cluster.Whole[*autoscalingv1.FleetAutoscaler])
	nodes := follow(ctx, "nodes", cluster.ListWatch(c, &corev1.NodeList{}), &corev1.Node{}, nodeOf)
	return func() world {
		w := world{problems: []string{}}
		w.servers = life.Merge(servers.read(&w), endings.read(&w))
		w.fleets, w.autoscalers, w.nodes = summaries.read(&w), autoscalers.read(&w), nodes.read(&w)
		return w
	}
}

func nodeOf(n *corev1.Node) node {
	switch {
	case !kube.IsReady(n):
		return node{Name: n.Name, Trouble: "not ready"}
	case kube.IsDraining(n):
		return node{Name: n.Name, Trouble: "draining"}
	}
	return node{Name: n.Name}
}

// mirror keeps a small view of each object of one kind, and not the object.
type mirror[V any] struct {
	name     string
	store    cache.Store
	informer cache.Controller
	failure  atomic.Pointer[error]
}

type entry[V any] struct {
	metav1.ObjectMeta
	view V
}

func follow[O client.Object, V any](ctx context.Context, name string, source *cache.ListWatch, example O, view func(O) V) *mirror[V] {
	m := &mirror[V]{name: name}
	m.store, m.informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cluster.Noting(source, func(err error) { m.failure.Store(&err) }),
		ObjectType:    example,
		Handler:       cache.ResourceEventHandlerFuncs{},
		Transform: func(item any) (any, error) {
			object, whole := item.(O)
			if !whole {
				return item, nil
			}
			key := metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()}
			return &entry[V]{key, view(object)}, nil
		},
	})
	go m.informer.RunWithContext(ctx)
	return m
}

// read returns the views, and notes in w if they are not to be relied on.
func (m *mirror[V]) read(w *world) []V {
	if err := m.failure.Load(); err != nil && *err != nil {
		problem := fmt.Sprintf("Cannot read %s: %v", m.name, *err)
		if unanswered, ok := errors.AsType[*url.Error](*err); ok {
			problem = fmt.Sprintf("The cluster does not answer, so this page is out of date: %v", unanswered.Err)
		}
		if !slices.Contains(w.problems, problem) {
			w.problems = append(w.problems, problem)
		}
	} else if !m.informer.HasSynced() {
		w.loading = true
	}
	items := m.store.List()
	views := make([]V, len(items))
	for i, item := range items {
		views[i] = item.(*entry[V]).view
	}
	return views
}
