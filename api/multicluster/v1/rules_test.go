package v1

import (
	"slices"
	"strings"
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

func TestEachLimitOfAPolicyHoldsExactly(t *testing.T) {
	for path, info := range map[string]func(excess int) ClusterConnectionInfo{
		"allocationEndpoints": func(excess int) ClusterConnectionInfo {
			return ClusterConnectionInfo{AllocationEndpoints: slices.Repeat([]string{"a"}, MaxEndpoints+excess)}
		},
		"allocationEndpoints[0]": func(excess int) ClusterConnectionInfo {
			return ClusterConnectionInfo{AllocationEndpoints: []string{strings.Repeat("a", MaxNameBytes+excess)}}
		},
		"clusterName": func(excess int) ClusterConnectionInfo {
			return ClusterConnectionInfo{ClusterName: strings.Repeat("a", MaxNameBytes+excess)}
		},
	} {
		var policy GameServerAllocationPolicy
		policy.Spec.ConnectionInfo = info(0)
		assert.Empty(t, policy.Validate(), path)
		policy.Spec.ConnectionInfo = info(1)
		errs := policy.Validate()
		require.Len(t, errs, 1, path)
		assert.Equal(t, "spec.connectionInfo."+path, errs[0].Field)
	}
}
