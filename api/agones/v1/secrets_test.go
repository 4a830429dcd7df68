package v1_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

func TestATemplateMayNotNameTheAllocatorsClientSecret(t *testing.T) {
	fleetWith := func(fields, secret string) *agonesv1.Fleet {
		if !strings.HasPrefix(fields, "containers") {
			fields += ", containers: [{name: game}]"
		}
		var fleet agonesv1.Fleet
		require.NoError(t, yaml.Unmarshal([]byte("spec: {template: {spec: {template: {spec: {"+strings.ReplaceAll(fields, "$", secret)+"}}}}}"), &fleet))
		fleet.Default()
		return &fleet
	}
	for path, fields := range map[string]string{ //nolint:gosec // These are the paths of fields.
		"volumes[1].secret.secretName":                     "volumes: [{name: a, configMap: {name: $}}, {name: b, secret: {secretName: $}}]",
		"volumes[0].projected.sources[0].secret.name":      "volumes: [{name: a, projected: {sources: [{secret: {name: $}}]}}]",
		"volumes[0].csi.nodePublishSecretRef.name":         "volumes: [{name: a, csi: {nodePublishSecretRef: {name: $}}}]",
		"volumes[0].flexVolume.secretRef.name":             "volumes: [{name: a, flexVolume: {secretRef: {name: $}}}]",
		"volumes[0].azureFile.secretName":                  "volumes: [{name: a, azureFile: {secretName: $}}]",
		"imagePullSecrets[0].name":                         "imagePullSecrets: [{name: $}]",
		"containers[0].env[0].valueFrom.secretKeyRef.name": "containers: [{name: game, env: [{name: $, valueFrom: {secretKeyRef: {name: $}}}]}]",
		"initContainers[0].envFrom[0].secretRef.name":      "initContainers: [{name: a, envFrom: [{secretRef: {name: $}}]}]",
		"ephemeralContainers[0].envFrom[0].secretRef.name": "ephemeralContainers: [{name: a, envFrom: [{secretRef: {name: $}}]}]",
	} {
		own, fleet := fleetWith(fields, "own"), fleetWith(fields, "allocator-client.default")
		require.Empty(t, own.Validate(), path)
		faults := fleet.Validate()
		require.Len(t, faults, 1, path)
		require.Equal(t, "spec.template.spec.template.spec."+path, faults[0].Field)
		require.Equal(t, faults, fleet.ValidateUpdate(own))
		require.Len(t, (&agonesv1.GameServer{Spec: fleet.Spec.Template.Spec}).Validate(), 1, path)

		scaled := fleet.DeepCopy()
		scaled.Spec.Replicas++
		require.Empty(t, scaled.ValidateUpdate(fleet), path)
	}
}
