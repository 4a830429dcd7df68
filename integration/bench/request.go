package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/wrapperspb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
)

const (
	viaGRPC = "grpc"
	viaREST = "rest"
	viaAPI  = "api"

	byLabel      = "label"
	byExpression = "expression"
	byCounter    = "counter"

	// places is the counter that every server has.
	places = "places"
)

var errNoServer = errors.New("no server was available")

// ask is an allocation request, whichever way it is sent.
type ask struct {
	protocol, selector string
	keyed              bool
	waitSeconds        int32
	// place asks for a place on an Allocated server instead of for a Ready server.
	place bool
}

// grant is what an allocation gave: a server, or a numbered place on it.
type grant struct {
	server string
	place  int64
}

// ledger notices what is given out twice.
type ledger struct {
	given sync.Map
	mu    sync.Mutex
	twice []grant
}

// take returns the operation of allocating from a group.
func (b *bench) take(g *group, a ask) operation {
	return func(ctx context.Context, client, n int) error {
		got, err := b.allocate(ctx, client, b.request(g, a, n), a.protocol)
		if !a.place {
			got.place = 0
		}
		if _, given := g.ledger.given.LoadOrStore(got, true); given && err == nil {
			g.ledger.mu.Lock()
			defer g.ledger.mu.Unlock()
			g.ledger.twice = append(g.ledger.twice, got)
		}
		return err
	}
}

func (b *bench) request(g *group, a ask, n int) *allocation.AllocationRequest {
	fleet := g.fleets[n%len(g.fleets)]
	selector := &allocation.GameServerSelector{MatchLabels: map[string]string{names.FleetLabel: fleet}}
	request := &allocation.AllocationRequest{
		Namespace: b.namespace, GameServerSelectors: []*allocation.GameServerSelector{selector}, WaitSeconds: a.waitSeconds,
	}
	if a.selector == byExpression {
		selector.MatchLabels = nil
		selector.MatchExpressions = []*allocation.LabelMatchExpressions{
			{Key: groupLabel, Operator: allocation.LabelMatchExpressions_Exists},
			{Key: names.FleetLabel, Operator: allocation.LabelMatchExpressions_NotIn, Values: []string{"another"}},
		}
	}
	if a.selector == byCounter || a.place {
		selector.Counters = map[string]*allocation.CounterSelector{places: {MinAvailable: 1}}
	}
	if a.place {
		selector.GameServerState = allocation.GameServerSelector_ALLOCATED
		request.Counters = map[string]*allocation.CounterAction{places: {Action: wrapperspb.String("Increment"), Amount: wrapperspb.Int64(1)}}
	}
	if a.keyed {
		request.RequestKey = rand.Text()
	}
	return request
}

func (b *bench) allocate(ctx context.Context, client int, request *allocation.AllocationRequest, protocol string) (grant, error) {
	var reply *allocation.AllocationResponse
	var err error
	switch protocol {
	case viaAPI:
		return b.allocateByAPI(ctx, request)
	case viaREST:
		reply, err = b.allocateByREST(ctx, b.restURLs[client%len(b.restURLs)], request)
	default:
		reply, err = b.allocators[client%len(b.allocators)].Allocate(ctx, request)
	}
	if refusal, _ := errors.AsType[httpError](err); refusal.code == http.StatusTooManyRequests || status.Code(err) == codes.ResourceExhausted {
		err = fmt.Errorf("%w: %w", errNoServer, err)
	}
	return grant{server: reply.GetGameServerName(), place: reply.GetCounters()[places].GetCount().GetValue()}, err
}

func (b *bench) allocateByREST(ctx context.Context, url string, request *allocation.AllocationRequest) (*allocation.AllocationResponse, error) {
	body, err := protojson.Marshal(request)
	if err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/gameserverallocation", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", "application/json")
	if body, err = send(b.allocatorHTTP, post); err != nil {
		return nil, err
	}
	reply := &allocation.AllocationResponse{}
	return reply, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, reply)
}

// allocateByAPI sends the parts of a request that the benchmark uses as a GameServerAllocation.
func (b *bench) allocateByAPI(ctx context.Context, request *allocation.AllocationRequest) (grant, error) {
	from := request.GetGameServerSelectors()[0]
	selector := allocationv1.GameServerSelector{LabelSelector: metav1.LabelSelector{MatchLabels: from.GetMatchLabels()}}
	for _, expression := range from.GetMatchExpressions() {
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: expression.GetKey(), Operator: metav1.LabelSelectorOperator(expression.GetOperator().String()), Values: expression.GetValues(),
		})
	}
	if from.GetCounters() != nil {
		selector.Counters = map[string]allocationv1.CounterSelector{places: {MinAvailable: 1}}
	}
	object := &allocationv1.GameServerAllocation{ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace}}
	if request.GetCounters() != nil {
		selector.GameServerState = names.Allocated
		object.Spec.Counters = map[string]allocationv1.CounterAction{places: {Action: new("Increment"), Amount: new(int64(1))}}
	}
	object.Spec.Selectors = []allocationv1.GameServerSelector{selector}
	object.Spec.RequestKey, object.Spec.WaitSeconds = request.GetRequestKey(), request.GetWaitSeconds()
	if err := b.client.Create(ctx, object); err != nil {
		return grant{}, err
	}
	if object.Status.State != names.Allocated {
		return grant{}, fmt.Errorf("%w: %s", errNoServer, object.Status.State)
	}
	return grant{server: object.Status.GameServerName, place: object.Status.Counters[places].Count}, nil
}
