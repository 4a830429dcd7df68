package control

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/internal/kube"
)

// CacheOptions says what the cache keeps of each kind.
func CacheOptions() cache.Options {
	return cache.Options{ByObject: map[client.Object]cache.ByObject{&agonesv1.Fleet{}: {Transform: kube.Summarize(trimFleet)}}}
}

// trimFleet keeps what policies and webhooks are told. Most of a Fleet is its Pod template, which none of them sees.
func trimFleet(fleet *agonesv1.Fleet) *agonesv1.Fleet {
	template := &fleet.Spec.Template
	trimmed := &agonesv1.Fleet{
		ObjectMeta: fleet.ObjectMeta, DecodeError: fleet.DecodeError,
		Spec: agonesv1.FleetSpec{Template: agonesv1.GameServerTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: template.Labels},
			Spec:       agonesv1.GameServerSpec{Counters: template.Spec.Counters, Lists: template.Spec.Lists},
		}},
		Status: agonesv1.FleetStatus{Decision: fleet.Status.Decision},
	}
	trimmed.ManagedFields = nil
	return trimmed
}
