package cron

import (
	"slices"
	"strconv"
	"strings"
)

// lastWeekday is Sunday, as crontab lets one write it. The library knows it only as 0.
const lastWeekday = 7

var weekdayNames = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// withSundayAsZero rewrites those parts of the weekday field that end a week on Sunday.
func withSundayAsZero(spec string) string {
	const weekdayField = 4
	fields := strings.Fields(spec)
	if len(fields) != weekdayField+1 {
		return spec
	}
	parts := strings.Split(fields[weekdayField], ",")
	for i, part := range parts {
		if days, ok := daysUpToSunday(part); ok {
			parts[i] = strings.Join(days, ",")
		}
	}
	fields[weekdayField] = strings.Join(parts, ",")
	return strings.Join(fields, " ")
}

// daysUpToSunday lists the days of a part such as 7, 5-7, 1-7/2 or fri-sun.
// It leaves every other part, right or wrong, to the library.
func daysUpToSunday(part string) (days []string, ok bool) {
	span, stepText, hasStep := strings.Cut(part, "/")
	firstText, lastText, isRange := strings.Cut(span, "-")
	if !isRange {
		lastText = firstText
	}
	first, isDay := weekday(firstText)
	last, _ := weekday(lastText)
	endsOnSunday := last == lastWeekday || first > 0 && strings.EqualFold(lastText, "sun")
	if !isDay || !endsOnSunday {
		return nil, false
	}

	step := 1
	if hasStep {
		parsed, err := strconv.ParseInt(stepText, 10, 16)
		if err != nil || parsed < 1 {
			return nil, false
		}
		step = int(parsed)
	}
	for d := first; d <= lastWeekday; d += step {
		days = append(days, strconv.Itoa(d%lastWeekday))
	}
	return days, true
}

func weekday(text string) (int, bool) {
	if d := slices.Index(weekdayNames, strings.ToLower(text)); d >= 0 {
		return d, true
	}
	d, err := strconv.Atoi(text)
	return d, err == nil && d >= 0 && d <= lastWeekday
}
