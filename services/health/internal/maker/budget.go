package maker

import (
	"context"
	"fmt"
	"math"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
)

// budgetSpec allows no eviction. An integer minimum, unlike a maximum or a percentage, does not make the disruption
// controller look up the scale of every Pod's owner.
var budgetSpec = policyv1.PodDisruptionBudgetSpec{
	MinAvailable: new(intstr.FromInt32(math.MaxInt32)),
	Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{names.SafeToEvictLabel: "false"}},
}

// IsSound reports whether a budget is as it should be.
func IsSound(budget *policyv1.PodDisruptionBudget) bool {
	return equality.Semantic.DeepEqual(budget.Spec, budgetSpec)
}

// EnsureBudget makes sure that a namespace's game Pods are protected from eviction.
func (m *Maker) EnsureBudget(ctx context.Context, namespace string) error {
	_, err, _ := m.budgets.Do(namespace, func() (any, error) {
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: names.DisruptionBudget}}
		switch err := m.Client.Get(ctx, client.ObjectKeyFromObject(budget), budget); {
		case apierrors.IsNotFound(err):
			budget.Spec = *budgetSpec.DeepCopy()
			return nil, client.IgnoreAlreadyExists(m.Client.Create(ctx, budget))
		case err != nil || IsSound(budget):
			return nil, err
		default:
			budget.Spec = *budgetSpec.DeepCopy()
			return nil, m.Client.Update(ctx, budget)
		}
	})
	if err != nil {
		return fmt.Errorf("keep the disruption budget of namespace %s: %w", namespace, err)
	}
	return nil
}
