package integration

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/manifest"
)

const autoscalerEverySecond = "sync: {fixedInterval: {seconds: 1}}"

func TestEachAutoscalerExampleSizesItsFleet(t *testing.T) {
	t.Parallel()
	// Where there are two sizes, the time of day chooses.
	sizes := map[string][]int32{"buffer": {3}, "counter": {2}, "list": {3}, "webhook": {5}, "wasm": {4}, "schedule": {1, 6}, "chain": {5, 8}}
	files, err := filepath.Glob(filepath.Join(testenv.Root, "deploy/examples/autoscaler-*.yaml"))
	require.NoError(t, err)
	require.Len(t, files, len(sizes))

	for _, file := range files {
		policy := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), "autoscaler-"), ".yaml")
		t.Run(policy, func(t *testing.T) {
			env := testenv.Simulated(t)
			var userService http.Handler = autoscalerKeepSpare(5)
			if policy == "wasm" {
				userService = autoscalerExamplePlugin(t)
			}
			a := autoscalerApplyExample(env, file, autoscalerServe(t, userService))
			env.Await(a, func(c *assert.CollectT) {
				require.True(c, a.Status.AbleToScale, a.Status.Conditions)
				require.Contains(c, sizes[policy], a.Status.DesiredReplicas)
			})
			autoscalerAwaitFleet(env, a.Spec.FleetName, a.Status.DesiredReplicas, 0)
		})
	}
}

// autoscalerApplyExample has a file accepted as it is, and then applies it with url in the place of any Service.
func autoscalerApplyExample(env *testenv.Env, file, url string) *autoscalingv1.FleetAutoscaler {
	documents, err := manifest.ReadFile(file)
	require.NoError(env.T, err)
	a := &autoscalingv1.FleetAutoscaler{}
	for _, document := range documents {
		object := env.Object(string(document.JSON))
		object.SetNamespace(env.Namespace)
		require.NoError(env.T, env.Client.Create(env.T.Context(), object.DeepCopy(), client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)))
		if document.Kind == "Fleet" {
			env.Create(object)
		} else {
			require.NoError(env.T, document.Decode(a))
		}
	}
	for _, entry := range a.Spec.Policy.Entries() {
		if entry.Webhook != nil {
			*entry.Webhook = autoscalingv1.Endpoint{URL: &url}
		} else if entry.Wasm != nil {
			entry.Wasm.From.URL = &autoscalingv1.Endpoint{URL: &url}
		}
	}
	if a.Spec.FleetName == "example" {
		env.Create(testenv.Fleet("example", 1))
	}
	a.Namespace = env.Namespace
	env.Create(a)
	return a
}

func autoscalerExamplePlugin(t *testing.T) http.HandlerFunc {
	module := filepath.Join(t.TempDir(), "sizer.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-o", module, "./deploy/examples/autoscaler-wasm")
	build.Dir, build.Env = testenv.Root, append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, module) }
}

func TestAFailingWebhookLeavesItsFleetAloneAndDelaysNoOther(t *testing.T) {
	env := testenv.Simulated(t)
	var broken atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if broken.Load() {
			fmt.Fprint(w, `{"response": {"scale": true}}`)
		} else {
			autoscalerKeepSpare(2)(w, r)
		}
	}))
	t.Cleanup(server.Close)
	silent := autoscalerServe(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-t.Context().Done()
	}))
	// More of these than the autoscaler has workers.
	for i := range 10 {
		name := fmt.Sprint("stuck-", i)
		env.Create(testenv.Fleet(name, 0), autoscalerObject(env, name, name, fmt.Sprintf("type: Webhook, webhook: {url: %q}", silent), autoscalerEverySecond))
	}
	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	webhook := fmt.Sprintf("type: Webhook, webhook: {url: %q, caBundle: %s}", server.URL, bundle)
	env.Create(testenv.Fleet("alone", 0), autoscalerObject(env, "alone", "alone", webhook, autoscalerEverySecond),
		testenv.Fleet("chained", 0), autoscalerObject(env, "chained", "chained", "type: Chain, chain: [{"+webhook+"}, {id: base, "+autoscalerBuffer(3)+"}]", autoscalerEverySecond))
	autoscalerAwaitFleet(env, "alone", 2, 0)
	autoscalerAwaitFleet(env, "chained", 2, 0)

	broken.Store(true)
	a, message := autoscalerAwait(env, "alone", "PolicyFailed")
	assert.Contains(t, message, "has no replicas")
	assert.False(t, a.Status.AbleToScale)
	env.AwaitEvent("alone", "Error calculating desired fleet size on FleetAutoscaler alone")
	fleet := autoscalerAwaitFleet(env, "alone", 2, 0)
	env.Await(fleet, func(c *assert.CollectT) { require.Nil(c, fleet.Status.Decision) })
	env.Edit(fleet, func() { fleet.Spec.Replicas = 1 })
	autoscalerAwaitFleet(env, "alone", 1, 0)
	a, _ = autoscalerAwait(env, "chained", "Fallback")
	assert.Equal(t, "Chain:base:Buffer", a.Status.LastAppliedPolicy)
	autoscalerAwaitFleet(env, "chained", 3, 0)

	broken.Store(false)
	autoscalerAwaitFleet(env, "alone", 2, 0)
	autoscalerAwaitFleet(env, "chained", 2, 0)
}

