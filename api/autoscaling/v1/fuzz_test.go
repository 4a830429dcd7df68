package v1

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"stadion.dev/stadion/internal/fuzzcap"
)

func assertNamesCauses(t *testing.T, faults field.ErrorList) {
	for _, fault := range faults {
		assert.Regexp(t, `^spec`, fault.Field)
		assert.NotEmpty(t, fault.ErrorBody())
	}
}

func FuzzFleetAutoscaler(f *testing.F) {
	for _, policy := range []string{
		buffer,
		`type: List, list: {key: a, bufferSize: 10%, minCapacity: 1, maxCapacity: 9223372036854775807}`,
		`type: Webhook, webhook: {url: "https://user:word@hook.games.svc:8443/a?b", caBundle: YQ==}`,
		`type: Chain, chain: [{id: a, type: Wasm, wasm: {from: {url: {service: {name: a}}}}}, {` +
			schedule(`between: {end: "2999-01-01T00:00:00Z"}, activePeriod: {timezone: Europe/Paris, startCron: "0 18 * * 5", duration: 2h}`) + `}]`,
	} {
		seed, err := yaml.YAMLToJSON([]byte(`{spec: {fleetName: f, sync: {}, policy: {` + policy + `}}}`))
		require.NoError(f, err)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Run(t, func() {
			var a FleetAutoscaler
			if json.Unmarshal(data, &a) != nil {
				require.False(t, json.Valid(data), "any JSON is taken, so that one object cannot fail a list")
				return
			}
			a.Default()
			faults, calls := a.Validate(), a.Spec.Policy.Calls()
			if assertNamesCauses(t, faults); len(faults) > 0 {
				return
			}
			assert.Positive(t, a.Spec.Sync.FixedInterval.Seconds)
			for _, call := range calls {
				_, name := call.Endpoint.Target()
				assert.NotEmpty(t, name)
			}
		})
	})
}

func FuzzSchedule(f *testing.F) {
	f.Add("Europe/Paris", "30 2 * * *", "1h", uint32(0))
	f.Add("Pacific/Apia", "0 0 29 2 *", "43799h", uint32(1e9))
	f.Add("America/Santiago", "*/7 0-3,23 1-9 sep sun", "1ns", uint32(5e7))
	f.Add("Australia/Lord_Howe", "@yearly", "90m", uint32(7))
	f.Add("../x", "@every 1s", "-1s", uint32(7))
	f.Fuzz(func(t *testing.T, zone, cron, duration string, seconds uint32) {
		fuzzcap.Run(t, func() {
			policy := SchedulePolicy{ActivePeriod: ActivePeriod{Timezone: zone, StartCron: cron, Duration: duration}}
			table, faults := policy.Timetable(field.NewPath("spec"))
			if assertNamesCauses(t, faults); len(faults) > 0 {
				return
			}
			now := time.Date(2026, time.January, 1, 0, 0, int(seconds/4), 0, time.UTC)
			_, next := table.At(now)
			assert.True(t, next.IsZero() || next.After(now), "a time that has passed would wake the autoscaler without end: %s", next)
		})
	})
}
