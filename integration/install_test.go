package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/manifest"
)

func installFrom(env *testenv.Env, path string) {
	documents, err := manifest.ReadFile(path)
	require.NoError(env.T, err)
	for _, document := range documents {
		object := env.Object(string(document.JSON))
		object.SetNamespace(document.Namespace)
		if document.Kind == "CustomResourceDefinition" {
			object.SetLabels(map[string]string{"app": "agones", "heritage": "Helm"})
			object.SetAnnotations(nil)
		}
		require.NoError(env.T, env.Client.Create(env.T.Context(), object))
	}
}

func TestAdoptKeepsMatchesAndCredentialsAndPurgeThenRemovesThem(t *testing.T) {
	env := testenv.Private(t, nil, "--control-plane-only", "--nodes=none")
	stadion := func(args ...string) (string, error) {
		command := exec.CommandContext(t.Context(), testenv.Bin("stadion"), args...)
		command.Env = append(os.Environ(), "KUBECONFIG="+env.Kubeconfig)
		out, err := command.CombinedOutput()
		return string(out), err
	}
	succeeds := func(args ...string) string {
		out, err := stadion(args...)
		require.NoError(t, err, out)
		return out
	}
	fails := func(args ...string) string {
		out, err := stadion(args...)
		require.Error(t, err, out)
		return out
	}
	read := func(object client.Object) error {
		return env.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object)
	}
	installed := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "agones-system", Name: name} }

	assert.Contains(t, fails("adopt", "--yes"), "found nothing of Agones")
	definitions, err := filepath.Glob("../charts/crds/templates/*.yaml")
	require.NoError(t, err)
	for _, path := range append(definitions, "testdata/earlier-install.yaml") {
		installFrom(env, path)
	}
	match := env.Object(`{apiVersion: agones.dev/v1, kind: GameServer, metadata: {name: match, finalizers: [agones.dev/controller]},
  spec: {template: {spec: {containers: [{name: game, image: game}]}}}, status: {state: Allocated}}`)
	testenv.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, env.TryCreate(match)) })
	version := match.GetResourceVersion()
	controller := &appsv1.Deployment{ObjectMeta: installed("agones-controller")}

	assert.Contains(t, fails("adopt"), "dry-run")
	assert.Contains(t, fails("adopt", "--yes", "--namespace=default"), "--namespace=agones-system")
	assert.Contains(t, fails("adopt", "--yes", "--release=agones"), "name of Agones' release")
	assert.Contains(t, fails("purge", "--yes"), "still installed")
	assert.Contains(t, succeeds("adopt", "--dry-run"), "delete ValidatingWebhookConfiguration agones-validation-webhook")
	require.NoError(t, read(controller), "nothing so far may have changed anything")

	succeeds("adopt", "--yes")
	assert.ErrorContains(t, read(controller), "not found")
	assert.ErrorContains(t, read(&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "agones-controller:system:auth-delegator"}}), "not found")
	require.NoError(t, read(match))
	assert.Equal(t, version, match.GetResourceVersion())
	assert.NoError(t, read(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "agones-sdk"}}))
	certificate, record := &corev1.Secret{ObjectMeta: installed("allocator-tls")}, &corev1.Secret{ObjectMeta: installed("sh.helm.release.v1.agones.v1")}
	assert.NoError(t, read(certificate))
	require.NoError(t, read(record))
	assert.NotEqual(t, "helm", record.Labels["owner"])
	service := &corev1.Service{ObjectMeta: installed("agones-allocator")}
	require.NoError(t, read(service))
	assert.Equal(t, "stadion", service.Annotations["meta.helm.sh/release-name"])
	next := applycorev1.Service(service.Name, service.Namespace).WithSpec(applycorev1.ServiceSpec().
		WithSelector(map[string]string{"role": "next"}).WithPorts(applycorev1.ServicePort().WithPort(443)))
	assert.NoError(t, env.Client.Apply(t.Context(), next, client.FieldOwner("helm")), "Helm's apply must meet no conflict")
	assert.Contains(t, fails("adopt", "--yes"), "found nothing of Agones")

	assert.Contains(t, succeeds("purge", "--dry-run"), "end 1 GameServers and their Pods, 1 of them with a match")
	require.NoError(t, read(match))
	succeeds("purge", "--yes")
	assert.Error(t, read(match))
	assert.ErrorContains(t, read(certificate), "not found")
	assert.Contains(t, succeeds("purge", "--dry-run"), "these 0 steps")
}
