package charts_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stadion.dev/stadion/charts"
)

var parts = []string{"crds", "sidecar", "health", "fleet", "autoscaler", "allocator", "ping"}

// everything turns on each optional object.
var everything = []string{
	"global.serviceMonitor.enabled=true", "global.certManager.issuerRef.name=internal", "allocator.tls.issuerRef.name=public",
	"sidecar.egress.namespaces={games}", "allocator.multiCluster.secretNamespaces={a,b}",
}

func TestEveryRenderWithEveryHelmIsTheSame(t *testing.T) {
	first := render(t, charts.Umbrella, everything...)
	for _, helm := range helms(t) {
		text, err := template(helm, charts.Umbrella, everything...)
		require.NoError(t, err)
		assert.Equal(t, first, parse(t, text), helm)
	}
}

func TestNoSecretOrCABundleIsRendered(t *testing.T) {
	for key, document := range render(t, charts.Umbrella, everything...) {
		assert.NotEqual(t, "Secret", document.Kind, key)
		if document.Kind != "CustomResourceDefinition" {
			assert.NotContains(t, string(document.JSON), "caBundle", key)
		}
	}
}

func TestChartsAsReleasesOfTheirOwnMakeUpTheUmbrella(t *testing.T) {
	union := rendered{}
	for _, chart := range parts {
		for key, document := range render(t, chart) {
			require.NotContains(t, union, key, "two releases would own it")
			union[key] = document
		}
	}
	assert.Equal(t, render(t, charts.Umbrella), union)
}

func TestEmbeddedUmbrellaRendersAsTheCheckoutDoes(t *testing.T) {
	files, err := charts.Files(charts.Umbrella)
	require.NoError(t, err)
	dir := t.TempDir()
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, file.Data, 0o644))
	}
	assert.Equal(t, render(t, charts.Umbrella), render(t, dir))
}

func TestUninstallKeepsTheCRDsWhichFitAClientSideApply(t *testing.T) {
	objects := render(t, "crds")
	require.Len(t, objects, 5)
	for key, document := range objects {
		assert.Equal(t, "keep", get[metav1.PartialObjectMetadata](t, objects, key).Annotations["helm.sh/resource-policy"], key)
		assert.Less(t, len(document.JSON), 256<<10, "%s must fit in an annotation", key)
	}
}

func TestBothWaysToUninstallKeepHealthsServiceAndNoOther(t *testing.T) {
	var byHelm, byLabel []string
	for _, service := range all[corev1.Service](t, render(t, charts.Umbrella), "Service") {
		if service.Annotations["helm.sh/resource-policy"] == "keep" {
			byHelm = append(byHelm, service.Name)
		}
		if service.Labels["app.kubernetes.io/part-of"] != "stadion" {
			byLabel = append(byLabel, service.Name)
		}
	}
	assert.Equal(t, []string{"stadion-health"}, byHelm)
	assert.Equal(t, []string{"stadion-health"}, byLabel)
}

func TestDefaultsSurviveTheLossOfAnyOnePod(t *testing.T) {
	objects := render(t, charts.Umbrella)
	for _, name := range []string{"stadion-health", "stadion-fleet", "stadion-autoscaler", "stadion-allocator", "stadion-ping"} {
		spec := get[appsv1.Deployment](t, objects, "Deployment "+name).Spec
		assert.GreaterOrEqual(t, *spec.Replicas, int32(2), name)
		assert.Zero(t, spec.Strategy.RollingUpdate.MaxUnavailable.IntValue(), name)
		assert.NotEmpty(t, spec.Template.Spec.TopologySpreadConstraints, name)
		assert.NotNil(t, spec.Template.Spec.Containers[0].ReadinessProbe, name)
		assert.Contains(t, slices.Collect(maps.Keys(objects)), "PodDisruptionBudget "+name)
	}
}

func TestOnlyHealthMayChangeAGameServerAndTheAllocatorMayNotSeeOne(t *testing.T) {
	verbs := map[string][]string{}
	for _, role := range all[rbacv1.ClusterRole](t, render(t, charts.Umbrella), "ClusterRole") {
		for _, rule := range role.Rules {
			assert.NotContains(t, slices.Concat(rule.Verbs, rule.Resources, rule.APIGroups), "*", role.Name)
			if slices.Contains(rule.Resources, "gameservers") {
				verbs[role.Name] = append(verbs[role.Name], rule.Verbs...)
			}
		}
	}
	assert.ElementsMatch(t, []string{"stadion-health", "stadion-fleet", "agones-sdk"}, slices.Collect(maps.Keys(verbs)))
	assert.ElementsMatch(t, []string{"get", "list", "watch", "create"}, verbs["stadion-fleet"])
}

