package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

const metadataOnly = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

var errCreationHung = fmt.Errorf("creating a GameServer got no answer within %s; an admission webhook may be hanging", callTimeout)

func (c *Controller) grow(ctx context.Context, fleet types.UID) (roster.Alarm, error) {
	var g roster.Growth
	var origin string
	c.with(func(r *roster.Roster, now time.Time) { g, origin = r.Grow(fleet, now), r.Origin(fleet) })

	var errs []error
	for _, creation := range g.Create {
		errs = append(errs, c.createServers(ctx, g, origin, creation))
	}
	if g.Rollout != nil {
		if err := c.beginRollout(ctx, g.Rollout); err != nil {
			c.with(func(r *roster.Roster, now time.Time) { r.RolloutFailed(fleet, err.Error(), now) })
			errs = append(errs, err)
		}
	}
	errs = append(errs,
		c.forgetMissing(ctx, "GameServer", g.FindServers, func(r *roster.Roster, ref roster.Ref, now time.Time) { r.NeverCreated(ref.NamespacedName, now) }),
		c.forgetMissing(ctx, "GameServerSet", g.FindSets, (*roster.Roster).ForgetSet))
	return g.Alarm, about(g.Fleet, errs...)
}

func (c *Controller) createServers(ctx context.Context, g roster.Growth, origin string, creation roster.Creation) error {
	ctx, span := startStep(ctx, g.Fleet, origin, len(creation.Names), telemetry.Set.String(creation.Set.Name), telemetry.Message.String(g.Why))
	// The set's own copy of the Fleet's scheduling may not have been written yet.
	set := *creation.Set
	set.Spec.Scheduling = creation.Scheduling
	model := set.NewGameServer()
	model.SetGroupVersionKind(agonesv1.GroupVersion.WithKind("GameServer"))

	began := time.Now()
	// Once a request has hung, the rest of the batch is not sent, or each would hold a slot for as long.
	batch, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	err := inParallel(creation.Names, func(name string) (err error) {
		server := *model
		server.Name = name
		c.creations.Do(server.Namespace, func() {
			if err = c.createServer(batch, &server, g.Why); errors.Is(err, context.DeadlineExceeded) {
				giveUp(errCreationHung)
			}
		})
		return err
	})
	c.Created(len(creation.Names), time.Since(began), err)
	endStep(span, err)
	return err
}

func (c *Controller) createServer(ctx context.Context, server *agonesv1.GameServer, why string) error {
	began, ref := time.Now(), roster.RefOf(server)
	if unsent := context.Cause(ctx); unsent != nil {
		c.with(func(r *roster.Roster, now time.Time) { r.NeverCreated(ref.NamespacedName, now) })
		return unsent
	}
	// A request that is under way is seen through, so that the next leader's listing has it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()

	reply, err := c.post(ctx, server)
	c.with(func(r *roster.Roster, now time.Time) {
		switch {
		case err == nil:
			r.Created(ref, now)
		case isRefusal(err):
			r.CreationRefused(ref.NamespacedName, err.Error(), now)
		case errors.Is(err, context.DeadlineExceeded):
			r.CreationInDoubt(ref.NamespacedName, errCreationHung.Error(), now)
		default:
			r.CreationInDoubt(ref.NamespacedName, err.Error(), now)
		}
	})
	if err != nil {
		return fmt.Errorf("create GameServer %s: %w", server.Name, err)
	}

	var stored metav1.PartialObjectMetadata
	if telemetry.Enabled() && json.Unmarshal(reply, &stored) == nil {
		_, span := telemetry.Life(stored.UID).Start(ctx, telemetry.SpanCreate, trace.WithTimestamp(began),
			trace.WithAttributes(telemetry.Server.String(server.Name), telemetry.Message.String(why)))
		span.End()
	}
	return nil
}

// post asks for no more work of the API server than it must do: no check for unknown fields, and a short reply.
func (c *Controller) post(ctx context.Context, server *agonesv1.GameServer) ([]byte, error) {
	body, err := json.Marshal(server)
	if err != nil {
		return nil, err
	}
	result := c.GameServers.Post().Namespace(server.Namespace).Resource("gameservers").
		Param("fieldManager", roster.FieldManager).Param("fieldValidation", metav1.FieldValidationIgnore).
		SetHeader("Accept", metadataOnly).SetHeader("Content-Type", "application/json").Body(body).Do(ctx)
	reply, _ := result.Raw()
	return reply, result.Error()
}

// isRefusal reports whether the API server has certainly stored nothing. A failing admission webhook is an internal
// error, but so are faults of storage, after which anything may be true.
func isRefusal(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Code >= http.StatusBadRequest && status.ErrStatus.Code < http.StatusInternalServerError &&
		!apierrors.IsAlreadyExists(err)
}

func (c *Controller) forgetMissing(ctx context.Context, kind string, refs []roster.Ref, forget func(*roster.Roster, roster.Ref, time.Time)) error {
	return inParallel(refs, func(ref roster.Ref) error {
		exists, err := c.exists(ctx, agonesv1.GroupVersion.WithKind(kind), ref)
		if err == nil && !exists {
			c.with(func(r *roster.Roster, now time.Time) { forget(r, ref, now) })
		}
		return err
	})
}

// inParallel does all the work, and returns the first error.
func inParallel[T any](items []T, do func(T) error) error {
	if len(items) == 1 {
		return do(items[0])
	}
	var group errgroup.Group
	group.SetLimit(parallelCalls)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
