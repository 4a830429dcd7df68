package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/manifest"
)

// unseenRights are those that are needed though no run of these tests is sure to use them. A key is a pattern for
// "account verb resource names".
var unseenRights = map[string]string{ //nolint:gosec // Names of rights, not secrets.
	"* update *:finalizers *":                          "admission checks it for an owner reference, with no request of its own",
	"* * endpointslices.* *":                           "only a real cluster has endpoints; here peers are given by address",
	"stadion-fleet get gameserver*":                    "it settles a creation whose reply was lost",
	"* patch events *":                                 "it counts an Event that repeats",
	"* update secrets stadion-*-tls":                   "it renews a certificate, which the tests of the shared frame do for health alone",
	"* update configmaps stadion-*-ca":                 "it publishes a new CA, likewise",
	"stadion-allocator update secrets allocator-tls,*": "it renews the public certificate",
}

// right is one verb on one resource, as a role grants it or as a request needs it.
type right struct {
	account, verb string
	// resource is like gameservers.agones.dev, with :status for a subresource.
	resource string
	// In a grant, an empty namespace or list of names stands for all. Names are joined by commas.
	namespace, names string
}

func (r right) String() string {
	return strings.Join([]string{r.account, r.verb, r.resource, r.names}, " ")
}

func (r right) covers(request right) bool {
	return r.account == request.account && r.verb == request.verb && r.resource == request.resource &&
		(r.namespace == "" || r.namespace == request.namespace) &&
		(r.names == "" || slices.Contains(strings.Split(r.names, ","), request.names))
}

// isForAPolicy reports whether a request is for the Secret that an allocation policy names. A refusal is then the answer.
func (r right) isForAPolicy() bool {
	return r.account == names.AllocatorService && r.verb == "get" && r.resource == "secrets" && r.namespace != devenv.Namespace
}

func resourceName(group, resource, subresource string) string {
	return strings.TrimSuffix(schema.GroupResource{Group: group, Resource: resource}.String()+":"+subresource, ":")
}

// grantedRights returns what the charts, with their default values, give to service accounts through roles of their own.
func grantedRights() (rights []right, err error) {
	documents, err := manifest.ReadFile(filepath.Join(testenv.Root, "deploy", "install.yaml"))
	roles := map[[3]string]rbacv1.Role{}
	var bindings []rbacv1.RoleBinding
	for _, document := range documents {
		switch document.Kind {
		case "Role", "ClusterRole":
			var role rbacv1.Role
			err = errors.Join(err, document.Decode(&role))
			roles[[3]string{document.Kind, document.Namespace, document.Name}] = role
		case "RoleBinding", "ClusterRoleBinding":
			var binding rbacv1.RoleBinding
			err = errors.Join(err, document.Decode(&binding))
			bindings = append(bindings, binding)
		}
	}
	for _, binding := range bindings {
		key := [3]string{binding.RoleRef.Kind, "", binding.RoleRef.Name}
		if binding.RoleRef.Kind == "Role" {
			key[1] = binding.Namespace
		}
		for _, rule := range roles[key].Rules {
			for _, subject := range binding.Subjects {
				rights = append(rights, spellOut(subject.Name, binding.Namespace, rule)...)
			}
		}
	}
	return rights, err
}

func spellOut(account, namespace string, rule rbacv1.PolicyRule) (rights []right) {
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			resource, subresource, _ := strings.Cut(resource, "/")
			for _, verb := range rule.Verbs {
				rights = append(rights, right{account, verb, resourceName(group, resource, subresource), namespace, strings.Join(rule.ResourceNames, ",")})
			}
		}
	}
	return rights
}

// rightsAuditor holds the services to the rights that the charts grant: they need no other, and use each.
type rightsAuditor struct {
	granted []right
	used    map[right]bool
}

func newRightsAuditor(granted []right) *rightsAuditor {
	return &rightsAuditor{granted: granted, used: map[right]bool{}}
}

