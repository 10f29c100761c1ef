package display

import (
	"fmt"
	"strings"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/offline/plan"
)

// maxPlanned is how many waves, and how many items of each, a plan shows. Its JSON has all.
const maxPlanned = 20

// Plan writes what the rules would do with an event.
func (p *Printer) Plan(pl plan.Plan) {
	p.Linef("%s", p.Bold(Safe(pl.Tag)))
	if len(pl.Rules) == 0 {
		p.Linef("  no rule listens to this tag")
	}
	for _, r := range pl.Rules {
		switch {
		case r.Undecided:
			p.Linef("  %s may or may not match", r.Rule)
		case r.Matched && r.Key != "":
			p.Linef("  %s %s, with key %s", r.Rule, p.Status("matches"), Safe(r.Key))
		case r.Matched:
			p.Linef("  %s %s", r.Rule, p.Status("matches"))
		case r.Error != "":
			p.Linef("  %s would fail", r.Rule)
		default:
			p.Linef("  %s does not match", r.Rule)
		}
		if r.Reason != "" {
			p.Block("    ", r.Reason)
		} else if r.Matched && r.Error == "" && len(r.Steps)+len(r.Skipped) == 0 {
			p.Linef("    no reactions for this event")
		}
		for _, line := range r.Why {
			p.Block("      ", line)
		}
		if r.Held != "" {
			p.Block("    ", r.Held)
		}
		p.plannedSteps("    ", plan.Part{Steps: r.Steps, Skipped: r.Skipped})
		if r.Error != "" {
			p.Block("    "+p.Status("error")+": ", r.Error)
		}
	}
}

func (p *Printer) plannedSteps(indent string, part plan.Part) {
	inner := indent + "  "
	for _, entry := range part.InOrder() {
		if entry.Step == nil {
			p.Linef("%s%s  %s: its if is false", indent, entry.Skipped, p.Status("skipped"))
			continue
		}
		s := *entry.Step
		mark := ""
		if s.Unresolved {
			mark = p.Status("unresolved")
		}
		p.Linef("%s%s (%s)  %s", indent, p.Bold(Safe(s.ID)), s.Kind, mark)
		if s.Kind != ruleset.KindApprove { // whose keys are masked as they are filled in
			s.With = mask.JSON(s.With)
		}
		p.Fields(inner, s.With)
		p.plannedWaves(inner, s)
		for _, child := range s.Parts {
			p.Linef("%s%s:", inner, Safe(child.Title))
			p.plannedSteps(inner+"  ", child)
		}
	}
}

func (p *Printer) plannedWaves(indent string, s plan.Step) {
	if s.Note != "" {
		p.Linef("%s%s", indent, p.Dim(s.Note))
	}
	for _, line := range PlannedWaves(s) {
		p.Linef("%s%s", indent, Safe(line))
	}
	for _, line := range FirstFew(s.Held) {
		p.Linef("%s%s %s", indent, p.Status("skipped"), Safe(line))
	}
}

// PlannedWaves returns a line for each of the first waves of a step.
func PlannedWaves(s plan.Step) []string {
	var lines []string
	for i, wave := range s.Waves {
		lines = append(lines, fmt.Sprintf("wave %d of %d: %s", i+1, len(s.Waves), strings.Join(FirstFew(wave), ", ")))
	}
	return FirstFew(lines)
}

// FirstFew cuts a list of a plan short, and says how much is left.
func FirstFew(items []string) []string {
	if len(items) <= maxPlanned {
		return items
	}
	return append(items[:maxPlanned:maxPlanned], fmt.Sprintf("and %d more", len(items)-maxPlanned))
}
