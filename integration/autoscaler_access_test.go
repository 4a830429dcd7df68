package integration

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/integration/testenv"
)

func TestAnAutoscalerMayNameOnlyWhatItsAuthorMayCall(t *testing.T) {
	env := testenv.Simulated(t)
	user := env.Namespace + "-author"
	subjects := []rbacv1.Subject{{Kind: "User", Name: user}}
	all := []string{"*"}
	name := metav1.ObjectMeta{Name: user}
	env.Create(
		&rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: all, Resources: all, Verbs: all}}},
		&rbacv1.RoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: user}, Subjects: subjects})
	config := rest.CopyConfig(env.Config)
	config.Impersonate.UserName = user
	author, err := client.New(config, client.Options{Mapper: env.Client.RESTMapper()})
	require.NoError(t, err)

	// These are dry runs, for a Fleet that does not exist, so nothing is ever called.
	try := func(as client.Client, address string) error {
		return as.Create(t.Context(), autoscalerObject(env, "try", "absent", "type: Webhook, webhook: "+address, ""), client.DryRunAll)
	}
	admitted := func(address string) {
		testenv.Eventually(t, func(c *assert.CollectT) { require.NoError(c, try(author, address)) })
	}
	const service, host = "{service: {name: hook, namespace: other}}", `{url: "https://sizer.example/scale"}`
	admitted("{service: {name: hook, namespace: " + env.Namespace + "}}")
	assert.ErrorContains(t, try(author, service), `create on services/proxy in its namespace, "other"`)
	assert.ErrorContains(t, try(author, host), `may not have host "sizer.example" called`)
	assert.NoError(t, try(env.Client, service))
	assert.NoError(t, try(env.Client, host))

	env.Create(
		&rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"stadion.dev"}, Resources: []string{"hosts"}, ResourceNames: []string{"sizer.example"}, Verbs: []string{"call"}},
			{APIGroups: []string{""}, Resources: []string{"services/proxy"}, ResourceNames: []string{"hook"}, Verbs: []string{"create"}},
		}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: user}, Subjects: subjects})
	admitted(service)
	admitted(host)

	mock, err := url.Parse(autoscalerServe(t, autoscalerKeepSpare(1)))
	require.NoError(t, err)
	given := autoscalerObject(env, "given", "absent", fmt.Sprintf("type: Webhook, webhook: {url: %q}", mock), "")
	env.Create(given)
	edit := func(spec string) error {
		return author.Patch(t.Context(), given, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
	}
	assert.NoError(t, edit(`{"scaleDownDelaySeconds":5}`))
	assert.ErrorContains(t, edit(fmt.Sprintf(`{"policy":{"webhook":{"url":%q}}}`, mock.JoinPath("other"))), "may not have host")
}

func TestAnAutoscalersChainAndDelayAreBounded(t *testing.T) {
	env := testenv.Simulated(t)
	try := func(entries, delay int) error {
		chain := "type: Chain, chain: [" + strings.Repeat("{"+autoscalerBuffer(1)+"},", entries) + "]"
		return env.Client.Create(t.Context(), autoscalerObject(env, "a", "absent", chain, fmt.Sprint("scaleDownDelaySeconds: ", delay)), client.DryRunAll)
	}
	assert.NoError(t, try(100, 86400))
	assert.ErrorContains(t, try(101, 0), "spec.policy.chain")
	assert.ErrorContains(t, try(1, 86401), "spec.scaleDownDelaySeconds")
}
