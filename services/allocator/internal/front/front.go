// Package front is what every door calls. It admits a request, validates it, sends it to this cluster or to several,
// and accounts for the outcome.
package front

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	otelcodes "go.opentelemetry.io/otel/codes"
	"google.golang.org/grpc/status"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/metrics"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// DefaultMaxInFlight leaves as many places to requests that are being served as to those that wait.
const DefaultMaxInFlight = 8192

// Func serves a valid request.
type Func = func(context.Context, request.Request) (*allocation.AllocationResponse, error)

// Desk serves allocations.
type Desk struct {
	Local, MultiCluster Func
	MaxInFlight         int64

	inFlight atomic.Int64
}

// Allocate serves a request, which it defaults in place.
func (d *Desk) Allocate(
	ctx context.Context, resource *allocationv1.GameServerAllocation, caller request.Caller,
) (response *allocation.AllocationResponse, err error) {
	started := time.Now()
	ctx, span := telemetry.Tracer().Start(ctx, telemetry.SpanAllocate)
	defer span.End()
	metrics.InFlight.Inc()
	defer metrics.InFlight.Dec()

	response, err = d.serve(ctx, resource, caller)

	outcome, fleet := Outcome(err), response.GetMetadata().GetLabels()[names.FleetLabel]
	if span.IsRecording() {
		span.SetAttributes(telemetry.Namespace.String(resource.Namespace), telemetry.Outcome.String(outcome),
			telemetry.Server.String(response.GetGameServerName()), telemetry.Fleet.String(fleet))
		if err != nil {
			span.SetStatus(otelcodes.Error, reasonLabel(err))
		}
	}
	if caller.DryRun {
		return response, err
	}
	if err != nil {
		metrics.Failures.WithLabelValues(reasonLabel(err)).Inc()
	}
	if response.GetSource() != allocationwire.LocalSource {
		fleet = ""
	}
	scheduling := resource.Spec.Scheduling
	if scheduling != agonesv1.Distributed {
		scheduling = agonesv1.Packed
	}
	metrics.Allocation(fleet, resource.Spec.MultiClusterSetting.Enabled, outcome, scheduling, time.Since(started))
	return response, err
}

func (d *Desk) serve(ctx context.Context, resource *allocationv1.GameServerAllocation, caller request.Caller) (*allocation.AllocationResponse, error) {
	defer d.inFlight.Add(-1)
	if d.inFlight.Add(1) > d.MaxInFlight {
		return nil, failure.New(failure.Overloaded, "this allocator is already serving %d requests", d.MaxInFlight)
	}
	r, err := request.New(resource, caller)
	switch {
	case err != nil:
		return nil, err
	case r.Spec.MultiClusterSetting.Enabled:
		return d.MultiCluster(ctx, r)
	}
	return d.Local(ctx, r)
}

// Outcome is an allocation's state, or "none" if it was invalid, or "error".
func Outcome(err error) string {
	if err == nil {
		return allocationv1.Allocated
	}
	switch reason := failure.ReasonOf(err); {
	case reason.IsNoCapacity():
		return allocationv1.UnAllocated
	case reason == failure.Contention:
		return allocationv1.Contention
	case reason == failure.Invalid:
		return metrics.None
	}
	return "error"
}

func reasonLabel(err error) string {
	return cmp.Or(string(failure.ReasonOf(err)), status.Code(err).String())
}
