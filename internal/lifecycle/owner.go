package lifecycle

import (
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// Retire ends a server that holds no match. One that has already ended keeps its state and its cause.
type Retire struct {
	Cause, Message string
}

func (r Retire) apply(d *draft) *healthv1.Refusal {
	if !IsLive(d.Server) {
		return nil
	}
	if names.IsInUse(d.Server.State) {
		return refuse(healthv1.Refusal_REASON_MISMATCH, "the server is %s", d.Server.State)
	}
	d.enter(names.Shutdown, r.Cause, r.Message)
	return nil
}

// Mark puts labels and annotations on an Allocated server.
type Mark struct {
	Labels, Annotations map[string]string
}

func (m Mark) apply(d *draft) *healthv1.Refusal {
	if d.Server.State != names.Allocated {
		return refuse(healthv1.Refusal_REASON_MISMATCH, "the server is %s", d.Server.State)
	}
	return d.setMetadata(m.Labels, m.Annotations)
}

// Outdate asks the fleet service to replace a Ready server, once another is there to take its place.
type Outdate struct{}

func (Outdate) apply(d *draft) *healthv1.Refusal {
	if d.Server.State != names.Ready {
		return refuse(healthv1.Refusal_REASON_MISMATCH, "the server is %s", d.Server.State)
	}
	return d.setMetadata(nil, map[string]string{names.OutdatedAnnotation: names.CauseSidecarUpgrade})
}
