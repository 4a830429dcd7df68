package v1

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestAWindowThatReachesBackToASkippedDayIsOpen(t *testing.T) {
	now := time.Date(2027, time.January, 2, 0, 0, 0, 0, time.UTC)
	// Samoa had no 30 December 2011.
	duration := now.Sub(time.Date(2011, time.December, 20, 0, 0, 0, 0, time.UTC))
	schedule := SchedulePolicy{ActivePeriod: ActivePeriod{Timezone: "Pacific/Apia", StartCron: "0 0 5 * *", Duration: duration.String()}}
	table, errs := schedule.Timetable(field.NewPath("schedule"))
	require.Empty(t, errs)

	active, next := table.At(now)
	assert.True(t, active)
	assert.Zero(t, next)
}

func TestACronWithNoMinuteOrHourIsRefusedWithoutASearch(t *testing.T) {
	for _, text := range []string{", * * * *", "* , * * *"} {
		_, err := parseCron(text, time.UTC)
		assert.ErrorContains(t, err, "names no time of day")
	}
}
