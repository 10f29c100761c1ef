package reactor

import (
	"cmp"

	"github.com/natron/natron/internal/engine"
)

// Progress is how far a call, each or parallel step has got. Child runs do its parts.
type Progress struct {
	// Total counts the items or branches, and Counts has them by their status as a Part.
	Total  int            `json:"total"`
	Counts map[string]int `json:"counts"`
	// Wave is the latest to have begun, and Waves the last that is due.
	Wave  int `json:"wave"`
	Waves int `json:"waves"`
	// AtGate says that the steps between Wave and the next are under way.
	AtGate bool `json:"at_gate,omitempty"`
	// Stopped is why it starts no more parts.
	Stopped string `json:"stopped,omitempty"`
	// Asking counts the runs below the step that wait for approval, and Questions has the first 20.
	Asking    int        `json:"asking,omitempty"`
	Questions []Question `json:"questions,omitempty"`

	// Parts is absent in lists. It has the items or branches in order, and then the gates.
	Parts []Part `json:"parts,omitempty"`
}

// A Part is an item of an each, the steps between two of its waves, a branch of a
// parallel, or the flow of a call.
type Part struct {
	Label string `json:"label"`
	// Status is as for a run, but waiting only while it awaits approval or is held.
	Status string `json:"status"`
	// Reason is why it failed, was left out or is held.
	Reason string `json:"reason,omitempty"`
	// Run is the id of its child run, once that has started.
	Run string `json:"run,omitempty"`
	// Wave is the one that it goes in or, for a gate, follows. It is 0 if it was left out.
	Wave int  `json:"wave,omitempty"`
	Gate bool `json:"gate,omitempty"`
	// Steps is set by Brief, and by Outline.Summary for up to 20 parts: those of its run, without results.
	Steps []Step `json:"steps,omitempty"`
}

// A Question is an approve step that a run below another waits at.
type Question struct {
	Run   string    `json:"run"`   // the id to answer by
	Label string    `json:"label"` // of the Part that it is in
	Text  string    `json:"text"`
	Asked *Approval `json:"question"`
}

func progressOf(run *engine.Run, s *engine.Step) *Progress {
	p := run.ProgressOf(s)
	view := &Progress{
		Counts:  map[string]int{},
		Wave:    s.Nest.Waves,
		Waves:   p.Waves,
		AtGate:  p.AtGate,
		Stopped: s.Nest.Stopped,
		Asking:  p.Asking,
	}
	for status, count := range p.Counts {
		view.Counts[string(status)] = count
		view.Total += count
	}
	for _, q := range p.Questions {
		view.Questions = append(view.Questions, Question{Run: q.Run.String(), Label: q.Label, Text: q.Asked.Text, Asked: q.Asked})
	}
	return view
}

// addParts fills in the parts of each step of view.
func addParts(view *Run, run *engine.Run) {
	for i, s := range shownSteps(run) {
		if s.Nest != nil {
			view.Steps[i].Progress.Parts = partsOf(run.ID, s)
		}
	}
}

func partsOf(parent engine.RunID, s *engine.Step) []Part {
	parts := make([]Part, 0, len(s.Nest.Parts))
	for part, wave := range s.Nest.InWaves() {
		view := Part{
			Label:  cmp.Or(part.Label(), `""`),
			Status: string(part.Status),
			Reason: part.Reason(),
			Wave:   wave,
			Gate:   part.IsGate,
		}
		if part.HasRun() {
			view.Run = parent.Child(s.ID, part.Name).String()
		}
		parts = append(parts, view)
	}
	return parts
}
