package integration

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/manifest/manifesttest"
)

// cliShaky runs the CLI over a link to the API server that breaks after so many writes. The last of them is made, but
// its reply is lost.
func cliShaky(env *testenv.Env) func(writes int64, args ...string) cliResult {
	target, err := url.Parse(env.Config.Host)
	require.NoError(env.T, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(env.Config)
	require.NoError(env.T, err)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	var left atomic.Int64
	link := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			if n := left.Add(-1); n <= 0 {
				if n == 0 {
					proxy.ServeHTTP(httptest.NewRecorder(), r)
				}
				http.Error(w, "the link broke", http.StatusBadGateway)
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	env.T.Cleanup(link.Close)
	empty := filepath.Join(env.T.TempDir(), "kubeconfig")
	require.NoError(env.T, os.WriteFile(empty, nil, 0o600))
	return func(writes int64, args ...string) cliResult {
		left.Store(writes)
		return cliFinish(exec.CommandContext(env.T.Context(), testenv.Bin("stadion"), append(args, "--kubeconfig", empty, "--server", link.URL)...))
	}
}

// cliStumble runs a command again and again, each time one write further, until its link no longer breaks.
func cliStumble(t *testing.T, run func(int64, ...string) cliResult, between func(last cliResult), args ...string) (last cliResult) {
	writes := int64(1)
	for range 100 {
		before := last
		if last = run(writes, args...); last.code != 1 {
			return last
		}
		require.Contains(t, last.stderr, "run the command again")
		between(last)
		// A run that got no further began with a write that it had made before.
		if writes++; last.stdout != before.stdout {
			writes = 1
		}
	}
	require.FailNow(t, "it never finished", last.stdout+last.stderr)
	return last
}

// These share a cluster of their own, since each costs seconds to start.
func TestCLIOnAClusterWithoutStadion(t *testing.T) {
	t.Parallel()
	const text = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  generateName: saved-\n  labels: {saved: 'true'}\ndata:\n  motd: |\n    zoë\n    won\n  port: '7'\n"
	forms, args := manifesttest.Forms(t, text), []string{"--control-plane-only", "--nodes=none"}
	for name, saved := range forms {
		path := filepath.Join(t.TempDir(), name+".yaml")
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		args = append(args, "--apply="+path)
	}
	env := testenv.Private(t, nil, args...)
	t.Run("stadion-dev has applied a file alike however it was saved", func(t *testing.T) {
		var applied corev1.ConfigMapList
		require.NoError(t, env.Client.List(t.Context(), &applied, client.HasLabels{"saved"}))
		require.Len(t, applied.Items, len(forms))
		for _, item := range applied.Items {
			assert.Equal(t, map[string]string{"motd": "zoë\nwon\n", "port": "7"}, item.Data)
		}
	})

	definitions, err := filepath.Glob("../charts/crds/templates/*.yaml")
	require.NoError(t, err)
	for _, path := range append(definitions, "testdata/earlier-install.yaml") {
		installFrom(env, path)
	}
	match := testenv.GameServer("match")
	match.Finalizers, match.Status.State = []string{names.Finalizer}, names.Allocated
	testenv.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, env.TryCreate(match)) })
	game, bystander := cliGamePod(env, "match", match), cliGamePod(env, "bystander", nil)
	untouched := func(t *testing.T, objects ...client.Object) {
		for _, object := range objects {
			now := object.DeepCopyObject().(client.Object)
			require.NoError(t, env.Client.Get(t.Context(), client.ObjectKeyFromObject(object), now))
			require.Equal(t, object.GetResourceVersion(), now.GetResourceVersion(), object.GetName())
		}
	}
	run := cliShaky(env)

	t.Run("adopt can be interrupted after any write", func(t *testing.T) {
		refusedAnother := false
		last := cliStumble(t, run, func(last cliResult) {
			untouched(t, match, game)
			if !refusedAnother && strings.Contains(last.stdout, "keep ") {
				run(0, "adopt", "--yes", "--namespace=default").failed(t, 1, "--namespace=agones-system")
				run(0, "adopt", "--yes", "--release=other").failed(t, 1, "--release=stadion")
				refusedAnother = true
			}
		}, "adopt", "--yes")
		require.True(t, refusedAnother)
		last.failed(t, 3, "install Stadion next")
		for _, path := range definitions {
			group, plural, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".yaml"), "_")
			definition := env.Object(fmt.Sprintf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s}}", plural, group))
			require.NoError(t, env.Client.Get(t.Context(), client.ObjectKeyFromObject(definition), definition))
			assert.Subset(t, definition.GetAnnotations(), map[string]string{"meta.helm.sh/release-name": "stadion", "helm.sh/resource-policy": "keep"})
		}
	})

	t.Run("purge can be interrupted after any write, and ends only games", func(t *testing.T) {
		require.NoError(t, env.Client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "agones-system", Name: "stadion-health-ca"}}))
		run(0, "purge", "--yes", "--namespace", env.Namespace).failed(t, 1, "every namespace")
		untouched(t, match, game)

		cliStumble(t, run, func(cliResult) {}, "purge", "--yes").ok(t)
		assert.True(t, apierrors.IsNotFound(env.Client.Get(t.Context(), client.ObjectKeyFromObject(game), &corev1.Pod{})))
		untouched(t, bystander)

		// What is left if the CRD goes before the Pods do.
		orphan := cliGamePod(env, "orphan", match)
		run(100, "purge", "--yes").ok(t)
		assert.True(t, apierrors.IsNotFound(env.Client.Get(t.Context(), client.ObjectKeyFromObject(orphan), &corev1.Pod{})))
		assert.Contains(t, run(0, "purge", "--dry-run").ok(t), "these 0 steps")
	})
}

// cliGamePod creates a Pod with a game's label.
func cliGamePod(env *testenv.Env, name string, owner *agonesv1.GameServer) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{names.RoleLabel: names.GameServerRole}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "game", Image: "game"}}},
	}
	if owner != nil {
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, agonesv1.GroupVersion.WithKind("GameServer"))}
	}
	testenv.Eventually(env.T, func(c *assert.CollectT) { assert.NoError(c, env.TryCreate(pod)) })
	return pod
}

func TestPurgeRefusesServicesThatRunOutsideTheCluster(t *testing.T) {
	cliRun(testenv.Simulated(t), "purge", "--dry-run").failed(t, 1, "still installed")
}
