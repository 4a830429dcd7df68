// Package access keeps an autoscaler from lending the service's place in the network to its author. The service calls
// only what a spec names, and a spec changes only through admission, so that is where the author's rights are checked.
package access

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
)

// Checker asks the API server about the author of an autoscaler.
type Checker struct {
	Client client.Writer
}

// Check refuses the first new address that the author has no right to call. Old is nil if the autoscaler is new.
func (c Checker) Check(ctx context.Context, a, old *autoscalingv1.FleetAutoscaler) field.ErrorList {
	for _, need := range needs(a, old) {
		request, err := admission.RequestFromContext(ctx)
		if err != nil {
			return field.ErrorList{field.InternalError(need.path, err)}
		}
		review := reviewOf(request.UserInfo, need.right)
		if err := c.Client.Create(ctx, review); err != nil {
			return field.ErrorList{field.InternalError(need.path, fmt.Errorf("check the author's rights: %w", err))}
		}
		if !review.Status.Allowed {
			return field.ErrorList{field.Forbidden(need.path, need.refusal(request.UserInfo.Username))}
		}
	}
	return nil
}

// need is a right that the author must have, for the address at path.
type need struct {
	right authorizationv1.ResourceAttributes
	path  *field.Path
}

// needs lists each right once. An address that stays just as it was needs none, so that the namespace's own people can
// edit an autoscaler that an administrator has set up.
func needs(a, old *autoscalingv1.FleetAutoscaler) (list []need) {
	var admitted []autoscalingv1.Call
	if old != nil {
		admitted = old.Spec.Policy.Calls()
	}
	for _, call := range a.Spec.Policy.Calls() {
		right := rightTo(call)
		known := slices.ContainsFunc(admitted, func(c autoscalingv1.Call) bool {
			return c.Method == call.Method && reflect.DeepEqual(c.Endpoint, call.Endpoint)
		})
		if !known && right.Namespace != a.Namespace && !slices.ContainsFunc(list, func(n need) bool { return n.right == right }) {
			list = append(list, need{right, call.Path})
		}
	}
	return list
}

// rightTo returns, for a Service, the right to send the same request through the API server. Any other host may stand
// for any Pod or node, now or later, so its right is one that only a ClusterRoleBinding can give.
func rightTo(call autoscalingv1.Call) authorizationv1.ResourceAttributes {
	namespace, name := call.Endpoint.Target()
	if namespace == "" {
		return authorizationv1.ResourceAttributes{Verb: "call", Group: "stadion.dev", Resource: "hosts", Name: name}
	}
	verb := "get"
	if call.Method == http.MethodPost {
		verb = "create"
	}
	return authorizationv1.ResourceAttributes{Verb: verb, Resource: "services", Subresource: "proxy", Namespace: namespace, Name: name}
}

func (n need) refusal(user string) string {
	r := n.right
	if r.Namespace == "" {
		return fmt.Sprintf("%s may not have host %q called: that takes a ClusterRole with the verb %s on %s in the API group %s",
			user, r.Name, r.Verb, r.Resource, r.Group)
	}
	return fmt.Sprintf("%s may not have Service %q called: that takes the verb %s on services/proxy in its namespace, %q",
		user, r.Name, r.Verb, r.Namespace)
}

func reviewOf(user authenticationv1.UserInfo, right authorizationv1.ResourceAttributes) *authorizationv1.SubjectAccessReview {
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{}, ResourceAttributes: &right,
	}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	return &authorizationv1.SubjectAccessReview{Spec: spec}
}
