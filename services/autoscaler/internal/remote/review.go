package remote

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/uuid"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
	"stadion.dev/stadion/services/autoscaler/internal/policy"
)

const (
	// MaxReplicas is the largest size that is believed. These policies have no maximum of their own.
	MaxReplicas = 100_000
	// MaxReplyBytes leaves room for a webhook that echoes the request.
	MaxReplyBytes = 1 << 20
)

// Question is what a webhook or module is told. Nothing in it may change once it has been asked.
type Question struct {
	Fleet  *agonesv1.Fleet
	Tally  *fleetv1.Tally
	Demand policy.Demand
}

type reviewRequest struct {
	UID         string            `json:"uid"`
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Status      reviewStatus      `json:"status"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Demand is how many servers the waiting allocations would take.
	Demand int64 `json:"demand,omitempty"`
}

type reviewStatus struct {
	Replicas          int32                                `json:"replicas"`
	ReadyReplicas     int32                                `json:"readyReplicas"`
	ReservedReplicas  int32                                `json:"reservedReplicas"`
	AllocatedReplicas int32                                `json:"allocatedReplicas"`
	Allocations       int64                                `json:"allocations"`
	Players           *agonesv1.AggregatedPlayerStatus     `json:"players,omitempty"`
	Counters          map[string]agonesv1.AggregatedStatus `json:"counters,omitempty"`
	Lists             map[string]agonesv1.AggregatedStatus `json:"lists,omitempty"`
}

func (q Question) encode() ([]byte, error) {
	tally := q.Tally
	request := reviewRequest{
		UID:         string(uuid.NewUUID()),
		Name:        q.Fleet.Name,
		Namespace:   q.Fleet.Namespace,
		Labels:      q.Fleet.Labels,
		Annotations: q.Fleet.Annotations,
		Demand:      q.Demand.Servers,
		Status: reviewStatus{
			Replicas:          tally.Replicas,
			ReadyReplicas:     tally.Ready,
			ReservedReplicas:  tally.Reserved,
			AllocatedReplicas: tally.Allocated,
			Allocations:       tally.Allocations,
			Counters:          aggregated(tally.Counters),
			Lists:             aggregated(tally.Lists),
		},
	}
	if players := tally.Players; players != nil {
		request.Status.Players = &agonesv1.AggregatedPlayerStatus{Count: players.Count, Capacity: players.Capacity}
	}
	return json.Marshal(map[string]any{"request": request, "response": nil})
}

func aggregated(totals map[string]*fleetv1.Total) map[string]agonesv1.AggregatedStatus {
	result := make(map[string]agonesv1.AggregatedStatus, len(totals))
	for key, total := range totals {
		result[key] = agonesv1.AggregatedStatus{
			Count: total.Count, Capacity: total.Capacity, AllocatedCount: total.AllocatedCount, AllocatedCapacity: total.AllocatedCapacity,
		}
	}
	return result
}

func decodeReply(data []byte) policy.Verdict {
	var reply struct {
		Response *struct {
			Scale    bool   `json:"scale"`
			Replicas *int64 `json:"replicas"`
		} `json:"response"`
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			return policy.Failure(fmt.Errorf("the reply's %s has the wrong type", mismatch.Field))
		}
		return policy.Failure(errors.New("the reply is not a JSON object"))
	}
	switch response := reply.Response; {
	case response == nil:
		return policy.Failure(errors.New("the reply has no response"))
	case !response.Scale:
		return policy.Verdict{Outcome: policy.Unchanged, Reason: "asked for no change"}
	case response.Replicas == nil:
		return policy.Failure(errors.New("the reply says to scale, but has no replicas"))
	case *response.Replicas < 0 || *response.Replicas > MaxReplicas:
		return policy.Failure(fmt.Errorf("the reply's replicas must be from 0 to %d", MaxReplicas))
	default:
		return policy.Verdict{Outcome: policy.Sized, Size: int32(*response.Replicas), Reason: fmt.Sprintf("asked for %d", *response.Replicas)}
	}
}
