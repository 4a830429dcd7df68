package controller

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

// startStep starts the span of a batch that changes a Fleet's number of servers by so many. It links to the
// autoscaler's decision in force, and is not its child, or that trace would grow for as long as the size stood.
func startStep(ctx context.Context, fleet roster.Ref, origin string, change int, attributes ...attribute.KeyValue) (context.Context, trace.Span) {
	return telemetry.Tracer().Start(ctx, telemetry.SpanScale, telemetry.LinkTo(origin), trace.WithAttributes(append(attributes,
		telemetry.Namespace.String(fleet.Namespace), telemetry.Fleet.String(fleet.Name), telemetry.Replicas.Int(change))...))
}

func endStep(span trace.Span, err error) {
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	span.End()
}

// about says which Fleet the errors of a step belong to.
func about(fleet roster.Ref, errs ...error) error {
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%s: %w", fleet.NamespacedName, err)
	}
	return nil
}

// exists asks the API server. A ref without a UID matches any object of its name.
func (c *Controller) exists(ctx context.Context, kind schema.GroupVersionKind, ref roster.Ref) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found := metadataOf(kind)
	switch err := c.Client.Get(ctx, ref.NamespacedName, found); {
	case apierrors.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("look up %s %s: %w", kind.Kind, ref.Name, err)
	}
	return ref.UID == "" || ref.UID == found.UID, nil
}

func metadataOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}}
}
