package integration

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/integration/testenv"
)

func TestAnInvalidServerIsRefusedWithTheFieldsPathAloneAndInAFleet(t *testing.T) {
	env := testenv.Simulated(t)
	// A Pod is validated only after its account has been found.
	env.Await(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, func(*assert.CollectT) {})
	const game = `{name: game, image: example-game}`
	pod := func(spec string) string { return "template: {spec: {" + spec + "}}" }
	plain := pod("containers: [" + game + "]")
	for path, spec := range map[string]string{
		"ports[0].range":    "ports: [{containerPort: 1, range: unheard-of}], " + plain,
		"ports[0].hostPort": "ports: [{containerPort: 1, portPolicy: Static}], " + plain,
		"ports[10].range":   "ports: [" + strings.Repeat("{portPolicy: Passthrough, range: narrow},", 11) + "], " + plain,

		"template.spec.containers[0].image":     pod("containers: [{name: game}]"),
		"template.spec.containers[0].imagePull": pod("containers: [{name: game, image: game, imagePull: Never}]"),
		"template.spec.initContainers[0].name":  pod("containers: [" + game + "], initContainers: [{name: Not_A_Name, image: game}]"),
		"template.spec.hostname":                pod("containers: [" + game + "], hostname: a.b"),
		"template.spec.containers[0].volumeMounts[0].name": pod(
			"containers: [{name: game, image: game, volumeMounts: [{name: missing, mountPath: /data}]}]"),
	} {
		for kind, c := range map[string]struct{ spec, prefix string }{
			"GameServer": {spec, "spec."}, "Fleet": {"template: {spec: {" + spec + "}}", "spec.template.spec."},
		} {
			err := env.TryCreate(env.Object(fmt.Sprintf("{apiVersion: agones.dev/v1, kind: %s, metadata: {name: bad}, spec: {%s}}", kind, c.spec)))
			require.True(t, apierrors.IsInvalid(err), "%s %s: %v", kind, path, err)
			require.ErrorContains(t, err, c.prefix+path+":")
		}
	}
	require.Empty(t, env.Servers(""))
}

func TestServersStartInANewRestrictedNamespace(t *testing.T) {
	env := testenv.Simulated(t)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: env.Namespace}}
	env.Edit(namespace, func() { namespace.Labels["pod-security.kubernetes.io/enforce"] = "restricted" })
	env.ReadyFleet("compliant", 3, func(spec *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
		spec.Ports[0].PortPolicy = agonesv1.None
		pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
			RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}
	})
	for _, gs := range env.Servers(names.Ready) {
		require.Empty(t, gs.ManagedFields)
	}

	lax := testenv.GameServer("lax")
	env.Create(lax)
	require.Contains(t, requireEnded(env, lax, names.Error, names.CausePodRefused).Message, "violates PodSecurity")
}

func TestAWriteThatAPolicyDeniesHarmsOnlyItsCause(t *testing.T) {
	env := testenv.Process(t)
	frozen, open := env.ReadyServer("a-frozen"), env.ReadyServer("b-open")
	env.Edit(frozen, func() { frozen.Labels = map[string]string{"frozen": "true"} })
	env.Create(env.Object(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [agones.dev], apiVersions: [v1], operations: [UPDATE], resources: [gameservers]}]
  validations:
    - expression: "!has(object.metadata.labels) || object.metadata.labels.all(k, !k.endsWith('banned') && k != 'frozen')"
      message: not on this cluster`, env.Namespace)), env.Object(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, env.Namespace)))
	testenv.Eventually(t, func(c *assert.CollectT) {
		require.Error(c, env.Client.Patch(t.Context(), frozen, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll))
	})

	env.Say(open, "LABEL banned yes")
	env.Say(open, "LABEL fine yes")
	env.Await(open, func(c *assert.CollectT) {
		require.Equal(c, map[string]string{names.SDKPrefix + "fine": "yes"}, open.Labels)
	})
	request := env.Request(nil)
	request.Metadata = &allocation.MetaPatch{Labels: map[string]string{"banned": "yes"}}
	_, err := env.Allocator(0).Allocate(t.Context(), request)
	require.Equal(t, codes.InvalidArgument, status.Code(err), err)
	require.ErrorContains(t, err, "not on this cluster")
	require.Equal(t, open.Name, env.Allocate(nil).GameServerName)
}

func TestAServerWhoseTemplateIsRuinedStallsNothingAndCanBeDeleted(t *testing.T) {
	env := testenv.Simulated(t)
	ruined := env.ReadyServer("ruined")
	nonsense := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"stadion.dev/ledger":"[","stadion.dev/history":"7"}},
		"spec":{"template":{"spec":{"containers":"nonsense"}}}}`))
	require.NoError(t, env.Client.Patch(t.Context(), ruined, nonsense))
	env.ReadyServer("sound")
	env.Allocate(nil)
	env.Allocate(nil)
	env.Delete(ruined)
	env.AwaitGone(ruined)
}

func TestAWebhookThatHangsOnPodsStallsOnlyItsOwnNamespace(t *testing.T) {
	stuck := testenv.Simulated(t)
	var hanging, abandoned atomic.Int32
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil || *review.Request.DryRun {
			return
		}
		hanging.Add(1)
		select {
		case <-r.Context().Done():
			abandoned.Add(1)
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(webhook.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	stuck.Create(stuck.Object(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: hang.example.com
    clientConfig: {url: %[2]q, caBundle: %[3]s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30`, stuck.Namespace, webhook.URL, base64.StdEncoding.EncodeToString(ca))))
	testenv.Eventually(t, func(c *assert.CollectT) {
		probe := stuck.Object(`{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {containers: [{name: a, image: a}]}}`)
		probe.SetNamespace(stuck.Namespace)
		require.ErrorContains(c, stuck.Client.Create(t.Context(), probe, client.DryRunAll), "hang.example.com")
	})

	stuck.Create(testenv.Fleet("stuck", 33))
	stuck.AwaitServers(33, "")
	testenv.Eventually(t, func(c *assert.CollectT) { require.GreaterOrEqual(c, hanging.Load(), int32(32)) })
	stuck.Cluster.For(t).ReadyServer("sound")
	require.True(t, abandoned.Load() > 0 || hanging.Load() == 32, "a namespace took more than its share of the workers")
}
