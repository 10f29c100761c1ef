package slack

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

var (
	nameLimit = byteLimit(100)
	lineLimit = byteLimit(240)
)

// flawed is how a line is shown that has succeeded, though some of its items have not.
const flawed = "flawed"

// order is that in which a group lists its lines.
var order = []string{failed, cancelled, flawed, running, succeeded}

var icons = map[string]string{
	failed:    ":x:",
	cancelled: ":no_entry_sign:",
	flawed:    ":warning:",
	running:   ":hourglass_flowing_sand:",
	succeeded: ":white_check_mark:",
}

// outcomes say in a heading how a rollout stands.
var outcomes = map[string]string{
	failed:    "has failed",
	cancelled: "was cancelled",
	flawed:    "has ended with items left undone",
	running:   "is under way",
	succeeded: "has succeeded",
}

func nameOf(run sinks.Run) string { return cmp.Or(run.Minion, run.Key) }

// lineText makes a line of a step's text. Among many lines, one that does not say
// whose it is says nothing, so it gets the name of its run or item.
func lineText(name, escaped string) string {
	text := lineLimit.clip(oneLine(escaped))
	label := shortName(name)
	if strings.Contains(text, label) {
		return text
	}
	return label + ": " + text
}

// lineReason masks, escapes and shortens why a run ended.
func lineReason(reason string) string {
	escaped := escape(mask.Text(reason))
	return lineLimit.clip(oneLine(escaped))
}

func shortName(name string) string { return nameLimit.clip(oneLine(escape(name))) }

func oneLine(text string) string {
	words := strings.Fields(strings.ReplaceAll(text, fence, " "))
	return strings.Join(words, " ")
}

func (l *line) shownStatus() string {
	if l.Status == succeeded && !l.wentWell() {
		return flawed
	}
	return l.Status
}

func worstFirst(a, b *line) int {
	rank := func(l *line) int { return slices.Index(order, l.shownStatus()) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID))
}

// render draws the group up within the length that an update may have.
func (g *group) render() string {
	lines := slices.SortedFunc(maps.Values(g.byRun), worstFirst)
	tops := slices.DeleteFunc(slices.Clone(lines), (*line).isItem)
	p := page{sections: map[*line]string{}, isShared: len(tops) > 1}
	heading := g.heading(tops)
	p.room = updateLimit.most - noteRoom - len(heading)
	for _, l := range lines {
		top := cmp.Or(g.byRun[l.Top], l)
		if !p.addTop(top) || l != top && !p.addItem(top, l) {
			break
		}
	}

	var b strings.Builder
	b.WriteString(heading)
	for _, top := range tops {
		b.WriteString(p.sections[top])
	}
	if rest := len(lines) - p.shown; rest > 0 {
		b.WriteString("\n" + leftOut(rest, "more line"))
	}
	return b.String()
}

// A page takes lines while it has room, each item below its top run.
type page struct {
	isShared bool // by several top runs
	sections map[*line]string
	room     int
	shown    int
}

func (p *page) addTop(top *line) bool {
	switch {
	case p.sections[top] != "":
		return true
	case p.isShared:
		return p.add(top, top.render(top.items()))
	}
	return p.add(top, top.render(waves.Counts{})) // the heading has its counts
}

func (p *page) addItem(top, item *line) bool {
	text := item.render(item.items())
	if p.isShared {
		text = "      " + text
	}
	return p.add(top, text)
}

func (p *page) add(top *line, text string) bool {
	p.room -= len("\n") + len(text)
	if p.room < 0 {
		return false
	}
	p.sections[top] += "\n" + text
	p.shown++
	return true
}

func (g *group) heading(tops []*line) string {
	name := "*" + shortName(g.Name) + "*"
	var items waves.Counts
	for _, top := range tops {
		items.Add(top.items())
	}
	runs := describeCounts(waves.Counts{
		Running:   g.counts[running],
		Succeeded: g.counts[succeeded],
		Failed:    g.counts[failed],
		Cancelled: g.counts[cancelled],
	})
	switch {
	case items.Total() == 0:
		return name + ": " + runs
	case len(tops) > 1:
		return name + ": " + runs + "; their items: " + describeItems(items)
	case tops[0].Status == running && tops[0].Reason != "":
		return name + " is waiting: " + describeItems(items)
	}
	return name + " " + outcomes[tops[0].shownStatus()] + ": " + describeItems(items)
}

func describeCounts(c waves.Counts) string {
	text := fmt.Sprintf("%d running, %d succeeded, %d failed", c.Running, c.Succeeded, c.Failed)
	addIfAny := func(n int, what string) {
		if n > 0 {
			text += fmt.Sprintf(", %d %s", n, what)
		}
	}
	addIfAny(c.Cancelled, "cancelled")
	addIfAny(c.Skipped, "skipped")
	addIfAny(c.Queued, "to go")
	return text
}

func describeItems(c waves.Counts) string {
	return fmt.Sprintf("%s (of %d)", describeCounts(c), c.Total())
}

func (l *line) render(items waves.Counts) string {
	text := icons[l.shownStatus()] + " " + l.Text
	if items.Total() > 0 {
		text += " — " + describeItems(items)
	}
	if !strings.Contains(l.Text, l.Reason) {
		text += " — " + l.Reason
	}
	return text
}
