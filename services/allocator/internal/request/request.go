// Package request is the one form that an allocation takes, through whichever door it came.
package request

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	allocatorv1 "stadion.dev/stadion/gen/go/stadion/allocator/v1"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/pool"
)

const (
	// MaxBytes is the largest request, in any encoding.
	MaxBytes = 1 << 20

	// An id and a digest are stored on the server for each allocation, so they are short: 72 and 36 bits.
	idLength     = 12
	digestLength = 6
)

// Caller is what a door knows beyond the request's body.
type Caller struct {
	// Name goes into the server's history.
	Name   string
	DryRun bool
	// Admit refuses a namespace in which the caller may not allocate. If it is nil, only the request's own is allowed.
	Admit func(ctx context.Context, namespace string) error
}

// Request is a defaulted and valid allocation.
type Request struct {
	Caller
	Namespace string
	Spec      allocationv1.GameServerAllocationSpec
	// Patience, if positive, shortens the wait to learn whether there is a server.
	Patience time.Duration
}

// New defaults a resource, in place, and validates it.
func New(resource *allocationv1.GameServerAllocation, caller Caller) (Request, error) {
	resource.Default()
	var errs field.ErrorList
	if path := field.NewPath("namespace"); resource.Namespace == "" {
		errs = append(errs, field.Required(path, "say where to look for a server"))
	} else if faults := validation.IsDNS1123Label(resource.Namespace); len(faults) > 0 {
		errs = append(errs, field.Invalid(path, resource.Namespace, faults[0]))
	}
	if errs = append(errs, resource.Validate()...); len(errs) > 0 {
		return Request{}, failure.InvalidFields(errs...)
	}
	return Request{Caller: caller, Namespace: resource.Namespace, Spec: resource.Spec}, nil
}

// MayUse returns an error unless the caller may allocate in a namespace of this cluster.
func (r Request) MayUse(ctx context.Context, namespace string) error {
	switch {
	case namespace == r.Namespace: // The door has checked it.
		return nil
	case r.Admit == nil:
		return failure.New(failure.Forbidden, "the caller may not allocate in namespace %.63q", namespace)
	}
	return r.Admit(ctx, namespace)
}

// Wait is how long the request may wait for a server.
func (r Request) Wait() time.Duration { return time.Duration(r.Spec.WaitSeconds) * time.Second }

// Identity returns what tells a repeat from a new request. Without a key the id is random, and there is no digest.
func (r Request) Identity() (id, digest string) {
	if r.Spec.RequestKey == "" {
		var random [idLength * 6 / 8]byte
		rand.Read(random[:])
		return base64.RawURLEncoding.EncodeToString(random[:]), ""
	}
	// A retry may well have less time left to wait, and Selectors already holds its own older forms.
	rest := r.Spec
	rest.WaitSeconds, rest.Required, rest.Preferred = 0, allocationv1.GameServerSelector{}, nil
	encoded, _ := json.Marshal(rest) // Strings and numbers cannot fail.
	return hash([]byte(r.Namespace+"/"+r.Spec.RequestKey), idLength), hash(encoded, digestLength)
}

func hash(data []byte, length int) string {
	sum := sha256.Sum256(data)
	return base64.RawURLEncoding.EncodeToString(sum[:])[:length]
}

// Query returns the request's search, under the given identity.
func (r Request) Query(id, digest string) *pool.Query {
	spec := &r.Spec
	return pool.NewQuery(r.Namespace, &healthv1.Allocation{
		Id: id, Digest: digest, Requester: r.Name,
		Selectors: allocationwire.Each(spec.Selectors, toSelector),
		Labels:    spec.Metadata.Labels, Annotations: spec.Metadata.Annotations,
		Counters: allocationwire.EachValue(spec.Counters, func(a allocationv1.CounterAction) *healthv1.CounterAction {
			return &healthv1.CounterAction{Capacity: a.Capacity, CountDiff: difference(a)}
		}),
		Lists: allocationwire.EachValue(spec.Lists, func(a allocationv1.ListAction) *healthv1.ListAction {
			return &healthv1.ListAction{Capacity: a.Capacity, AddValues: a.AddValues, DeleteValues: a.DeleteValues}
		}),
	}, spec.Scheduling == agonesv1.Packed, allocationwire.Each(spec.Priorities, func(p agonesv1.Priority) pool.Priority {
		return pool.Priority{Key: p.Key, List: p.Type == agonesv1.PriorityList, Descending: p.Order == agonesv1.Descending}
	}))
}

func difference(a allocationv1.CounterAction) int64 {
	switch {
	case a.Action == nil:
		return 0
	case *a.Action == allocationv1.Decrement:
		return -*a.Amount
	}
	return *a.Amount
}

func toSelector(s allocationv1.GameServerSelector) *healthv1.Selector {
	return &healthv1.Selector{
		State: s.GameServerState, MatchLabels: s.MatchLabels,
		MatchExpressions: allocationwire.Each(s.MatchExpressions, func(e metav1.LabelSelectorRequirement) *healthv1.LabelExpression {
			return &healthv1.LabelExpression{Key: e.Key, Operator: string(e.Operator), Values: e.Values}
		}),
		Counters: allocationwire.EachValue(s.Counters, func(c allocationv1.CounterSelector) *healthv1.CounterSelector {
			return &healthv1.CounterSelector{MinCount: c.MinCount, MaxCount: c.MaxCount, MinAvailable: c.MinAvailable, MaxAvailable: c.MaxAvailable}
		}),
		Lists: allocationwire.EachValue(s.Lists, func(l allocationv1.ListSelector) *healthv1.ListSelector {
			return &healthv1.ListSelector{ContainsValue: l.ContainsValue, MinAvailable: l.MinAvailable, MaxAvailable: l.MaxAvailable}
		}),
	}
}

// Demand says what kind of new server would serve the request; nil if none would.
func (r Request) Demand() *allocatorv1.Demand {
	demand := &allocatorv1.Demand{Namespace: r.Namespace, CounterPlaces: map[string]int64{}, ListPlaces: map[string]int64{}}
	for _, s := range r.Spec.Selectors {
		if s.GameServerState == names.Allocated {
			demand.Shared = true
		} else if selector, err := metav1.LabelSelectorAsSelector(&s.LabelSelector); err == nil {
			demand.LabelSelectors = append(demand.LabelSelectors, selector.String())
		}
	}
	if len(demand.LabelSelectors) == 0 {
		return nil
	}
	for name, action := range r.Spec.Counters {
		if places := difference(action); places > 0 {
			demand.CounterPlaces[name] = places
		}
	}
	for name, action := range r.Spec.Lists {
		if places := len(action.AddValues) - len(action.DeleteValues); places > 0 {
			demand.ListPlaces[name] = int64(places)
		}
	}
	return demand
}
