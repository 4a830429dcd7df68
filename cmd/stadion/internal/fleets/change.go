package fleets

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/cluster"
	"stadion.dev/stadion/cmd/stadion/internal/exit"
)

// Scale sets a Fleet's size, unless an autoscaler would outrank the change.
func Scale(ctx context.Context, c client.Client, fleet *agonesv1.Fleet, replicas int32) error {
	if decision := fleet.Status.Decision; decision != nil {
		return fmt.Errorf("fleet %s is sized by the FleetAutoscaler %s, which wants %d: change its policy, or delete it",
			fleet.Name, decision.Autoscaler, decision.Replicas)
	}
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
	return c.Patch(ctx, fleet, client.RawPatch(types.MergePatchType, patch))
}

// Follow calls see with the Fleet, now and after each change, until it returns true or an error.
func Follow(ctx context.Context, c client.WithWatch, fleet *agonesv1.Fleet, see func(Summary) (bool, error)) error {
	err := cluster.Follow(ctx, c, &agonesv1.FleetList{}, fleet, func(seen *agonesv1.Fleet) (bool, error) {
		// The watch may begin before the change that the caller has just made.
		if seen.Generation < fleet.Generation {
			return false, nil
		}
		summary := Summarize(seen)
		if seen.Status.ObservedGeneration < fleet.Generation {
			summary.Status, summary.Message = Pending, pendingMessage
		}
		return see(summary)
	})
	if errors.Is(err, cluster.ErrGone) {
		return exit.Errorf(exit.NotFound, "fleet %s was deleted", fleet.Name)
	}
	return err
}

// Revision is one of a Fleet's recent templates.
type Revision struct {
	Number      int64           `json:"revision"`
	Current     bool            `json:"current"`
	Created     time.Time       `json:"created"`
	Images      []string        `json:"images"`
	ChangeCause string          `json:"changeCause,omitempty"`
	Template    json.RawMessage `json:"template"`
}

// History lists a Fleet's revisions, the oldest first.
func History(ctx context.Context, c client.Client, fleet *agonesv1.Fleet) ([]Revision, error) {
	var stored appsv1.ControllerRevisionList
	if err := c.List(ctx, &stored, client.InNamespace(fleet.Namespace), client.MatchingLabels{names.FleetLabel: fleet.Name}); err != nil {
		return nil, err
	}
	history := []Revision{}
	for _, item := range stored.Items {
		var template agonesv1.GameServerTemplateSpec
		if !metav1.IsControlledBy(&item, fleet) || json.Unmarshal(item.Data.Raw, &template) != nil {
			continue
		}
		history = append(history, Revision{
			Number: item.Revision, Current: template.Equal(&fleet.Spec.Template), Created: item.CreationTimestamp.Time,
			Images: images(template), ChangeCause: item.Annotations[agonesv1.ChangeCauseAnnotation], Template: item.Data.Raw,
		})
	}
	slices.SortFunc(history, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
	return history, nil
}

func images(template agonesv1.GameServerTemplateSpec) []string {
	images := []string{}
	if pod, err := template.Spec.Template.Decode(); err == nil {
		for _, container := range pod.Spec.Containers {
			images = append(images, container.Image)
		}
	}
	return images
}

// Choose returns the revision of that number or, for 0, the newest that is not the current one.
func Choose(history []Revision, number int64) (Revision, error) {
	var kept []int64
	for _, revision := range slices.Backward(history) {
		if revision.Number == number || number == 0 && !revision.Current {
			return revision, nil
		}
		kept = append(kept, revision.Number)
	}
	if number == 0 {
		return Revision{}, exit.Errorf(exit.NotFound, "the fleet has no earlier revision")
	}
	return Revision{}, exit.Errorf(exit.NotFound, "the fleet has no revision %d: it keeps %v", number, kept)
}

// Restore makes a revision the Fleet's template again, with the change-cause that it had.
func Restore(ctx context.Context, c client.Client, fleet *agonesv1.Fleet, revision Revision) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	operations := []operation{{"test", "/metadata/uid", fleet.UID}, {"replace", "/spec/template", revision.Template}}
	if fleet.Annotations[agonesv1.ChangeCauseAnnotation] != revision.ChangeCause {
		if len(fleet.Annotations) == 0 {
			operations = append(operations, operation{"add", "/metadata/annotations", struct{}{}})
		}
		operations = append(operations, operation{"add", "/metadata/annotations/kubernetes.io~1change-cause", revision.ChangeCause})
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	return c.Patch(ctx, fleet, client.RawPatch(types.JSONPatchType, patch))
}
