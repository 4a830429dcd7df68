package v1

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/api/names"
)

// NewGameServer returns a defaulted server as the set's template describes it, with a generateName and no name.
func (s *GameServerSet) NewGameServer() *GameServer {
	template := &s.Spec.Template
	gs := &GameServer{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName:    s.Name + "-",
			Namespace:       s.Namespace,
			Labels:          maps.Clone(template.Labels),
			Annotations:     maps.Clone(template.Annotations),
			Finalizers:      slices.Clone(template.Finalizers),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(s, GroupVersion.WithKind("GameServerSet"))},
		},
		Spec: *template.Spec.DeepCopy(),
	}
	// These are about one server, and come with a template that was copied from it. Servers that were born outdated
	// would be replaced without end.
	for _, key := range []string{names.OutdatedAnnotation, names.HistoryAnnotation, names.LedgerAnnotation} {
		delete(gs.Annotations, key)
	}
	metav1.SetMetaDataLabel(&gs.ObjectMeta, names.GameServerSetLabel, s.Name)
	metav1.SetMetaDataLabel(&gs.ObjectMeta, names.FleetLabel, s.Labels[names.FleetLabel])
	gs.Spec.Scheduling = s.Spec.Scheduling
	gs.Default()
	return gs
}
