package v1

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Lead is how long before its cron time a window opens, so that its servers are Ready when it begins.
const Lead = 90 * time.Second

// longestGap is more than the time between two openings of any window, even one on 29 February.
const longestGap = 5 * 365 * 24 * time.Hour

// Timetable says when a SchedulePolicy applies.
//
// +kubebuilder:object:generate=false
type Timetable struct {
	start, end time.Time
	// opens is nil if the window is always open.
	opens    cron.Schedule
	duration time.Duration
}

// Timetable parses the schedule's times. The errors are reported under path.
func (p *SchedulePolicy) Timetable(path *field.Path) (table Timetable, errs field.ErrorList) {
	table.start, table.end = p.Between.Start.Time, p.Between.End.Time
	if !table.end.IsZero() && table.end.Before(table.start) {
		errs = append(errs, field.Invalid(path.Child("between"), field.OmitValueType{}, "end is before start"))
	}
	period, path := p.ActivePeriod, path.Child("activePeriod")
	zone, err := time.LoadLocation(period.Timezone)
	if err != nil || zone == time.Local {
		errs = append(errs, field.Invalid(path.Child("timezone"), period.Timezone, `must be an IANA time zone, such as "Europe/Paris"`))
		zone = time.UTC
	}
	if period.StartCron != "" {
		if table.opens, err = parseCron(period.StartCron, zone); err != nil {
			errs = append(errs, field.Invalid(path.Child("startCron"), period.StartCron, err.Error()))
		}
	}
	if period.Duration == "" {
		table.opens = nil
	} else if table.duration, err = time.ParseDuration(period.Duration); err != nil || table.duration <= 0 {
		errs = append(errs, field.Invalid(path.Child("duration"), period.Duration, `must be a positive duration, such as "90m"`))
	} else if table.duration >= longestGap {
		// Such windows overlap. Looking back for one could also meet a day that the zone skipped, where cron never returns.
		table.opens = nil
	}
	return table, errs
}

func parseCron(text string, zone *time.Location) (cron.Schedule, error) {
	if strings.Contains(text, "TZ") {
		return nil, errors.New("give the time zone in the timezone field")
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return nil, err
	}
	schedule, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("must name times of day, which @every does not")
	}
	// Cron would try each minute of five years before giving up.
	if schedule.Minute == 0 || schedule.Hour == 0 {
		return nil, errors.New("names no time of day")
	}
	schedule.Location = zone
	if schedule.Next(time.Now()).IsZero() {
		return nil, errors.New("names a day that never comes")
	}
	return schedule, nil
}

// At reports whether the policy applies now, and the next time that may change, which is zero if it never will.
func (t Timetable) At(now time.Time) (active bool, next time.Time) {
	switch {
	case now.Before(t.start):
		return false, t.start
	case !t.end.IsZero() && !now.Before(t.end):
		return false, time.Time{}
	case t.opens == nil:
		return true, t.end
	}
	// The first window that has not closed yet.
	opening := t.opens.Next(now.Add(-t.duration))
	if opening.IsZero() {
		return false, time.Time{}
	}
	active, next = true, opening.Add(t.duration)
	if early := opening.Add(-Lead); now.Before(early) {
		active, next = false, early
	}
	if !t.end.IsZero() && t.end.Before(next) {
		next = t.end
	}
	return active, next
}
