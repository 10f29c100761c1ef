package engine

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"
)

// A RunChange brings the journal's record of a run up to date. It is stored. It
// has the fields that can change within one revision, and the steps that did.
type RunChange struct {
	ID         RunID        `json:"id"`
	Status     Status       `json:"status"`
	Reason     string       `json:"reason,omitempty"`
	Ended      time.Time    `json:"ended,omitzero"`
	Next       int          `json:"next,omitempty"`
	FailedStep string       `json:"failed_step,omitempty"`
	Failure    string       `json:"failure,omitempty"`
	Closing    bool         `json:"closing,omitempty"`
	Children   int          `json:"children,omitempty"`
	Rounds     int          `json:"rounds,omitempty"`
	Steps      []StepChange `json:"steps,omitempty"`

	FirstQuestion string `json:"first_question,omitempty"`
	Tries         []Step `json:"tries,omitempty"` // those that are new
}

// A StepChange replaces one step of a run, or adds it. It is stored.
//
// What the journal already has of the step is left out: its Args, its With unless
// that is new, and the first JobsKept and HandedKept items of those lists. With
// PartsKept, so are the parts of its Nest, and Parts has those that have changed.
type StepChange struct {
	Index      int  `json:"index"`
	Step       Step `json:"step"`
	JobsKept   int  `json:"jobs_kept,omitempty"`
	HandedKept int  `json:"handed_kept,omitempty"`

	PartsKept bool         `json:"parts_kept,omitempty"`
	Parts     []PartChange `json:"parts,omitempty"`
}

// A PartChange replaces one part of a Nest, less its Value, or adds it. It is stored.
type PartChange struct {
	Index int `json:"index"`
	Part
}

// savedRun is what the engine remembers of the journal's record of a run.
type savedRun struct {
	steps    []savedStep
	newTries []Step // which it lacks
}

type savedStep struct {
	status   Status
	delivery *Delivery
	with     json.RawMessage
	jobs     int
	handed   int
	nest     *Nest
	parts    int
}

// isCurrent reports whether the journal has s as it is. Only a step that is under
// way changes in other ways than its status and its delivery.
func (saved savedStep) isCurrent(s *Step) bool {
	return !s.Status.isActive() && s.Status == saved.status && s.Delivery == saved.delivery
}

// markSaved notes that the journal has the run as it is now. A queued run gets its
// start, and so a whole record, later.
func (run *openRun) markSaved() {
	if run.Status == Queued {
		run.saved = nil
		return
	}
	if run.saved == nil {
		run.saved = new(savedRun)
	}
	run.saved.steps = run.saved.steps[:0]
	run.saved.newTries = nil
	for _, s := range run.Steps {
		saved := savedStep{
			status:   s.Status,
			delivery: s.Delivery,
			with:     s.With,
			jobs:     len(s.Jobs),
			handed:   len(s.Handed),
			nest:     s.Nest,
		}
		if s.Nest != nil {
			saved.parts = len(s.Nest.Parts)
		}
		if s.Nest != nil && s.Nest.changed != nil { // tasks share a nest that has ended
			s.Nest.changed = nil
		}
		run.saved.steps = append(run.saved.steps, saved)
	}
}

// change returns what the journal lacks of a run that it has a record of.
func (run *openRun) change() RunChange {
	change := RunChange{
		ID:         run.ID,
		Status:     run.Status,
		Reason:     run.Reason,
		Ended:      run.Ended,
		Next:       run.Next,
		FailedStep: run.FailedStep,
		Failure:    run.Failure,
		Closing:    run.Closing,
		Children:   run.Children,
		Rounds:     run.Rounds,

		FirstQuestion: run.FirstQuestion,
		Tries:         run.saved.newTries,
	}
	for i, s := range run.Steps {
		switch {
		case i >= len(run.saved.steps):
			change.Steps = append(change.Steps, StepChange{Index: i, Step: s})
		case !run.saved.steps[i].isCurrent(&s):
			change.Steps = append(change.Steps, run.saved.steps[i].changeTo(i, s))
		}
	}
	return change
}

