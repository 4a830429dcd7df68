package maker

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

// checkSecrets repeats admission's rule, since no webhook sees an edit of a server that has no Pod yet. A set that was
// stored without the rule still gets Pods, for exactly its own template.
func (m *Maker) checkSecrets(ctx context.Context, gs *agonesv1.GameServer, spec *corev1.PodSpec) error {
	faults := agonesv1.ValidateSecrets(spec, field.NewPath("spec", "template", "spec"))
	if len(faults) == 0 {
		return nil
	}
	if owner := metav1.GetControllerOfNoCopy(gs); owner != nil {
		// Health may list sets, but not get one.
		var sets agonesv1.GameServerSetList
		if err := m.APIReader.List(ctx, &sets, client.InNamespace(gs.Namespace), client.MatchingFields{"metadata.name": owner.Name}); err != nil {
			return fmt.Errorf("read the server's set: %w", err)
		}
		for i := range sets.Items {
			if original, err := sets.Items[i].Spec.Template.Spec.Template.Decode(); err == nil && equality.Semantic.DeepEqual(&original.Spec, spec) {
				return nil
			}
		}
	}
	return RefusedError{faults.ToAggregate()}
}
