package world

import (
	"context"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/kube"
)

func ownerKind(kind string) client.Object {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: agonesv1.GroupVersion.String(), Kind: kind}}
}

// CacheOptions adds what Watch needs of the cache: only game Pods, and only summaries.
func CacheOptions(byObject map[client.Object]cache.ByObject) {
	maps.Copy(byObject, map[client.Object]cache.ByObject{
		&corev1.Pod{}: {
			Label:     labels.SelectorFromSet(labels.Set{names.RoleLabel: names.GameServerRole}),
			Transform: kube.Summarize(SummarizePod),
		},
		&corev1.Node{}:             {Transform: kube.Summarize(summarizeNode)},
		ownerKind("Fleet"):         {Transform: kube.Summarize(summarizeOwner)},
		ownerKind("GameServerSet"): {Transform: kube.Summarize(summarizeOwner)},
	})
}

// Watch keeps the world current.
func (w *World) Watch(ctx context.Context, informers cache.Informers, listener Listener) ([]toolscache.InformerSynced, error) {
	learnOwner := func(o *owner, gone bool) {
		if w.setOwner(o, gone) {
			listener.OwnerChanged(o.UID)
		}
	}
	fleets, fleetsErr := kube.Watch(ctx, informers, ownerKind("Fleet"), learnOwner)
	sets, setsErr := kube.Watch(ctx, informers, ownerKind("GameServerSet"), learnOwner)
	pods, podsErr := kube.Watch(ctx, informers, &corev1.Pod{}, func(pod *Pod, gone bool) {
		w.setPod(pod, gone)
		listener.PodChanged(pod, gone)
	})
	nodes, nodesErr := kube.Watch(ctx, informers, &corev1.Node{}, func(node *Node, gone bool) {
		if w.setNode(node, gone) {
			listener.NodeChanged(node.Node.Name)
		}
	})
	return []toolscache.InformerSynced{fleets, sets, pods, nodes}, errors.Join(fleetsErr, setsErr, podsErr, nodesErr)
}
