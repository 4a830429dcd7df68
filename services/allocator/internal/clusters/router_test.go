package clusters

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/egress"
	"stadion.dev/stadion/services/allocator/internal/claims"
	"stadion.dev/stadion/services/allocator/internal/failure"
	"stadion.dev/stadion/services/allocator/internal/request"
)

// visitLocally follows one policy with no endpoints for each namespace, and returns the name of the server.
func visitLocally(ctx context.Context, router *Router, asked request.Request, namespaces ...string) (string, error) {
	policies := make([]*policy, len(namespaces))
	for i, namespace := range namespaces {
		policies[i] = &policy{}
		policies[i].Name, policies[i].Spec.ConnectionInfo.Namespace = namespace, namespace
	}
	t := &tour{Request: asked}
	t.id, t.digest = asked.Identity()
	response, _, err := router.visit(ctx, t, policies, 0)
	return response.GetGameServerName(), err
}

func nameAfterNamespace(_ context.Context, r request.Request) (*allocation.AllocationResponse, error) {
	return &allocation.AllocationResponse{GameServerName: r.Namespace}, nil
}

func TestAPolicyLeadsOnlyToLocalNamespacesThatTheCallerMayUse(t *testing.T) {
	router := NewRouter(nil, nil, egress.Guard{}, claims.NewMemory(), nameAfterNamespace, Timeouts{})
	asked := request.Request{Namespace: "own"}
	_, err := visitLocally(t.Context(), router, asked, "granted")
	assert.Equal(t, failure.Forbidden, failure.ReasonOf(err), "a door that vouches for no other namespace")

	asked.Admit = func(_ context.Context, namespace string) error {
		if namespace == "granted" {
			return nil
		}
		return failure.New(failure.Forbidden, "no")
	}
	_, err = visitLocally(t.Context(), router, asked, "foreign")
	assert.Equal(t, failure.Forbidden, failure.ReasonOf(err))
	for _, allowed := range []string{"own", "granted"} {
		served, err := visitLocally(t.Context(), router, asked, "foreign", allowed)
		require.NoError(t, err)
		assert.Equal(t, allowed, served)
	}
}

func TestThisClusterLeavesTimeForTheNextUnlessTheKeyStandsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var patience []time.Duration
		blind := false
		router := NewRouter(nil, nil, egress.Guard{}, claims.NewMemory(), func(ctx context.Context, r request.Request) (*allocation.AllocationResponse, error) {
			if patience = append(patience, r.Patience); blind && r.Namespace == "first" {
				return nil, failure.New(failure.NotReady, "health is away")
			}
			return nameAfterNamespace(ctx, r)
		}, Timeouts{})
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		visit := func(key string) (string, error) {
			asked := request.Request{Namespace: "own"}
			asked.Spec.RequestKey, asked.Admit, patience = key, func(context.Context, string) error { return nil }, nil
			return visitLocally(ctx, router, asked, "first", "second")
		}
		_, err := visit("served")
		require.NoError(t, err)

		blind = true
		served, err := visit("new")
		require.NoError(t, err)
		assert.Equal(t, "second", served)
		assert.Equal(t, []time.Duration{2 * time.Second, 0}, patience)

		_, err = visit("served")
		assert.Equal(t, failure.NotReady, failure.ReasonOf(err))
		assert.Equal(t, []time.Duration{0}, patience)
	})
}
