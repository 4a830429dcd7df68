package v1

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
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

func TestEachLimitOfARequestHoldsExactly(t *testing.T) {
	type spec = GameServerAllocationSpec
	for _, c := range []struct {
		field string
		limit int
		grow  func(s *spec, size int)
	}{
		{"spec.selectors", MaxSelectors, func(s *spec, size int) { s.Selectors = make([]GameServerSelector, size) }},
		{"spec.selectors", MaxSelectors, func(s *spec, size int) { s.Preferred = make([]GameServerSelector, size-1) }},
		{"spec.priorities", MaxPriorities, func(s *spec, size int) {
			s.Priorities = slices.Repeat([]agonesv1.Priority{{Type: agonesv1.PriorityList, Key: "a"}}, size)
		}},
		{"spec.requestKey", MaxKeyBytes, func(s *spec, size int) { s.RequestKey = strings.Repeat("k", size) }},
		{"spec.waitSeconds", MaxWaitSeconds, func(s *spec, size int) { s.WaitSeconds = int32(size) }},
		{"spec.lists[a].capacity", names.MaxListCapacity, func(s *spec, size int) { s.Lists = map[string]ListAction{"a": {Capacity: new(int64(size))}} }},
		{"spec.metadata", MaxTerms, func(s *spec, size int) {
			s.Metadata = Metadata{Labels: map[string]string{}, Annotations: map[string]string{"a": ""}}
			for i := range size - 1 {
				s.Metadata.Labels[strconv.Itoa(i)] = ""
			}
		}},
	} {
		faults := func(size int) (fields []string) {
			var allocation GameServerAllocation
			c.grow(&allocation.Spec, size)
			allocation.Default()
			for _, err := range allocation.Validate() {
				fields = append(fields, err.Field)
			}
			return fields
		}
		assert.Empty(t, faults(c.limit), c.field)
		assert.Equal(t, []string{c.field}, faults(c.limit+1))
	}
}
