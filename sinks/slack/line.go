package slack

import (
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

// The statuses of a line.
const (
	failed    = "failed"
	cancelled = "cancelled"
	running   = "running"
	succeeded = "succeeded"
)

// lineStatus takes a status that it does not know for a failure.
func lineStatus(status string) string {
	if status == "skipped" { // an item that was left half way, since its minion is held
		return cancelled
	}
	if slices.Contains([]string{cancelled, running, succeeded}, status) {
		return status
	}
	return failed
}

// A line is the part of a group that a top run has, or an item of a rollout. Flows
// and branches write on the line of the run around them. Its text and reason are escaped.
type line struct {
	ID     uint64    `json:"id"`
	Group  uint64    `json:"group"`
	Run    string    `json:"run"`
	Text   string    `json:"text"`
	Status string    `json:"status"`
	Reason string    `json:"reason,omitempty"`
	Ended  time.Time `json:"ended,omitzero"`

	// Top is set for an item.
	Top string `json:"top,omitempty"`
	// IsImplied says that no step wrote the text.
	IsImplied bool `json:"implied,omitempty"`
	// Counts has the items directly below the line, by the run whose each they belong to.
	Counts map[string]waves.Counts `json:"counts,omitempty"`
}

func (l *line) key() string { return fmt.Sprintf("%s/line/%d", format, l.ID) }

func (l *line) isItem() bool { return l.Top != "" }

func (l *line) has(status, reason string) bool { return l.Status == status && l.Reason == reason }

func (l *line) items() (sum waves.Counts) {
	for _, counts := range l.Counts {
		sum.Add(counts)
	}
	return sum
}

// wentWell reports whether the run has succeeded, and each of its items too.
func (l *line) wentWell() bool {
	items := l.items()
	return l.Status == succeeded && items.Succeeded == items.Total()
}

func (o *outbox) addLine(g *group, l *line) {
	g.add(l)
	o.linesByRun[l.Run] = append(o.linesByRun[l.Run], l)
}

// newLine takes a top only for an item.
func (o *outbox) newLine(g *group, run, top string) *line {
	l := &line{ID: o.nextID(), Group: g.ID, Run: run, Top: top, Status: running}
	o.addLine(g, l)
	return l
}

// dropLine is for the line of an item, or of a group that is being dropped.
func (o *outbox) dropLine(l *line) {
	o.writer.drop(l.key())
	delete(o.groups[l.Group].byRun, l.Run)
	removeFrom(o.linesByRun, l.Run, l)
}

// writeLine makes text the line in g that the call's run writes on.
func (o *outbox) writeLine(g *group, caller sinks.Run, text string, now time.Time) {
	at := o.placeOf(caller)
	news := o.families[at.Top]
	l := g.byRun[at.Top]
	if l == nil {
		l = o.newLine(g, at.Top, "")
		l.Text = lineText(news[at.Top].Name, shortName(caller.Rule)+", run "+at.Top)
		l.IsImplied = true
		o.catchUp(l, now)
		o.writer.put(l.key(), l)
	}
	name := nameOf(caller)
	if at.Item != at.Top {
		name = news[at.Item].Name
		l = g.byRun[at.Item]
		if l == nil {
			l = o.newLine(g, at.Item, at.Top)
		}
	}
	l.Text = lineText(name, text)
	l.IsImplied = false
	o.writer.put(l.key(), l)
	if l.isItem() {
		o.dropImplied(l.Run, now)
	}
}

// placeOf returns the Top and the Item of a run. One that is not followed is both.
func (o *outbox) placeOf(caller sinks.Run) waves.Progress {
	if p, isFollowed := o.families[caller.Top][caller.ID]; isFollowed {
		return p
	}
	return waves.Progress{Top: caller.ID, Item: caller.ID}
}

// setStatus marks the run's line in each group that it has one in. Only a rollout
// goes back to a group that has closed.
func (o *outbox) setStatus(r *run, status, reason string, now time.Time) {
	reason = lineReason(reason)
	for _, l := range o.linesByRun[r.ID] {
		isLeft := o.groups[l.Group].isClosed(now) && !r.HasParts && !l.isItem()
		if !isLeft && !l.has(status, reason) { // End may be called more than once
			o.markLine(l, status, reason, now)
		}
	}
}

func (o *outbox) markLine(l *line, status, reason string, now time.Time) {
	o.groups[l.Group].mark(l, status, reason, now)
	o.saveLine(l, now)
}

func (o *outbox) saveLine(l *line, now time.Time) {
	o.writer.put(l.key(), l)
	o.refresh(l.Group, now)
}