func (a *rightsAuditor) Inspect(c *testenv.Cluster) []string {
	log, err := os.ReadFile(c.Dir.AuditLog())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return []string{err.Error()}
	}
	return a.read(log)
}

func (a *rightsAuditor) read(log []byte) []string {
	faults := map[string]bool{}
	for lines := json.NewDecoder(bytes.NewReader(log)); ; {
		var entry struct {
			Verb        string
			User        struct{ Username string }
			ObjectRef   *struct{ APIGroup, Resource, Subresource, Namespace, Name string }
			Annotations map[string]string
		}
		// The API server still runs, and may be in the middle of a line.
		if err := lines.Decode(&entry); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return slices.Sorted(maps.Keys(faults))
		} else if err != nil {
			return []string{"reading the audit log: " + err.Error()}
		}
		// In kube-system the allocator has a role of Kubernetes' own.
		if to := entry.ObjectRef; to != nil && (to.Namespace != "kube-system" || to.Resource != "configmaps") {
			account := entry.User.Username[strings.LastIndex(entry.User.Username, ":")+1:]
			request := right{account, entry.Verb, resourceName(to.APIGroup, to.Resource, to.Subresource), to.Namespace, to.Name}
			// An API server that has just started refuses what is granted too, until it has read the roles.
			if !a.use(request) && entry.Annotations["authorization.k8s.io/decision"] == "forbid" && !request.isForAPolicy() {
				faults[fmt.Sprintf("no chart grants %q in namespace %q", request, request.namespace)] = true
			}
		}
	}
}

// use reports whether the request is granted.
func (a *rightsAuditor) use(request right) (granted bool) {
	for _, grant := range a.granted {
		if !grant.covers(request) {
			continue
		}
		granted, a.used[grant] = true, true
		if grant.verb == "watch" {
			// A watch begins with a list where the API server cannot stream one.
			grant.verb = "list"
			a.used[grant] = true
		}
	}
	return granted
}

func (a *rightsAuditor) Conclude() (faults []string) {
	for _, grant := range a.granted {
		excused := slices.ContainsFunc(slices.Collect(maps.Keys(unseenRights)), func(pattern string) bool {
			matches, _ := path.Match(pattern, grant.String())
			return matches
		})
		if !a.used[grant] && !excused {
			faults = append(faults, fmt.Sprintf("no test used the right %q: remove it from its chart, or test it", grant))
		}
	}
	return faults
}

func TestTheAuditFindsARightThatIsUnusedAndOneThatIsMissing(t *testing.T) {
	auditor := newRightsAuditor(spellOut("stadion-fleet", "games", rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{"own"}, Verbs: []string{"list", "watch", "delete"},
	}))
	entry := func(verb, name, decision string) string {
		return fmt.Sprintf(`{"verb": %q, "user": {"username": "system:serviceaccount:agones-system:stadion-fleet"},
			"objectRef": {"resource": "secrets", "namespace": "games", "name": %q}, "annotations": {"authorization.k8s.io/decision": %q}}`, verb, name, decision)
	}
	missing := auditor.read([]byte(entry("watch", "own", "allow") + entry("delete", "other", "forbid")))
	require.Len(t, missing, 1)
	require.Contains(t, missing[0], "stadion-fleet delete secrets other")
	unused := auditor.Conclude()
	require.Len(t, unused, 1)
	require.Contains(t, unused[0], "stadion-fleet delete secrets own")
}

func TestHealthUsesItsRightToPutBackALoosenedBudget(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyServer("protected")
	budget := &policyv1.PodDisruptionBudget{}
	budget.Name = names.DisruptionBudget
	var strict *intstr.IntOrString
	env.Edit(budget, func() { strict, budget.Spec.MinAvailable = new(*budget.Spec.MinAvailable), new(intstr.FromInt32(0)) })
	env.Await(budget, func(c *assert.CollectT) { require.Equal(c, strict, budget.Spec.MinAvailable) })
}
