package life

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/cluster"
)

// ClosingEvents selects the Events that OfEvent reads.
var ClosingEvents = client.HasLabels{names.EndingLabel}

// Present lists the servers that exist.
func Present(ctx context.Context, c client.WithWatch, options ...client.ListOption) ([]*Server, error) {
	return cluster.List(ctx, c, &agonesv1.GameServerList{}, Of, options...)
}

// Endings lists the servers whose closing Events the cluster still has, the newest first.
func Endings(ctx context.Context, c client.WithWatch, options ...client.ListOption) ([]*Server, error) {
	servers, err := cluster.List(ctx, c, &corev1.EventList{}, OfEvent, append(slices.Clip(options), ClosingEvents)...)
	slices.SortFunc(servers, NewestFirst)
	return servers, err
}

// Merge joins servers with endings. One that has left its Event but is not yet gone appears once.
func Merge(present, endings []*Server) []*Server {
	all := make([]*Server, 0, len(present)+len(endings))
	seen := make(map[string]bool, cap(all))
	for _, s := range slices.Concat(endings, present) {
		if !seen[s.UID] {
			seen[s.UID] = true
			all = append(all, s)
		}
	}
	return all
}

// Latest takes the servers and the Events of one name, which may have been used several times. It returns the last server
// to bear it, or nil, and the warnings about that server and its Pod, oldest first.
func Latest(present []*Server, events []*corev1.Event) (latest *Server, warnings []string) {
	events = slices.SortedFunc(slices.Values(events), func(a, b *corev1.Event) int { return EventTime(a).Compare(EventTime(b)) })
	for _, event := range events {
		if metav1.HasLabel(event.ObjectMeta, names.EndingLabel) {
			if ended := OfEvent(event); latest == nil || NewestFirst(ended, latest) < 0 {
				latest = ended
			}
		}
	}
	if len(present) > 0 && (latest == nil || latest.UID != present[0].UID) {
		latest = present[0]
	}
	for _, event := range events {
		kind := event.InvolvedObject.Kind
		if latest != nil && event.Type == corev1.EventTypeWarning && (kind == "Pod" || kind == "GameServer") &&
			!metav1.HasLabel(event.ObjectMeta, names.EndingLabel) && !EventTime(event).Before(latest.Created.Truncate(time.Second)) {
			warnings = append(warnings, kind+" "+event.Reason+": "+event.Message)
		}
	}
	return latest, warnings
}

// Where returns the servers that pass the test, leaving the list as it was.
func Where(servers []*Server, keep func(*Server) bool) []*Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s *Server) bool { return !keep(s) })
}
