// Package templates asks health, at admission, whether a template's servers could get their Pods in this cluster.
package templates

import (
	"context"
	"encoding/json"
	"time"

	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/admission"
)

// patience is well within the webhook's own time limit.
const patience = 3 * time.Second

// Checker checks new and changed templates.
type Checker struct {
	Health healthv1.OwnerServiceClient
}

// Fleet checks a Fleet. Old is nil if it is new.
func (c Checker) Fleet(ctx context.Context, fleet, old *agonesv1.Fleet) field.ErrorList {
	if old != nil && fleet.Spec.Template.Equal(&old.Spec.Template) {
		return nil
	}
	return c.Set(ctx, &agonesv1.GameServerSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: fleet.Namespace},
		Spec:       agonesv1.GameServerSetSpec{Scheduling: fleet.Spec.Scheduling, Template: fleet.Spec.Template},
	}, nil)
}

// Set checks a GameServerSet, whose template never changes. Old is nil if it is new.
func (c Checker) Set(ctx context.Context, set, old *agonesv1.GameServerSet) field.ErrorList {
	if old != nil {
		return nil
	}
	server := set.NewGameServer()
	// The set may have neither a name nor a UID yet.
	server.Name, server.GenerateName, server.OwnerReferences = "template-check", "", nil
	encoded, err := json.Marshal(server)
	if err != nil {
		return field.ErrorList{field.InternalError(field.NewPath("spec", "template"), err)}
	}

	call, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := c.Health.CheckTemplate(call, &healthv1.CheckTemplateRequest{Namespace: set.Namespace, GameServer: encoded})
	if err != nil {
		admission.Warn(ctx, "spec.template was not tried against the cluster, since the health service did not answer ("+
			status.Code(err).String()+"); a fault in it will show in the Stalled condition")
		return nil
	}
	var faults field.ErrorList
	for _, fault := range reply.Faults {
		faults = append(faults, &field.Error{
			Type: field.ErrorType(fault.Type), Field: "spec.template." + fault.Field, BadValue: field.OmitValueType{}, Detail: fault.Detail,
		})
	}
	return faults
}
