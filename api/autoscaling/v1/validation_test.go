package v1

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

const buffer = `type: Buffer, buffer: {bufferSize: 2, maxReplicas: 5}`

func withPolicy(t *testing.T, policy string) *FleetAutoscaler {
	t.Helper()
	var a FleetAutoscaler
	require.NoError(t, yaml.Unmarshal([]byte(`{metadata: {uid: u}, spec: {fleetName: f, policy: {`+policy+`}}}`), &a))
	return &a
}

func causes(errs field.ErrorList) string {
	var list []string
	for _, err := range errs {
		list = append(list, strings.TrimPrefix(string(err.Type), "FieldValue")+" "+strings.TrimPrefix(err.Field, "spec.policy."))
	}
	return strings.Join(list, ", ")
}

func schedule(times string) string {
	return `type: Schedule, schedule: {` + times + `, policy: {` + buffer + `}}`
}

func TestAnInvalidPolicyIsRefusedWithItsPathAtAnyDepth(t *testing.T) {
	for _, test := range []struct{ policy, want string }{
		{buffer, ""},
		{`type: Buffer`, "Required buffer"},
		{`type: Guess`, "NotSupported type"},
		{`type: Buffer, buffer: {bufferSize: 0, minReplicas: 6, maxReplicas: 5}`, "Invalid buffer.minReplicas, Invalid buffer.bufferSize"},
		{`type: Buffer, buffer: {bufferSize: 6, minReplicas: 1, maxReplicas: 5}`, "Invalid buffer.maxReplicas, Invalid buffer.minReplicas"},
		{`type: Buffer, buffer: {bufferSize: 100%, maxReplicas: 5}`, "Invalid buffer.bufferSize, Invalid buffer.minReplicas"},
		{`type: Buffer, buffer: {bufferSize: 1.5, maxReplicas: 5}`, "Invalid spec"},
		{`type: Counter, counter: {key: a, bufferSize: 99%, minCapacity: 1, maxCapacity: 5}`, ""},
		{`type: Counter, list: {key: a, bufferSize: 1, maxCapacity: 5}`, "Required counter"},
		{`type: List, list: {bufferSize: 9, maxCapacity: 5}`, "Invalid list.maxCapacity, Required list.key"},
		{`type: Webhook, webhook: {service: {name: hook}}`, ""},
		{`type: Webhook, webhook: {}`, "Required webhook"},
		{`type: Webhook, webhook: {url: "http://a.example", service: {name: hook}}`, "Duplicate webhook.url"},
		{`type: Webhook, webhook: {url: "a.example/scale", caBundle: YQ==}`, "Invalid webhook.url, Invalid webhook.caBundle"},
		{`type: Webhook, webhook: {service: {name: "a.example/#"}}`, "Invalid webhook.service.name"},
		{`type: Wasm, wasm: {from: {}}`, "Required wasm.from"},
		{`type: Wasm, wasm: {from: {url: {url: "ftp://a.example"}}}`, "Invalid wasm.from.url.url"},
		{schedule(`activePeriod: {timezone: Europe/Paris, startCron: "@daily", duration: 90m}`), ""},
		{schedule(`activePeriod: {timezone: Mars, startCron: "TZ=UTC", duration: -1h}`), "Invalid schedule.activePeriod.timezone, Invalid schedule.activePeriod.startCron, Invalid schedule.activePeriod.duration"},
		{schedule(`activePeriod: {startCron: "@every 1h"}`), "Invalid schedule.activePeriod.startCron"},
		{schedule(`activePeriod: {startCron: "0 0 30 2 *"}`), "Invalid schedule.activePeriod.startCron"},
		{schedule(`between: {start: "2999-01-02T00:00:00Z", end: "2999-01-01T00:00:00Z"}`), "Invalid schedule.between"},
		{schedule(`between: {end: "2001-01-01T00:00:00Z"}`), "Invalid schedule.between.end"},
		{`type: Schedule, schedule: {policy: {type: Schedule}}`, "Invalid schedule.policy.type"},
		{`type: Schedule, schedule: {policy: {type: Buffer, buffer: {bufferSize: 4, minReplicas: 3, maxReplicas: 7}}}`, ""},
		{`type: Schedule, schedule: {policy: {type: List, list: {key: a, bufferSize: 10%, maxCapacity: 7}}}`, ""},
		{`type: Schedule, schedule: {policy: {type: Buffer, buffer: {bufferSize: 4, minReplicas: 8, maxReplicas: 7}}}`, "Invalid schedule.policy.buffer.minReplicas"},
		{`type: Chain`, "Required chain"},
		{`type: Chain, chain: [{` + buffer + `}, {` + buffer + `}]`, ""},
		{`type: Chain, chain: [{id: a, ` + buffer + `}, {id: a, type: Chain}]`, "Invalid chain, Invalid chain[1].type"},
		{`type: Chain, chain: [{` + buffer + `}, {type: Schedule, schedule: {policy: {type: Buffer}}}]`, "Required chain[1].schedule.policy.buffer"},
	} {
		assert.Equal(t, test.want, causes(withPolicy(t, test.policy).Validate()), test.policy)
	}
}

