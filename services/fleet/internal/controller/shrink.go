package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

func (c *Controller) shrink(ctx context.Context, fleet types.UID) (roster.Alarm, error) {
	var work roster.Shrinkage
	var origin string
	c.with(func(r *roster.Roster, now time.Time) { work, origin = r.Shrink(fleet, now), r.Origin(fleet) })
	if len(work.Retire)+len(work.Mark)+len(work.DeleteSets) == 0 {
		return work.Alarm, nil
	}
	// Calls wait for health, and share the deadline, so that its absence costs one wait for each pass.
	calls, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return work.Alarm, about(work.Fleet,
		inParallel(work.DeleteSets, func(set roster.Ref) error { return c.deleteSet(calls, work.Fleet, set) }),
		c.retireServers(calls, work, origin),
		inParallel(work.Mark, func(server roster.Ref) error { return c.mark(calls, server, work.Marks) }))
}

func (c *Controller) retireServers(ctx context.Context, work roster.Shrinkage, origin string) error {
	if len(work.Retire) == 0 {
		return nil
	}
	first := work.Retire[0]
	ctx, span := startStep(ctx, work.Fleet, origin, -len(work.Retire), telemetry.Cause.String(first.Cause), telemetry.Message.String(first.Message))
	err := inParallel(work.Retire, func(retirement roster.Retirement) error { return c.retire(ctx, retirement) })
	endStep(span, err)
	return err
}

func (c *Controller) retire(ctx context.Context, server roster.Retirement) error {
	ctx, span := telemetry.Life(server.UID).Start(ctx, telemetry.SpanRetire,
		trace.WithAttributes(telemetry.Cause.String(server.Cause), telemetry.Message.String(server.Message)))
	reply, err := c.Health.Retire(ctx, &healthv1.RetireRequest{
		Namespace: server.Namespace, Name: server.Name, Uid: string(server.UID), Cause: server.Cause, Message: server.Message,
	}, grpc.WaitForReady(true))

	outcome := roster.Unknown
	switch refusal := reply.GetRefusal(); {
	case err != nil:
		err = fmt.Errorf("retire GameServer %s: %w", server.Name, err)
	case refusal == nil || refusal.Reason == healthv1.Refusal_REASON_GONE:
		outcome = roster.Done
	case refusal.Reason == healthv1.Refusal_REASON_MISMATCH:
		outcome = roster.InUse
	default:
		err = fmt.Errorf("retire GameServer %s: %s", server.Name, refusal.Message)
	}
	c.with(func(r *roster.Roster, now time.Time) { r.Retired(server.Ref, outcome, now) })
	endStep(span, err)
	return err
}

func (c *Controller) mark(ctx context.Context, server roster.Ref, marks *agonesv1.AllocationOverflow) error {
	reply, err := c.Health.Mark(ctx, &healthv1.MarkRequest{
		Namespace: server.Namespace, Name: server.Name, Uid: string(server.UID), Labels: marks.Labels, Annotations: marks.Annotations,
	}, grpc.WaitForReady(true))
	if err != nil {
		return fmt.Errorf("mark GameServer %s: %w", server.Name, err)
	}
	c.with(func(r *roster.Roster, now time.Time) { r.Marked(server, now) })
	if refusal := reply.Refusal; refusal.GetReason() == healthv1.Refusal_REASON_INVALID {
		c.Events.Eventf(reference("GameServer", server), corev1.EventTypeWarning, "OverflowRefused", "Cannot apply allocationOverflow: %s", refusal.Message)
	}
	return nil
}

// deleteSet asks the API server first, since garbage collection would end any match that the watch has not shown.
func (c *Controller) deleteSet(ctx context.Context, fleet, set roster.Ref) (err error) {
	defer func() {
		if err != nil {
			c.with(func(r *roster.Roster, now time.Time) { r.SetKept(set, now) })
			err = fmt.Errorf("delete GameServerSet %s: %w", set.Name, err)
		}
	}()
	var servers metav1.PartialObjectMetadataList
	servers.SetGroupVersionKind(agonesv1.GroupVersion.WithKind("GameServerList"))
	if err := c.Client.List(ctx, &servers, client.InNamespace(set.Namespace), client.MatchingLabels{names.GameServerSetLabel: set.Name}); err != nil {
		return err
	}
	object := &agonesv1.GameServerSet{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name, UID: set.UID}}
	if i := slices.IndexFunc(servers.Items, func(s metav1.PartialObjectMetadata) bool { return metav1.IsControlledBy(&s, object) }); i >= 0 {
		return fmt.Errorf("it still has GameServer %s", servers.Items[i].Name)
	}
	if err := c.Client.Delete(ctx, object, client.Preconditions{UID: &set.UID}); err != nil {
		return client.IgnoreNotFound(err)
	}
	c.Events.Eventf(reference("Fleet", fleet), corev1.EventTypeNormal, "DeletingGameServerSet", "Deleted GameServerSet %s, which is old and empty", set.Name)
	return nil
}

func reference(kind string, ref roster.Ref) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: agonesv1.GroupVersion.String(), Kind: kind, Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID}
}
