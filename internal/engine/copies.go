package engine

import (
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
)

// ShownKey returns the run's key as people may see it.
func (r *Run) ShownKey() string { return ruleset.Key(r.Key).Shown() }

// NoteCopies tells jobs which masked values the jobs of the open runs were given.
func (e *Engine) NoteCopies(jobs *mask.JobCopies) {
	for _, run := range e.runs {
		for _, s := range run.Steps {
			for _, name := range s.Jobs {
				jobs.Note(name, s.Copies)
			}
		}
	}
}

// Retitle keeps copies out of the label of a part that is an item.
func (p *Part) Retitle(copies mask.Copies) {
	if len(copies) == 0 {
		return
	}
	shown := Part{Value: copies.In(p.Value).MaskJSON(p.Value)}
	if label := shown.Label(); label != p.Label() {
		p.Title = label
	}
}
