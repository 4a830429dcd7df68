package charts_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"stadion.dev/stadion/charts"
)

// These tests have neither operator's schemas. They check that the objects hold the intended fields and no others,
// and that what they refer to is in the release.

var services = []string{"stadion-health", "stadion-fleet", "stadion-autoscaler", "stadion-allocator"}

func strictSpec[Spec any](t *testing.T, objects rendered, key, apiVersion string) Spec {
	require.Equal(t, apiVersion, objects[key].APIVersion, key)
	var object struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta
		Spec     Spec
	}
	require.NoError(t, yaml.UnmarshalStrict(objects[key].JSON, &object), key)
	return object.Spec
}

func TestEachServiceMonitorFindsOneMetricsPort(t *testing.T) {
	objects := render(t, charts.Umbrella, "global.serviceMonitor.enabled=true", "global.serviceMonitor.labels.release=prometheus")
	for _, name := range services {
		spec := strictSpec[struct {
			Selector        metav1.LabelSelector
			PodTargetLabels []string
			Endpoints       []struct {
				Port, Interval string
				HonorLabels    bool
			}
		}](t, objects, "ServiceMonitor "+name, "monitoring.coreos.com/v1")
		assert.Equal(t, "prometheus", get[metav1.PartialObjectMetadata](t, objects, "ServiceMonitor "+name).Labels["release"])
		require.Len(t, spec.Endpoints, 1)
		assert.True(t, spec.Endpoints[0].HonorLabels)

		var scraped []int32
		for _, service := range all[corev1.Service](t, objects, "Service") {
			for _, port := range service.Spec.Ports {
				if port.Name == spec.Endpoints[0].Port && labels.SelectorFromSet(spec.Selector.MatchLabels).Matches(labels.Set(service.Labels)) {
					scraped = append(scraped, port.TargetPort.IntVal)
				}
			}
		}
		require.Len(t, scraped, 1, name)
		assert.Contains(t, get[appsv1.Deployment](t, objects, "Deployment "+name).Spec.Template.Spec.Containers[0].Ports,
			corev1.ContainerPort{Name: "metrics", ContainerPort: scraped[0], Protocol: corev1.ProtocolTCP})
	}
}

func TestEachCertificateHasTheNamesThatAreDialledAndASecretThatItsServiceReads(t *testing.T) {
	objects := render(t, charts.Umbrella, "global.certManager.issuerRef.name=internal", "global.certManager.issuerRef.kind=ClusterIssuer",
		"allocator.tls.issuerRef.name=public", "allocator.tls.hosts={games.example.com,192.0.2.1,2001:db8::1}")
	type certificate struct {
		SecretName            string
		IssuerRef             struct{ Name, Kind string }
		PrivateKey            struct{ Algorithm string }
		DNSNames, IPAddresses []string
	}
	read := func(secret, service string) certificate {
		spec := strictSpec[certificate](t, objects, "Certificate "+secret, "cert-manager.io/v1")
		assert.Equal(t, secret, spec.SecretName)
		assert.True(t, slices.ContainsFunc(get[rbacv1.Role](t, objects, "Role "+service).Rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.ResourceNames, secret) && slices.Contains(rule.Verbs, "watch")
		}), secret)
		return spec
	}
	for _, name := range services {
		spec := read(name+"-tls", name)
		assert.Equal(t, "ClusterIssuer internal", spec.IssuerRef.Kind+" "+spec.IssuerRef.Name)
		assert.Equal(t, []string{name, name + ".agones-system.svc"}, spec.DNSNames, "its peers dial the first, and the API server the second")
	}
	public := read("allocator-tls", "stadion-allocator")
	assert.Equal(t, "public", public.IssuerRef.Name)
	assert.Subset(t, public.DNSNames, []string{"agones-allocator", "games.example.com"})
	assert.Equal(t, []string{"192.0.2.1", "2001:db8::1"}, public.IPAddresses)
}
