package cron

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func mustParse(t *testing.T, spec, zoneName string) (Schedule, *time.Location) {
	t.Helper()
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Parse(spec, zone)
	if err != nil {
		t.Fatalf("%s: %v", spec, err)
	}
	return s, zone
}

// series returns the next n times of a schedule as the zone's clocks show them.
func series(t *testing.T, spec, zoneName, from, layout string, n int) string {
	t.Helper()
	s, zone := mustParse(t, spec, zoneName)
	at, err := time.Parse(time.RFC3339, from)
	if err != nil {
		t.Fatal(err)
	}
	var shown []string
	for range n {
		at = s.Next(at)
		shown = append(shown, at.In(zone).Format(layout))
	}
	return strings.Join(shown, ", ")
}

func TestChangesOfTheClocks(t *testing.T) {
	const amsterdam = "Europe/Amsterdam"
	for _, c := range []struct{ name, spec, zone, from, want string }{
		{"a skipped time", "30 2 * * *", amsterdam, "2027-03-27T12:00:00Z", "28 03:00+0200, 29 02:30+0200"},
		{"several skipped times", "0,30 2,3 * * *", amsterdam, "2027-03-27T12:00:00Z", "28 03:00+0200, 28 03:30+0200"},
		{"a repeated time", "30 2 * * *", amsterdam, "2027-10-30T12:00:00Z", "31 02:30+0200, 01 02:30+0100"},
		{"asked between the passes", "30 2 * * *", amsterdam, "2027-10-31T01:10:00Z", "01 02:30+0100"},
		{"hourly in spring", "30 * * * *", amsterdam, "2027-03-28T00:00:00Z", "28 01:30+0100, 28 03:30+0200"},
		{"hourly in autumn", "@hourly", amsterdam, "2027-10-30T23:30:00Z", "31 02:00+0200, 31 02:00+0100, 31 03:00+0100"},
		{"an interval", "@every 1h", amsterdam, "2027-10-30T23:10:00Z", "31 02:10+0200, 31 02:10+0100"},
		{"a skipped midnight", "@daily", "America/Santiago", "2023-09-02T12:00:00Z", "03 01:00-0300, 04 00:00-0300"},
		{"half an hour", "15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00:00Z", "03 02:30+1100, 04 02:15+1100"},
		{"a skipped day", "0 9 * * *", "Pacific/Apia", "2011-12-29T20:00:00Z", "31 00:00+1400, 31 09:00+1400"},
		{"the end of a leap year", "0 12 * * *", amsterdam, "2040-12-30T12:00:00Z", "31 12:00+0100, 01 12:00+0100"},
	} {
		got := series(t, c.spec, c.zone, c.from, "02 15:04-0700", strings.Count(c.want, ",")+1)
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestSundayIsSevenToo(t *testing.T) {
	for field, want := range map[string]string{
		"7":       "Sun, Sun",
		"0":       "Sun, Sun",
		"sun-sun": "Sun, Sun",
		"6,7":     "Sat, Sun, Sat",
		"5-7":     "Fri, Sat, Sun, Fri",
		"Fri-Sun": "Fri, Sat, Sun, Fri",
		"0-7":     "Mon, Tue, Wed, Thu, Fri, Sat, Sun, Mon",
		"1-7/2":   "Mon, Wed, Fri, Sun, Mon",
		"2-7/2":   "Tue, Thu, Sat, Tue",
		"1/2":     "Mon, Wed, Fri, Mon",
	} {
		got := series(t, "0 9 * * "+field, "UTC", "2027-03-01T00:00:00Z", "Mon", strings.Count(want, ",")+1)
		if got != want {
			t.Errorf("%s: got %s, want %s", field, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for spec, want := range map[string]string{
		"":                   "want minute, hour",
		"1 2":                "want minute, hour",
		"0 0 * * 8":          "above maximum",
		"0 0 * * 1-7/0":      "1-7/0",
		"0 0 30 2 *":         "no date fits",
		", * * * *":          "no date fits",
		"TZ=UTC":             `in "tz"`,
		"CRON_TZ=UTC @daily": `in "tz"`,
	} {
		if _, err := Parse(spec, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", spec, err, want)
		}
	}
	if next := (Schedule{}).Next(time.Now()); !next.IsZero() {
		t.Errorf("the zero schedule is due at %v", next)
	}
}

// watchClock finds when a schedule is due by looking at the clock once a minute.
func watchClock(from, until time.Time, zone *time.Location, minute int, hours []int) []time.Time {
	readingAt := func(t time.Time) time.Time {
		t = t.In(zone)
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
	}
	fits := func(reading time.Time) bool {
		return reading.Minute() == minute && slices.Contains(hours, reading.Hour())
	}
	var due []time.Time
	latest := readingAt(from)
	for t := from.Add(time.Minute); t.Before(until); t = t.Add(time.Minute) {
		passed := false
		for latest.Before(readingAt(t)) {
			latest = latest.Add(time.Minute)
			passed = passed || fits(latest)
		}
		if len(hours) == 24 {
			passed = fits(readingAt(t))
		}
		if passed {
			due = append(due, t)
		}
	}
	return due
}

func TestAgreesWithWatchingTheClock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	zones := []string{"Europe/Dublin", "America/New_York", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "Antarctica/Troll"}
	for range 200 {
		minute := random.IntN(4) * 15
		hours := random.Perm(24)[:min(24, 1+random.IntN(32))]
		hourField := strings.ReplaceAll(strings.Trim(fmt.Sprint(hours), "[]"), " ", ",")
		spec := fmt.Sprintf("%d %s * * *", minute, hourField)
		s, zone := mustParse(t, spec, zones[random.IntN(len(zones))])

		_, change := time.Date(2024+random.IntN(5), time.Month(1+6*random.IntN(2)), 15, 0, 0, 0, 0, zone).ZoneBounds()
		change = change.UTC()
		due := watchClock(change.Add(-day), change.Add(2*day), zone, minute, hours)
		for at := change.Add(-4 * time.Hour); at.Before(change.Add(4 * time.Hour)); at = at.Add(450 * time.Second) {
			want := due[slices.IndexFunc(due, at.Before)]
			if got := s.Next(at); !got.Equal(want) {
				t.Fatalf("%s in %s after %v: got %v, want %v", spec, zone, at, got, want)
			}
		}
	}
}
