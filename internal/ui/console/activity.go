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

func (t *tally) add(more tally) {
	t.Succeeded += more.Succeeded
	t.Failed += more.Failed
	t.Other += more.Other
}

// atLeast returns the higher of each of two counts.
func (t tally) atLeast(other tally) tally {
	return tally{
		Succeeded: max(t.Succeeded, other.Succeeded),
		Failed:    max(t.Failed, other.Failed),
		Other:     max(t.Other, other.Other),
	}
}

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
	r := a.record(run.Rule)
	end := ending{Run: run.ID, Reason: run.Reason, Time: run.Ended}
	slot := slotOf(run.Ended)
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
	r.counts[slot] = t
	r.last = later(r.last, end)
}

// merge takes in another count of the same runs, which nobody else uses. Each may
// have missed some, so the higher number is nearer the truth, and no run counts twice.
func (a *Activity) merge(other *Activity) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for rule, theirs := range other.byRule {
		ours := a.record(rule)
		ours.last = later(ours.last, theirs.last)
		ours.lastError = later(ours.lastError, theirs.lastError)
		for slot, t := range theirs.counts {
			ours.counts[slot] = ours.counts[slot].atLeast(t)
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
	// minBarHeight lets one failure among thousands show.
	minBarHeight = 3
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
	height := func(runs int) float64 {
		if runs == 0 {
			return 0
		}
		const room = chartHeight - 2*minBarHeight // the other two parts may be raised to their least
		return max(float64(runs)*room/float64(peak), minBarHeight)
	}
	for i := range slots {
		t := r.counts[first+int64(i)]
		if t.total() == 0 {
			continue
		}
		b := bar{tally: t, X: i * barWidth, Start: now.Truncate(slotSpan).Add(time.Duration(i+1-slots) * slotSpan)}
		b.FailedTop = chartHeight - height(t.Failed)
		b.SucceededTop = b.FailedTop - height(t.Succeeded)
		b.OtherTop = b.SucceededTop - height(t.Other)
		c.Bars = append(c.Bars, b)
		c.add(t)
	}
	return c
}
