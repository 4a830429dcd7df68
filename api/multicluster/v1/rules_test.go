package v1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestPolicyValidationNamesEachField(t *testing.T) {
	for spec, want := range map[string]string{
		`connectionInfo: {namespace: games, allocationEndpoints: ["a.example:443"]}`: "",
		`weight: -1`:                                  "spec.weight",
		`priority: 2147483648`:                        "spec",
		`connectionInfo: {namespace: Games}`:          "spec.connectionInfo.namespace",
		`connectionInfo: {serverCa: YQ==}`:            "spec.connectionInfo.serverCa",
		`connectionInfo: {allocationEndpoints: [""]}`: "spec.connectionInfo.allocationEndpoints[0]",
	} {
		var policy GameServerAllocationPolicy
		require.NoError(t, yaml.Unmarshal([]byte("spec: {"+spec+"}"), &policy))
		var got string
		for _, err := range policy.Validate() {
			got += err.Field
		}
		assert.Equal(t, want, got, spec)
	}
}