func (saved savedStep) changeTo(index int, s Step) StepChange {
	change := StepChange{
		Index:      index,
		JobsKept:   saved.jobs,
		HandedKept: min(saved.handed, len(s.Handed)), // the list is emptied when the step ends
	}
	s.Args = nil
	if bytes.Equal(s.With, saved.with) {
		s.With = nil
	}
	s.Jobs = s.Jobs[change.JobsKept:]
	s.Handed = s.Handed[change.HandedKept:]
	if s.Nest != nil && s.Nest == saved.nest {
		change.PartsKept = true
		change.Parts = saved.changedParts()
		s.Nest = s.Nest.header()
	}
	change.Step = s
	return change
}

func (saved savedStep) changedParts() []PartChange {
	var changes []PartChange
	for _, index := range slices.Compact(slices.Sorted(slices.Values(saved.nest.changed))) {
		part := saved.nest.Parts[index]
		if index < saved.parts {
			part.Value = nil
		}
		changes = append(changes, PartChange{Index: index, Part: part})
	}
	return changes
}

// applyTo makes the change, and reports whether run is the record that it was made from.
func (c RunChange) applyTo(run *Run) bool {
	run.Status = c.Status
	run.Reason = c.Reason
	run.Ended = c.Ended
	run.Next = c.Next
	run.FailedStep = c.FailedStep
	run.Failure = c.Failure
	run.Closing = c.Closing
	run.Children = c.Children
	run.Rounds = c.Rounds
	run.FirstQuestion = c.FirstQuestion
	for _, try := range c.Tries {
		run.addTry(try)
	}
	for _, change := range c.Steps {
		if change.Index == len(run.Steps) {
			run.Steps = append(run.Steps, Step{})
		}
		if change.Index >= len(run.Steps) || !change.applyTo(&run.Steps[change.Index]) {
			return false
		}
	}
	return true
}

func (c StepChange) applyTo(s *Step) bool {
	was := *s
	if c.JobsKept > len(was.Jobs) || c.HandedKept > len(was.Handed) {
		return false
	}
	*s = c.Step
	if s.Args == nil {
		s.Args = was.Args
	}
	if s.With == nil {
		s.With = was.With
	}
	s.Jobs = append(was.Jobs[:c.JobsKept], s.Jobs...)
	s.Handed = append(was.Handed[:c.HandedKept], s.Handed...)
	return !c.PartsKept || c.applyToParts(s.Nest, was.Nest)
}

func (c StepChange) applyToParts(nest, was *Nest) bool {
	if nest == nil || was == nil {
		return false
	}
	nest.Parts = was.Parts
	for _, change := range c.Parts {
		switch {
		case change.Index > len(nest.Parts):
			return false
		case change.Index == len(nest.Parts):
			nest.Parts = append(nest.Parts, change.Part)
		default:
			change.Value = nest.Parts[change.Index].Value
			nest.Parts[change.Index] = change.Part
		}
	}
	return true
}

// A WindowChange brings the journal's record of a window up to date. It is stored.
// Each list holds what is new, and follows the last so many that Kept says.
type WindowChange struct {
	Window
	Kept listLengths `json:"kept,omitzero"`
}

// listLengths has a number for each list of a Window.
type listLengths struct {
	Counted  int `json:"counted,omitempty"`
	Gathered int `json:"gathered,omitempty"`
	Passed   int `json:"passed,omitempty"`
}

func (w *Window) lengths() listLengths {
	return listLengths{Counted: len(w.Counted), Gathered: len(w.Gathered), Passed: len(w.Passed)}
}

func (w *window) change() WindowChange {
	change := WindowChange{Window: w.Window, Kept: w.saved}
	change.Counted = w.Counted[w.saved.Counted:]
	change.Gathered = w.Gathered[w.saved.Gathered:]
	change.Passed = w.Passed[w.saved.Passed:]
	return change
}

// appliedTo returns the window after the change, and whether was is the one that it was made from.
func (c WindowChange) appliedTo(was Window) (Window, bool) {
	had := was.lengths()
	if c.Kept.Counted > had.Counted || c.Kept.Gathered > had.Gathered || c.Kept.Passed > had.Passed {
		return c.Window, false
	}
	w := c.Window
	w.Counted = append(was.Counted[had.Counted-c.Kept.Counted:], c.Counted...)
	w.Gathered = append(was.Gathered[had.Gathered-c.Kept.Gathered:], c.Gathered...)
	w.Passed = append(was.Passed[had.Passed-c.Kept.Passed:], c.Passed...)
	return w, true
}
