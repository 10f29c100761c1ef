package display

import (
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/offline/plan"
)

// Event writes an event as one line. The columns are fixed, since more may follow at any time.
func (p *Printer) Event(e event.Event) {
	mark := ""
	if e.Reserved {
		mark = " (reserved tag: matches nothing)"
	}
	p.Linef("%s  %s  %-7s  %s%s  %s", Time(e.Time), p.Dim(e.ID), e.Source, p.Bold(Safe(e.Tag)), mark, p.Dim(Clip(Safe(string(e.Data)), maxLine)))
}

// Plan writes what the rules would do with an event.
func (p *Printer) Plan(pl plan.Plan) {
	p.Linef("%s", p.Bold(Safe(pl.Tag)))
	if len(pl.Rules) == 0 {
		p.Linef("  no rule listens to this tag")
	}
	for _, r := range pl.Rules {
		switch {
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
		for _, s := range r.Steps {
			mark := ""
			if s.Unresolved {
				mark = p.Status("unresolved")
			}
			p.Linef("    %s (%s)  %s", p.Bold(Safe(s.ID)), s.Kind, mark)
			p.Fields("      ", mask.JSON(s.With))
		}
		for _, id := range r.Skipped {
			p.Linef("    %s  %s: its if is false", id, p.Status("skipped"))
		}
		if r.Error != "" {
			p.Block("    "+p.Status("error")+": ", r.Error)
		}
	}
}