func TestAScheduleTakesEffectWithNoOtherChange(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyFleet("arena", 1)
	from := func(start time.Time) string {
		return fmt.Sprintf("type: Schedule, schedule: {between: {start: %q}, policy: {%s}}", start.Format(time.RFC3339), autoscalerBuffer(3))
	}
	env.Create(autoscalerObject(env, "arena", "arena", from(time.Now().Add(time.Hour)), "sync: {fixedInterval: {seconds: 3600}}"))
	a, _ := autoscalerAwait(env, "arena", "Inactive")
	assert.Nil(t, autoscalerAwaitFleet(env, "arena", 1, 0).Status.Decision)

	env.Edit(a, func() { a.Spec.Policy.Schedule.Between.Start = metav1.NewTime(time.Now().Add(3 * time.Second)) })
	autoscalerAwaitFleet(env, "arena", 3, 0)
}

func TestAnInvalidPolicyDeepInAChainIsRefusedWithItsPath(t *testing.T) {
	env := testenv.Simulated(t)
	err := env.TryCreate(autoscalerObject(env, "a", "a", "type: Chain, chain: [{"+autoscalerBuffer(1)+"}, {type: Schedule, schedule: {policy: {type: Buffer}}}]", ""))
	assert.ErrorContains(t, err, "spec.policy.chain[1].schedule.policy.buffer: Required")
}

// autoscalerUnadmitted stores autoscalers as they are written, as an older version might have. It acts as one of
// Stadion's own accounts, whose writes skip the webhooks, with a right that it has in the test's namespace alone.
func autoscalerUnadmitted(env *testenv.Env, objects ...client.Object) {
	const namespace, account = "agones-system", names.AutoscalerService
	name := metav1.ObjectMeta{Name: "store-autoscalers"}
	env.Create(
		&rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: []string{autoscalingv1.GroupVersion.Group}, Resources: []string{"fleetautoscalers"}, Verbs: []string{"create"}}}},
		&rbacv1.RoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: account}}})
	config := rest.CopyConfig(env.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + account
	writer, err := client.New(config, client.Options{Mapper: env.Client.RESTMapper()})
	require.NoError(env.T, err)
	for _, object := range objects {
		testenv.Eventually(env.T, func(c *assert.CollectT) { require.NoError(c, writer.Create(env.T.Context(), object)) })
	}
}

func TestAutoscalersFromBeforeAnUpgradeWorkOrHarmOnlyThemselves(t *testing.T) {
	env := testenv.Simulated(t)
	env.ReadyFleet("untouched", 1)
	env.Create(testenv.Fleet("no-sync", 0), testenv.Fleet("empty-sync", 0))
	webhook := fmt.Sprintf("type: Webhook, webhook: {url: %q}", autoscalerServe(t, autoscalerKeepSpare(2)))
	bad := map[string]string{
		"no-block":    "type: Buffer",
		"empty-chain": "type: Chain",
		"nested":      "type: Schedule, schedule: {policy: {type: Wasm}}",
		"undecodable": "type: Buffer, buffer: {bufferSize: 2147483648, maxReplicas: 5}",
	}
	var objects []client.Object
	for name, policy := range bad {
		objects = append(objects, autoscalerObject(env, name, "untouched", policy, ""))
	}
	autoscalerUnadmitted(env, append(objects,
		autoscalerObject(env, "no-sync", "no-sync", webhook, ""), autoscalerObject(env, "empty-sync", "empty-sync", autoscalerBuffer(2), "sync: {}"))...)

	autoscalerAwaitFleet(env, "no-sync", 2, 0)
	autoscalerAwaitFleet(env, "empty-sync", 2, 0)
	stored, _ := autoscalerAwait(env, "no-sync", "Scaling")
	assert.Nil(t, stored.Spec.Sync, "the defaults are applied to a copy")
	for name := range bad {
		autoscalerAwait(env, name, "InvalidSpec")
	}
	assert.Nil(t, autoscalerAwaitFleet(env, "untouched", 1, 0).Status.Decision)

	mended, _ := autoscalerAwait(env, "no-block", "InvalidSpec")
	env.Edit(mended, func() { mended.Spec.Policy = autoscalingv1.Policy{ScheduledPolicy: stored.Spec.Policy.ScheduledPolicy} })
	autoscalerAwaitFleet(env, "untouched", 2, 0)
}
