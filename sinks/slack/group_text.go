package slack

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/sinks"
)

var (
	nameLimit = byteLimit(100)
	lineLimit = byteLimit(240)
)

var icons = map[string]string{
	failed:    ":x:",
	cancelled: ":no_entry_sign:",
	running:   ":hourglass_flowing_sand:",
	succeeded: ":white_check_mark:",
}

// lineText makes a line of a step's text. Among many lines, one that does not say
// whose it is says nothing, so it gets the run's minion or key.
func lineText(who sinks.Run, escaped string) string {
	text := lineLimit.clip(oneLine(escaped))
	label := shortName(cmp.Or(who.Minion, who.Key))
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

// render draws the group up within the length that an update may have.
func (g *group) render() string {
	var b strings.Builder
	b.WriteString(g.heading())
	shown := 0
	for _, status := range statuses {
		for _, l := range g.lines {
			if l.Status != status {
				continue
			}
			text := "\n" + l.render()
			if b.Len()+len(text) > updateLimit.most-noteRoom {
				return b.String() + "\n" + leftOut(len(g.lines)-shown, "more line")
			}
			b.WriteString(text)
			shown++
		}
	}
	return b.String()
}

func (g *group) heading() string {
	heading := fmt.Sprintf("*%s*: %d running, %d succeeded, %d failed",
		shortName(g.Name), g.counts[running], g.counts[succeeded], g.counts[failed])
	if n := g.counts[cancelled]; n > 0 {
		heading += fmt.Sprintf(", %d cancelled", n)
	}
	return heading
}

func (l *line) render() string {
	text := icons[l.Status] + " " + l.Text
	if !strings.Contains(l.Text, l.Reason) {
		text += " — " + l.Reason
	}
	return text
}
