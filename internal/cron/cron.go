// Package cron reads schedules in crontab's notation, and tells when they are due.
//
// robfig/cron reads the fields and finds the next reading of a clock that fits
// them. It is only ever shown UTC, because it skips or doubles a run when the
// clocks change. This package turns those readings into instants.
package cron

import (
	"errors"
	"fmt"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

// A Schedule is a series of instants. The zero Schedule is never due.
//
// One that names every hour goes on at its pace when the clocks change. Any
// other names times of day, and is due once for each: a time that is skipped
// falls on the moment of the change, and one that is repeated on its first pass.
type Schedule struct {
	interval robfig.Schedule      // for @every, which counts from the time that Next is given
	readings *robfig.SpecSchedule // for all others
	zone     *time.Location
}

// Parse reads five fields, or a name such as @daily or "@every 10m", as the
// clocks of zone show them. It refuses a schedule that no date fits.
func Parse(spec string, zone *time.Location) (Schedule, error) {
	if strings.Contains(spec, "TZ=") {
		return Schedule{}, errors.New(`give the time zone in "tz"`)
	}
	parsed, err := robfig.ParseStandard(withSundayAsZero(strings.TrimSpace(spec)))
	if err != nil {
		return Schedule{}, fmt.Errorf(`%w: want minute, hour, day, month and weekday, as in "30 2 * * *"`, err)
	}
	readings, ok := parsed.(*robfig.SpecSchedule)
	if !ok {
		return Schedule{interval: parsed}, nil
	}
	// The library looks five years ahead, which from here takes in a leap day.
	if readings.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Schedule{}, errors.New("no date fits this schedule")
	}
	return Schedule{readings: readings, zone: zone}, nil
}

// Next returns, in UTC, the first instant later than after at which s is due.
// It is zero if there is none within five years.
func (s Schedule) Next(after time.Time) time.Time {
	after = after.UTC()
	if s.interval != nil {
		return s.interval.Next(after)
	}
	if s.readings == nil {
		return time.Time{}
	}

	// If the clocks are about to go back, earlier readings are still to come.
	reading := after.Add(min(s.offsetAt(after), s.offsetAt(after.Add(day))))
	var repeat time.Time // the earliest second pass of a reading whose first is over
	for {
		reading = s.readings.Next(reading)
		if reading.IsZero() {
			return repeat
		}
		for pass, due := range s.dueAt(reading) {
			if !due.After(after) {
				continue
			}
			if pass == 0 {
				return earlier(due, repeat)
			}
			repeat = earlier(due, repeat)
		}
	}
}

// day is more than any zone's offset, and less than the time between two of its changes.
const day = 24 * time.Hour

// dueAt returns, in order, the instants at which s is due for one reading of the clock.
func (s Schedule) dueAt(reading time.Time) []time.Time {
	byOldOffset := reading.Add(-s.offsetAt(reading.Add(-day)))
	byNewOffset := reading.Add(-s.offsetAt(reading.Add(day)))
	var passes []time.Time
	if s.shows(byOldOffset, reading) {
		passes = append(passes, byOldOffset)
	}
	if !byNewOffset.Equal(byOldOffset) && s.shows(byNewOffset, reading) {
		passes = append(passes, byNewOffset)
	}

	switch {
	case s.namesEveryHour():
		return passes
	case len(passes) > 0:
		return passes[:1]
	default:
		change, _ := byOldOffset.In(s.zone).ZoneBounds()
		return []time.Time{change.UTC()}
	}
}

func (s Schedule) namesEveryHour() bool {
	const everyHour = 1<<24 - 1
	return s.readings.Hour&everyHour == everyHour
}

// shows reports whether the zone's clocks show reading at the instant t.
func (s Schedule) shows(t, reading time.Time) bool {
	return t.Add(s.offsetAt(t)).Equal(reading)
}

func (s Schedule) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// earlier returns the earlier of two instants, of which the second may be unset.
func earlier(t, other time.Time) time.Time {
	if other.IsZero() || t.Before(other) {
		return t
	}
	return other
}
