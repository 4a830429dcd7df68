package clusters

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/gen/go/allocation"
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
	router := NewRouter(nil, nil, claims.NewMemory(), nameAfterNamespace, Timeouts{})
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
