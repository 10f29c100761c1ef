package verdict

import (
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/value"
)

const (
	// AwayField lists the masters that a step had to do without, in its result.
	AwayField = "masters_away"
	// MastersField has how a step went on each master, in the result of one that acted on all.
	MastersField = "masters"
)

// WhoWasAway names masters, of which there is at least one.
func WhoWasAway(masters []string) string {
	if len(masters) == 1 {
		return "master " + masters[0] + " was away"
	}
	return "masters " + strings.Join(masters, ", ") + " were away"
}

// awayNote is the last line for a result with an AwayField, and otherwise empty.
func awayNote(fields map[string]any) string {
	masters := messagesOf(fields[AwayField])
	if len(masters) == 0 {
		return ""
	}
	return "\n" + line(WhoWasAway(masters), maxLine) + ", so minions may have been missed"
}

func isOnEachMaster(fields map[string]any) bool {
	_, hasMasters := fields[MastersField].(map[string]any)
	return hasMasters && isRunnerResult(fields)
}

func (s summarizer) onEachMaster(fields map[string]any) string {
	masters, _ := fields[MastersField].(map[string]any)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(masters)) {
		outcome, _ := masters[name].(map[string]any)
		why, hasFailed := outcome["error"].(string)
		switch {
		case hasFailed && s.wants(Failed):
			lines = append(lines, "failed on "+name+": "+short(why, maxItemError))
		case !hasFailed && s.wants(OK):
			lines = append(lines, "ok on "+name)
		}
	}
	if len(lines) == 0 {
		return s.notWanted()
	}
	return value.Shorten(strings.Join(lines, "\n"), s.room)
}
