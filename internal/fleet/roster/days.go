package roster

import "time"

// A Day counts what happened on one day, in UTC.
type Day struct {
	Date string `json:"date"` // such as 2026-03-14
	// These four count real highstates.
	OK      int `json:"ok"`
	Changed int `json:"changed"`
	Failed  int `json:"failed"`
	Unknown int `json:"unknown"`
	// These two count the times that a minion was lost, or began to drift.
	Lost    int `json:"lost"`
	Drifted int `json:"drifted"`
}

func (d *Day) add(outcome Outcome) {
	switch outcome {
	case OK:
		d.OK++
	case Changed:
		d.Changed++
	case Failed:
		d.Failed++
	default:
		d.Unknown++
	}
}

func dateOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func (r *Roster) count(at time.Time, change func(*Day)) {
	date := dateOf(at)
	day := r.days[date]
	day.Date = date
	change(&day)
	r.days[date] = day
	r.changes.days[date] = true
}

// Days returns the last n days up to that of now, oldest first.
func (r *Roster) Days(n int, now time.Time) []Day {
	days := make([]Day, n)
	for i := range days {
		date := dateOf(now.UTC().AddDate(0, 0, i+1-n))
		days[i] = r.days[date]
		days[i].Date = date
	}
	return days
}