func TestClientsFindAgonesServices(t *testing.T) {
	objects := render(t, charts.Umbrella)
	for name, port := range map[string]int32{"agones-allocator": 443, "agones-ping-http-service": 80, "agones-ping-udp-service": 50000} {
		spec := get[corev1.Service](t, objects, "Service "+name).Spec
		assert.Equal(t, corev1.ServiceTypeLoadBalancer, spec.Type, name)
		assert.Equal(t, port, spec.Ports[0].Port, name)
	}
}

func TestValuesReachTheirPrograms(t *testing.T) {
	objects := render(t, charts.Umbrella, "global.image.registry=example.com/games", "global.image.tag=v7", "sidecar.image.tag=v6",
		"health.portRanges.voice.min=9000", "health.portRanges.voice.max=9100", "allocator.redis.addresses={a:6379,b:6379}",
		"allocator.redis.mode=cluster", "allocator.apiService.enabled=false", "ping.enabled=false")
	container := func(name string) corev1.Container {
		return get[appsv1.Deployment](t, objects, "Deployment "+name).Spec.Template.Spec.Containers[0]
	}
	assert.Equal(t, "example.com/games/health:v7", container("stadion-health").Image)
	assert.Equal(t, "example.com/games/sidecar:v6", get[corev1.ConfigMap](t, objects, "ConfigMap stadion-sidecar").Data["image"])
	assert.Subset(t, container("stadion-health").Args, []string{"--port-range=default=7000-8000", "--port-range=voice=9000-9100"})
	assert.Subset(t, container("stadion-allocator").Args, []string{"--redis=a:6379,b:6379", "--redis-mode=cluster"})
	for _, key := range []string{"Deployment stadion-redis", "APIService v1.allocation.agones.dev", "Deployment stadion-ping"} {
		assert.NotContains(t, slices.Collect(maps.Keys(objects)), key)
	}
}

func TestTracingValuesBecomeVariablesUnlessThoseAreGiven(t *testing.T) {
	otlp := func(objects rendered, chart string) (found []string) {
		for _, variable := range get[appsv1.Deployment](t, objects, "Deployment stadion-"+chart).Spec.Template.Spec.Containers[0].Env {
			if name, ok := strings.CutPrefix(variable.Name, "OTEL_EXPORTER_OTLP_"); ok {
				found = append(found, name+"="+variable.Value)
			}
		}
		return found
	}
	assert.Empty(t, otlp(render(t, charts.Umbrella), "health"))

	objects := render(t, charts.Umbrella, "global.tracing.endpoint=http://all:4317", "global.tracing.protocol=grpc",
		"fleet.env[0].name=OTEL_EXPORTER_OTLP_ENDPOINT", "fleet.env[0].value=http://own:4317")
	for _, chart := range []string{"health", "autoscaler", "allocator"} {
		assert.Equal(t, []string{"ENDPOINT=http://all:4317", "PROTOCOL=grpc"}, otlp(objects, chart), chart)
	}
	assert.Equal(t, []string{"ENDPOINT=http://own:4317", "PROTOCOL=grpc"}, otlp(objects, "fleet"))
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for setting, mention := range map[string]string{
		"health.replica=3":                     "replica",
		"agones.featureGates=A":                "agones",
		"global.image.tags=x":                  "tags",
		"global.tracing.endpoint=host:4318":    "endpoint",
		"global.tracing.endpoint=http://a:b@c": "endpoint",
		"global.tracing.protocol=http/json":    "protocol",
		"fleet.logLevel=loud":                  "logLevel",
		"allocator.tls.mode=off":               "mode",
		"health.portRanges.default.min=9000":   "min is above max",
		"health.portRanges.default.max=0":      "max",
		"allocator.redis.passwordSecret=":      "passwordSecret",
	} {
		for _, helm := range helms(t) {
			_, err := template(helm, charts.Umbrella, setting)
			assert.ErrorContains(t, err, mention, setting)
		}
	}
}
