// Package identity says who is calling, from a Kubernetes service-account token that it verifies locally, and decides
// whether they may.
package identity

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Caller is the subject of a verified token. Pod and PodUID are empty unless the token is bound to a Pod, which may
// since have been deleted.
type Caller struct {
	Namespace string
	Account   string
	Pod       string
	PodUID    string
}

type callerKey struct{}

// From returns the caller of the gRPC call that ctx belongs to. It is zero under the policy Anyone.
func From(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// Policy says who may call a gRPC service. The zero policy admits nobody.
type Policy struct {
	anyone   bool
	anyPod   bool
	accounts []string
}

// Accounts admits these service accounts of the install namespace.
func Accounts(accounts ...string) Policy { return Policy{accounts: accounts} }

// AnyPod admits every Pod-bound token. The handler must check what that Pod may do.
func AnyPod() Policy { return Policy{anyPod: true} }

// Anyone admits calls without looking for a token.
func Anyone() Policy { return Policy{anyone: true} }

func (p Policy) admits(caller Caller, installNamespace string) bool {
	if p.anyPod {
		return caller.Pod != "" && caller.PodUID != ""
	}
	return caller.Namespace == installNamespace && slices.Contains(p.accounts, caller.Account)
}

// Guard applies a policy to each service of one gRPC server.
type Guard struct {
	verifier  *Verifier
	namespace string
	policies  map[string]Policy
}

// NewGuard returns a guard that admits nobody.
func NewGuard(verifier *Verifier, installNamespace string) *Guard {
	return &Guard{verifier: verifier, namespace: installNamespace, policies: map[string]Policy{}}
}

// Allow sets the policy of a service, given by its full name. It must not be called once the server runs.
func (g *Guard) Allow(service string, policy Policy) { g.policies[service] = policy }

// Authorize refuses the call, or puts its caller in the context. A stream is judged once, when it opens.
func (g *Guard) Authorize(ctx context.Context) (context.Context, error) {
	method, _ := grpc.Method(ctx)
	service, _, _ := strings.Cut(strings.TrimPrefix(method, "/"), "/")
	policy := g.policies[service]
	if policy.anyone {
		return ctx, nil
	}
	token, err := auth.AuthFromMD(ctx, "bearer")
	if err != nil {
		return nil, err
	}
	caller, err := g.verifier.Verify(ctx, token)
	switch {
	case errors.Is(err, ErrKeysUnavailable):
		return nil, status.Error(codes.Unavailable, err.Error())
	case err != nil:
		return nil, status.Error(codes.Unauthenticated, err.Error())
	case !policy.admits(caller, g.namespace):
		return nil, status.Errorf(codes.PermissionDenied, "%s/%s may not call %s", caller.Namespace, caller.Account, service)
	}
	return context.WithValue(ctx, callerKey{}, caller), nil
}
