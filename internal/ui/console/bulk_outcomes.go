package console

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/control"
)

// Bounds on what a page shows of a change to many runs. It counts the rest.
const (
	maxOutcomeGroups = 50
	runsPerGroup     = 20
)

// An outcomeGroup has the runs with one outcome, for one reason.
type outcomeGroup struct {
	Outcome control.Outcome
	// Reason is that of the first.
	Reason  string
	Count   int
	First   []control.RunChange
	LeftOut int
}

var outcomeStyles = map[control.Outcome]struct{ class, text string }{
	control.OutcomeReady:    {"running", "ready"},
	control.OutcomeDone:     {"succeeded", "done"},
	control.OutcomeLeftOut:  {"waiting", "left out"},
	control.OutcomeRefused:  {"failed", "refused"},
	control.OutcomeUnknown:  {"waiting", "may or may not be done"},
	control.OutcomeNotTried: {"failed", "not tried"},
}

func (g outcomeGroup) Class() string { return outcomeStyles[g.Outcome].class }
func (g outcomeGroup) Text() string  { return outcomeStyles[g.Outcome].text }

// Keys has the short forms of those of the First.
func (g outcomeGroup) Keys() shortNames {
	return shortenBy(g.First, func(run control.RunChange) string { return run.Key })
}

// groupByOutcome puts last the runs that are ready or done, since the others need reading.
func groupByOutcome(runs []control.RunChange) (groups []outcomeGroup, ungrouped int) {
	type likeness struct {
		outcome control.Outcome
		reason  string
	}
	positions := map[likeness]int{}
	var well outcomeGroup
	for _, run := range runs {
		if run.Outcome == control.OutcomeReady || run.Outcome == control.OutcomeDone {
			well.add(run)
			continue
		}
		like := likeness{outcome: run.Outcome, reason: strings.ReplaceAll(run.Reason, run.ID, "")}
		if _, isBegun := positions[like]; !isBegun {
			if len(groups) == maxOutcomeGroups {
				ungrouped++
				continue
			}
			positions[like] = len(groups)
			groups = append(groups, outcomeGroup{})
		}
		groups[positions[like]].add(run)
	}
	groups = append(groups, well)
	return slices.DeleteFunc(groups, func(g outcomeGroup) bool { return g.Count == 0 }), ungrouped
}

func (g *outcomeGroup) add(run control.RunChange) {
	if g.Count == 0 {
		g.Outcome = run.Outcome
		g.Reason = run.Reason
	}
	g.Count++
	if len(g.First) < runsPerGroup {
		g.First = append(g.First, run)
	} else {
		g.LeftOut++
	}
}
