package controller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

// maxNameAttempts is how many names are tried for a set. One is taken when an earlier set is still being deleted.
const maxNameAttempts = 8

// nameAlphabet is that of Kubernetes' generated names, which spells no words.
const nameAlphabet = "bcdfghjklmnpqrstvwxz2456789"

// beginRollout makes the Fleet's template its newest revision, and gives it a set. A history that cannot be written
// does not hold up the set.
func (c *Controller) beginRollout(ctx context.Context, rollout *roster.Rollout) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	revision, historyErr := c.recordRevisions(ctx, rollout)
	var err error
	switch {
	case rollout.Set == nil:
		err = c.createSet(ctx, rollout, revision)
	case revision > 0:
		err = c.numberSet(ctx, rollout.Set, revision)
	}
	return cmp.Or(err, historyErr)
}

// createSet derives the name from the template, so that a repeat finds the set instead of making a second.
func (c *Controller) createSet(ctx context.Context, rollout *roster.Rollout, revision int64) error {
	fleet := rollout.Fleet
	for attempt := range maxNameAttempts {
		set := newSet(rollout, revision)
		set.Name = derivedName(fleet, rollout.Template, attempt)
		err := c.Client.Create(ctx, set)
		if apierrors.IsAlreadyExists(err) {
			set = &agonesv1.GameServerSet{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name}}
			if err = c.Client.Get(ctx, client.ObjectKeyFromObject(set), set); err == nil && !isSetOf(set, rollout) {
				continue
			}
		} else if err == nil {
			c.Events.Eventf(fleet, corev1.EventTypeNormal, "CreatingGameServerSet", "Created GameServerSet %s for revision %d", set.Name, revision)
		}
		if err != nil {
			return fmt.Errorf("create GameServerSet %s: %w", set.Name, err)
		}
		c.with(func(r *roster.Roster, now time.Time) { r.MadeSet(set, now) })
		return nil
	}
	return fmt.Errorf("create a GameServerSet: %d names are taken", maxNameAttempts)
}

func isSetOf(set *agonesv1.GameServerSet, rollout *roster.Rollout) bool {
	return metav1.IsControlledBy(set, rollout.Fleet) && set.DeletionTimestamp == nil && set.DecodeError == "" &&
		set.Annotations[roster.TemplateAnnotation] == rollout.Template
}

func newSet(rollout *roster.Rollout, revision int64) *agonesv1.GameServerSet {
	fleet := rollout.Fleet.DeepCopy()
	fleet.Default()
	set := &agonesv1.GameServerSet{
		ObjectMeta: ownedBy(fleet, fleet.Spec.Template.Labels),
		Spec: agonesv1.GameServerSetSpec{
			Replicas: rollout.Replicas, Template: fleet.Spec.Template, AllocationOverflow: fleet.Spec.AllocationOverflow,
			Scheduling: fleet.Spec.Scheduling, Priorities: fleet.Spec.Priorities,
		},
	}
	set.Annotations = maps.Clone(fleet.Spec.Template.Annotations)
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, roster.TemplateAnnotation, rollout.Template)
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, agonesv1.RevisionAnnotation, strconv.FormatInt(revision, 10))
	return set
}

func (c *Controller) numberSet(ctx context.Context, set *agonesv1.GameServerSet, revision int64) error {
	numbered := set.DeepCopy()
	metav1.SetMetaDataAnnotation(&numbered.ObjectMeta, agonesv1.RevisionAnnotation, strconv.FormatInt(revision, 10))
	return c.patchSet(ctx, set, numbered)
}

// patchSet sends only what differs, since a set may hold more than this version can read.
func (c *Controller) patchSet(ctx context.Context, before, after *agonesv1.GameServerSet) error {
	if err := c.Client.Patch(ctx, after, client.MergeFrom(before)); err != nil {
		return fmt.Errorf("update GameServerSet %s: %w", before.Name, err)
	}
	c.with(func(r *roster.Roster, now time.Time) { r.WroteSet(after, now) })
	return nil
}

func ownedBy(fleet *agonesv1.Fleet, labels map[string]string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Namespace: fleet.Namespace, Labels: maps.Clone(labels),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(fleet, agonesv1.GroupVersion.WithKind("Fleet"))},
	}
	metav1.SetMetaDataLabel(&meta, names.FleetLabel, fleet.Name)
	return meta
}

func derivedName(fleet *agonesv1.Fleet, template string, attempt int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", fleet.UID, template, attempt))
	suffix := make([]byte, suffixLength)
	for i := range suffix {
		suffix[i] = nameAlphabet[int(sum[i])%len(nameAlphabet)]
	}
	return joinName(fleet.Name+"-", string(suffix))
}
