package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

// history is a Fleet's ControllerRevisions, oldest first. They are read when a rollout begins, and never cached.
type history struct {
	client    client.Client
	fleet     *agonesv1.Fleet
	revisions []appsv1.ControllerRevision
	last      int64
}

// recordRevisions returns the number of the Fleet's template, or 0 if it could not be recorded.
func (c *Controller) recordRevisions(ctx context.Context, rollout *roster.Rollout) (int64, error) {
	h, err := readHistory(ctx, c.Client, rollout)
	if err != nil {
		return 0, err
	}
	for _, old := range rollout.Unnumbered {
		revision, err := h.record(ctx, &old.Spec.Template, "")
		if err != nil {
			return 0, err
		}
		if err := c.numberSet(ctx, old, revision); err != nil {
			return 0, err
		}
	}
	revision, err := h.record(ctx, &h.fleet.Spec.Template, h.fleet.Annotations[agonesv1.ChangeCauseAnnotation])
	if err != nil {
		return 0, err
	}
	return revision, h.prune(ctx)
}

func readHistory(ctx context.Context, c client.Client, rollout *roster.Rollout) (*history, error) {
	h := &history{client: c, fleet: rollout.Fleet, last: rollout.LastRevision}
	var list appsv1.ControllerRevisionList
	if err := c.List(ctx, &list, client.InNamespace(h.fleet.Namespace), client.MatchingLabels{names.FleetLabel: h.fleet.Name}); err != nil {
		return nil, fmt.Errorf("list revisions: %w", err)
	}
	h.revisions = slices.DeleteFunc(list.Items, func(r appsv1.ControllerRevision) bool { return !metav1.IsControlledBy(&r, h.fleet) })
	slices.SortFunc(h.revisions, func(a, b appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	if len(h.revisions) > 0 {
		h.last = max(h.last, h.revisions[len(h.revisions)-1].Revision)
	}
	return h, nil
}

// record makes a template the newest revision. One that was there before is given a new number.
func (h *history) record(ctx context.Context, template *agonesv1.GameServerTemplateSpec, cause string) (int64, error) {
	i := slices.IndexFunc(h.revisions, func(r appsv1.ControllerRevision) bool {
		var recorded agonesv1.GameServerTemplateSpec
		return json.Unmarshal(r.Data.Raw, &recorded) == nil && recorded.Equal(template)
	})
	var revision appsv1.ControllerRevision
	var err error
	switch {
	case i >= 0 && h.revisions[i].Revision == h.last:
		return h.last, nil
	case i >= 0:
		revision = h.revisions[i]
		revision.Revision, h.revisions = h.last+1, slices.Delete(h.revisions, i, i+1)
		err = h.client.Update(ctx, &revision)
	default:
		revision = appsv1.ControllerRevision{ObjectMeta: ownedBy(h.fleet, nil), Revision: h.last + 1}
		revision.GenerateName = h.fleet.Name + "-"
		if cause != "" {
			metav1.SetMetaDataAnnotation(&revision.ObjectMeta, agonesv1.ChangeCauseAnnotation, cause)
		}
		if revision.Data.Raw, err = json.Marshal(template); err == nil {
			err = h.client.Create(ctx, &revision)
		}
	}
	if err != nil {
		return 0, fmt.Errorf("record revision %d: %w", revision.Revision, err)
	}
	h.revisions, h.last = append(h.revisions, revision), revision.Revision
	return h.last, nil
}

func (h *history) prune(ctx context.Context) error {
	for _, old := range h.revisions[:max(0, len(h.revisions)-agonesv1.RevisionHistoryLimit)] {
		if err := h.client.Delete(ctx, &old); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete revision %d: %w", old.Revision, err)
		}
	}
	return nil
}