func TestAScheduleThatHasEndedBlocksNoEdit(t *testing.T) {
	old := withPolicy(t, schedule(`between: {end: "2001-01-01T00:00:00Z"}`))
	edited := withPolicy(t, `type: Chain, chain: [{`+schedule(`between: {end: "2001-01-01T00:00:00Z"}`)+`}, {`+buffer+`}]`)
	assert.Empty(t, old.ValidateStored())
	assert.Empty(t, edited.ValidateUpdate(old))
	assert.NotEmpty(t, withPolicy(t, schedule(`between: {end: "2002-01-01T00:00:00Z"}`)).ValidateUpdate(old))
}

func TestSyncDefaultsToThirtySeconds(t *testing.T) {
	a := withPolicy(t, buffer)
	a.Default()
	assert.Equal(t, &Sync{Type: FixedInterval, FixedInterval: FixedIntervalSync{Seconds: 30}}, a.Spec.Sync)
	a.Spec.Sync.FixedInterval.Seconds = -1
	assert.Equal(t, "Invalid spec.sync.fixedInterval.seconds", causes(a.Validate()))
}

func TestATimetableSaysWhenItAppliesAndWhenThatChanges(t *testing.T) {
	const evenings = `activePeriod: {timezone: Europe/Paris, startCron: "0 18 * * *", duration: 2h}`
	at := func(text string) time.Time {
		parsed, _ := time.Parse("2006-01-02 15:04:05", "2030-"+text)
		return parsed
	}
	for _, test := range []struct {
		times, now string
		active     bool
		next       string
	}{
		{evenings, "03-30 16:58:29", false, "03-30 16:58:30"},
		{evenings, "03-30 16:58:30", true, "03-30 19:00:00"},
		{evenings, "03-30 18:59:59", true, "03-30 19:00:00"},
		{evenings, "03-30 19:00:00", false, "03-31 15:58:30"}, // Summer time begins in between.
		{evenings + `, between: {end: "2030-03-30T18:00:00Z"}`, "03-30 17:30:00", true, "03-30 18:00:00"},
		{evenings + `, between: {end: "2030-03-30T18:00:00Z"}`, "03-30 18:00:00", false, ""},
		{evenings + `, between: {start: "2030-03-30T18:00:00Z"}`, "03-30 17:30:00", false, "03-30 18:00:00"},
		{`activePeriod: {startCron: "0 18 * * *"}`, "03-30 01:00:00", true, ""},
		{`activePeriod: {startCron: "* * * * *", duration: 1h}`, "03-30 01:00:00", true, "03-30 01:01:00"},
	} {
		table, errs := withPolicy(t, schedule(test.times)).Spec.Policy.Schedule.Timetable(nil)
		require.Empty(t, errs)
		active, next := table.At(at(test.now))
		assert.Equal(t, test.active, active, test)
		assert.Equal(t, at(test.next), next.UTC(), test)
	}
}
