package v1

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func defaulted(t *testing.T, spec string) *GameServerAllocation {
	t.Helper()
	var allocation GameServerAllocation
	require.NoError(t, yaml.UnmarshalStrict([]byte("spec: {"+spec+"}"), &allocation))
	allocation.Default()
	return &allocation
}

func TestTheOlderSelectorsAreUsedOnlyWithoutTheNewer(t *testing.T) {
	const older = `preferred: [{gameServerState: Allocated}], required: {matchLabels: {a: b}}`
	assert.Equal(t, defaulted(t, `selectors: [{gameServerState: Allocated}, {gameServerState: Ready, matchLabels: {a: b}}]`).Spec.Selectors, defaulted(t, older).Spec.Selectors)
	assert.Equal(t, []GameServerSelector{{GameServerState: "Ready"}}, defaulted(t, older+`, selectors: [{}]`).Spec.Selectors)
}

func TestAllocationValidationNamesEachField(t *testing.T) {
	for spec, want := range map[string]string{
		`priorities: [{type: List, key: a}], counters: {a: {action: Increment, amount: 1}}`: "",
		`scheduling: Random`:                                       "spec.scheduling",
		`selectors: [{matchLabels: {"a b": c}}]`:                   "spec.selectors[0].labelSelector",
		`selectors: [{}], required: {gameServerState: Reserved}`:   "spec.required.gameServerState",
		`selectors: [{counters: {a: {minCount: 2, maxCount: 1}}}]`: "spec.selectors[0].counters[a]",
		`selectors: [{lists: {a: {minAvailable: -1}}}]`:            "spec.selectors[0].lists[a].minAvailable",
		`priorities: [{type: List}]`:                               "spec.priorities[0]",
		`counters: {a: {amount: 1}}`:                               "spec.counters[a]",
		`counters: {a: {action: Double, amount: 1}}`:               "spec.counters[a].action",
		`lists: {a: {capacity: 1001}}`:                             "spec.lists[a].capacity",
		`metadata: {labels: {a: "b c"}}`:                           "spec.metadata.labels",
		`waitSeconds: -1`:                                          "spec.waitSeconds",
	} {
		var got string
		for _, err := range defaulted(t, spec).Validate() {
			got += err.Field
		}
		assert.Equal(t, want, got, spec)
	}
}

func TestTheWorkThatOneRequestCanAskForIsLimited(t *testing.T) {
	for spec, path := range map[string]string{
		`selectors: [{matchExpressions: [{key: a, operator: NotIn, values: [VALUES]}]}]`: "spec.selectors",
		`required: {matchExpressions: [{key: a, operator: In, values: [VALUES]}]}`:       "spec.selectors",
		`lists: {a: {addValues: [VALUES]}}`:                                              "spec.lists",
		`lists: {a: {deleteValues: [VALUES]}}`:                                           "spec.lists",
	} {
		assert.Empty(t, defaulted(t, strings.Replace(spec, "VALUES", strings.Repeat("v,", MaxTerms-1), 1)).Validate(), spec)
		errs := defaulted(t, strings.Replace(spec, "VALUES", strings.Repeat("v,", MaxTerms), 1)).Validate()
		require.Len(t, errs, 1, spec)
		assert.Equal(t, path, errs[0].Field)
	}
}
