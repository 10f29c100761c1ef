// Package duration reads and writes durations as users do: Go's units, plus d for days.
package duration

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Parse reads a duration that is not negative, such as 30s, 1h30m or 7d.
func Parse(s string) (time.Duration, error) {
	d, isValid := parse(s)
	if !isValid {
		return 0, fmt.Errorf("%q is not a duration: write a number and a unit, such as 30s, 5m, 1h or 7d", s)
	}
	return d, nil
}

func parse(s string) (_ time.Duration, isValid bool) {
	var total time.Duration
	if count, rest, hasDays := strings.Cut(s, "d"); hasDays {
		days, err := strconv.ParseFloat(count, 64)
		isInRange := days >= 0 && days < math.MaxInt64/2/float64(day)
		if err != nil || !isInRange {
			return 0, false
		}
		total = time.Duration(days * float64(day))
		if rest == "" {
			return total, true
		}
		s = rest
	}
	d, err := time.ParseDuration(s)
	return total + d, err == nil && d >= 0 && total+d >= 0
}

// Format writes d for people: rounded, and without trailing zero units.
func Format(d time.Duration) string {
	switch {
	case d >= day:
		if rest := (d % day).Truncate(time.Minute); rest > 0 {
			return fmt.Sprintf("%dd%s", d/day, Format(rest))
		}
		return fmt.Sprintf("%dd", d/day)
	case d >= time.Minute:
		s := d.Round(time.Second).String()
		return strings.Replace(strings.Replace(s, "m0s", "m", 1), "h0m", "h", 1)
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Millisecond).String()
}

// ParseTime reads a time or a date, in the local zone unless it names one. It
// also reads a duration, which relative turns into a time.
func ParseTime(s string, relative func(time.Duration) time.Time) (time.Time, error) {
	return ParseTimeIn(time.Local, s, relative)
}

// ParseTimeIn is ParseTime with another zone for the local one.
func ParseTimeIn(zone *time.Location, s string, relative func(time.Duration) time.Time) (time.Time, error) {
	if d, err := Parse(s); err == nil {
		return relative(d), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, s, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is neither a duration such as 15m or 7d, nor a time such as 2026-03-01T09:00:00Z", s)
}

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
