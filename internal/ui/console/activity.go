package console

import (
	"maps"
	"sync"
	"time"

	"github.com/natron/natron/reactor"
)

// Activity is kept for a day, by the half hour.
const (
	slots    = 48
	slotSpan = 30 * time.Minute
)

// Activity counts the runs of each rule as they end, since on a busy service
// history grows faster than a page could read it. The zero value is ready for use.
type Activity struct {
	mu     sync.Mutex
	byRule map[string]*record
}

type record struct {
	counts          map[int64]tally // by slot
	last, lastError ending
}

type tally struct{ Succeeded, Failed, Other int }

func (t tally) total() int { return t.Succeeded + t.Failed + t.Other }

type ending struct {
	Run, Reason string
	Time        time.Time
}

func later(a, b ending) ending {
	if b.Time.After(a.Time) {
		return b
	}
	return a
}

func slotOf(t time.Time) int64 { return t.Unix() / int64(slotSpan.Seconds()) }

func (a *Activity) record(rule string) *record {
	if a.byRule == nil {
		a.byRule = map[string]*record{}
	}
	if a.byRule[rule] == nil {
		a.byRule[rule] = &record{counts: map[int64]tally{}}
	}
	return a.byRule[rule]
}

// RunEnded counts a run.
func (a *Activity) RunEnded(run reactor.Run) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r, end, slot := a.record(run.Rule), ending{run.ID, run.Reason, run.Ended}, slotOf(run.Ended)
	t, begun := r.counts[slot]
	if !begun {
		maps.DeleteFunc(r.counts, func(old int64, _ tally) bool { return old <= slot-slots })
	}
	switch run.Status {
	case "succeeded":
		t.Succeeded++
	case "failed":
		t.Failed++
		r.lastError = later(r.lastError, end)
	default:
		t.Other++
	}
	r.counts[slot], r.last = t, later(r.last, end)
}

// merge takes in another count of the same runs, which nobody else uses. Each may
// have missed some, so the higher number is nearer the truth, and no run counts twice.
func (a *Activity) merge(other *Activity) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for rule, theirs := range other.byRule {
		ours := a.record(rule)
		ours.last, ours.lastError = later(ours.last, theirs.last), later(ours.lastError, theirs.lastError)
		for slot, t := range theirs.counts {
			o := ours.counts[slot]
			ours.counts[slot] = tally{max(o.Succeeded, t.Succeeded), max(o.Failed, t.Failed), max(o.Other, t.Other)}
		}
	}
}

// A chart is one rule's last day.
type chart struct {
	tally
	Bars            []bar
	Last, LastError ending
}

// A bar is a slot with runs. Its parts are stacked from the bottom, so each is drawn from its top, in the chart's units.
type bar struct {
	tally
	X                                 int
	Start                             time.Time
	OtherTop, SucceededTop, FailedTop float64
}

const (
	chartHeight = 32
	barWidth    = 5
)

// charts draws the rules to one scale, so that they can be compared. It also returns the runs of the tallest bar.
func (a *Activity) charts(rules []string, now time.Time) (charts []chart, peak int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, rule := range rules {
		for slot, t := range a.record(rule).counts {
			if slot > slotOf(now)-slots {
				peak = max(peak, t.total())
			}
		}
	}
	for _, rule := range rules {
		charts = append(charts, a.record(rule).chart(max(peak, 1), now))
	}
	return charts, peak
}

func (r *record) chart(peak int, now time.Time) chart {
	first := slotOf(now) - slots + 1
	c := chart{Last: r.last, LastError: r.lastError}
	// One failure among thousands must still show.
	height := func(n int) float64 { return max(float64(n)*(chartHeight-6)/float64(peak), float64(min(n, 1))*3) }
	for i := range slots {
		t := r.counts[first+int64(i)]
		if t.total() == 0 {
			continue
		}
		b := bar{tally: t, X: i * barWidth, Start: now.Truncate(slotSpan).Add(time.Duration(i+1-slots) * slotSpan)}
		b.FailedTop = chartHeight - height(t.Failed)
		b.SucceededTop = b.FailedTop - height(t.Succeeded)
		b.OtherTop = b.SucceededTop - height(t.Other)
		c.Bars, c.tally = append(c.Bars, b), tally{c.Succeeded + t.Succeeded, c.Failed + t.Failed, c.Other + t.Other}
	}
	return c
}
