package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

// publish brings the stored Fleet and its sets up to date. The Fleet's status comes last, so that whoever has waited for
// it finds the rest in place.
func (c *Controller) publish(ctx context.Context, uid types.UID) (roster.Alarm, error) {
	var report roster.Report
	var turn time.Time
	c.with(func(r *roster.Roster, now time.Time) {
		c.pace.begin(uid)
		report = r.Report(uid, now)
		if mirror, _ := r.Mirror(uid); mirror.Pending || mirror.Released || isStale(report) {
			if wait := c.pace.charge(uid, mirror.Released || isEdited(report), now); wait > 0 {
				turn = now.Add(wait)
			}
			return
		}
		c.pace.pass(uid)
		if report.Fleet == nil && len(report.Sets) == 0 {
			c.pace.forget(uid)
		}
	})
	if !turn.IsZero() {
		return roster.Alarm{At: turn}, errNotYet
	}

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	errs := []error{c.mirror(ctx, uid)}
	c.with(func(r *roster.Roster, now time.Time) { report = r.Report(uid, now) })
	var ref roster.Ref
	for _, set := range report.Sets {
		ref = roster.RefOf(set.Set)
		errs = append(errs, client.IgnoreNotFound(c.publishSet(ctx, report.Fleet, set)))
	}
	if report.Fleet != nil {
		ref = roster.RefOf(report.Fleet)
		errs = append(errs, client.IgnoreNotFound(c.publishFleet(ctx, report)))
	}
	return report.Alarm, about(ref, errs...)
}

// isEdited reports whether a Fleet, or a set that has none, has a spec that its status has not answered.
func isEdited(report roster.Report) bool {
	if report.Fleet != nil {
		return report.Fleet.Status.ObservedGeneration != report.Status.ObservedGeneration
	}
	return slices.ContainsFunc(report.Sets, func(s roster.SetReport) bool { return s.Set.Status.ObservedGeneration != s.Status.ObservedGeneration })
}

func isStale(report roster.Report) bool {
	return (report.Fleet != nil && !same(report.Fleet.Status, report.Status)) ||
		slices.ContainsFunc(report.Sets, func(s roster.SetReport) bool { return !same(s.Set.Status, s.Status) || needsPatch(s) })
}

func needsPatch(s roster.SetReport) bool {
	return !same(s.Set.Spec, s.Spec) || !maps.Equal(s.Set.Annotations, s.Annotations)
}

func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

// mirror copies a decision to spec.replicas when it has changed, and once more as it ends, so that the Fleet keeps its
// size. It does not put back what another writer has overwritten: the two would take turns for ever.
func (c *Controller) mirror(ctx context.Context, uid types.UID) error {
	var m roster.Mirror
	var decided, watched bool
	c.with(func(r *roster.Roster, _ time.Time) {
		m, decided = r.Mirror(uid)
		watched = c.autoscalers[m.Decision.AutoscalerUID]
	})
	if !decided {
		return nil
	}
	autoscaler := roster.Ref{NamespacedName: types.NamespacedName{Namespace: m.Fleet.Namespace, Name: m.Decision.Autoscaler}, UID: m.Decision.AutoscalerUID}
	write := m.Pending || m.Released
	if m.Released || !watched {
		exists, err := c.exists(ctx, autoscalerKind, autoscaler)
		if err != nil {
			return err
		}
		if !exists {
			// Whoever deletes an autoscaler and sets a size, in either order, means that size.
			write, m.Released = !m.Overridden, true
			c.with(func(r *roster.Roster, _ time.Time) { r.Release(uid, autoscaler.UID) })
		}
	}

	if write && m.Fleet.Spec.Replicas != m.Decision.Replicas {
		fleet := &agonesv1.Fleet{ObjectMeta: metav1.ObjectMeta{Namespace: m.Fleet.Namespace, Name: m.Fleet.Name}}
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"replicas":%d}}`, m.Fleet.ResourceVersion, m.Decision.Replicas)
		if err := c.Client.Patch(ctx, fleet, client.RawPatch(types.MergePatchType, patch)); err != nil {
			return client.IgnoreNotFound(fmt.Errorf("mirror the size to spec.replicas: %w", err))
		}
		c.with(func(r *roster.Roster, now time.Time) { r.WroteFleet(fleet, now) })
	}
	c.with(func(r *roster.Roster, _ time.Time) { r.Mirrored(uid, m.Decision, m.Released) })
	return nil
}

func (c *Controller) publishSet(ctx context.Context, fleet *agonesv1.Fleet, report roster.SetReport) error {
	set := report.Set
	if needsPatch(report) {
		changed := *set
		changed.Spec, changed.Annotations = report.Spec, report.Annotations
		set = changed.DeepCopy()
		if err := c.patchSet(ctx, report.Set, set); err != nil {
			return err
		}
		c.announceSet(fleet, report.Set, set)
		report.Status.ObservedGeneration = set.Generation
	}
	if same(set.Status, report.Status) {
		return nil
	}
	changed := *set
	changed.Status, changed.ManagedFields = report.Status, nil
	written := changed.DeepCopy()
	if err := c.Client.Status().Update(ctx, written); err != nil {
		return fmt.Errorf("write the status of GameServerSet %s: %w", set.Name, err)
	}
	c.with(func(r *roster.Roster, now time.Time) { r.WroteSet(written, now) })
	c.warn(written, set.Status.Conditions, written.Status.Conditions)
	return nil
}

func (c *Controller) publishFleet(ctx context.Context, report roster.Report) error {
	if same(report.Fleet.Status, report.Status) {
		return nil
	}
	changed := *report.Fleet
	changed.Status, changed.ManagedFields = report.Status, nil
	written := changed.DeepCopy()
	if err := c.Client.Status().Update(ctx, written); err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	c.with(func(r *roster.Roster, now time.Time) { r.WroteFleet(written, now) })
	c.warn(written, report.Fleet.Status.Conditions, written.Status.Conditions)
	return nil
}

// announceSet is silent about an autoscaler's sizes, which change with every match.
func (c *Controller) announceSet(fleet *agonesv1.Fleet, before, after *agonesv1.GameServerSet) {
	if before.Spec.Replicas != after.Spec.Replicas && fleet.Status.Decision == nil {
		c.Events.Eventf(fleet, corev1.EventTypeNormal, "ScalingGameServerSet",
			"Scaled GameServerSet %s from %d to %d", after.Name, before.Spec.Replicas, after.Spec.Replicas)
	}
	if !same(before.Spec.Priorities, after.Spec.Priorities) {
		c.Events.Eventf(fleet, corev1.EventTypeNormal, "UpdatingGameServerSet", "Updated the priorities of GameServerSet %s", after.Name)
	}
}

// warn raises an Event for each condition that has just come to need a person.
func (c *Controller) warn(object runtime.Object, before, after []metav1.Condition) {
	for _, kind := range []string{agonesv1.ConditionStalled, agonesv1.ConditionReplicasOverridden} {
		if meta.IsStatusConditionTrue(after, kind) && !meta.IsStatusConditionTrue(before, kind) {
			condition := meta.FindStatusCondition(after, kind)
			c.Events.Event(object, corev1.EventTypeWarning, condition.Reason, condition.Message)
		}
	}
}
