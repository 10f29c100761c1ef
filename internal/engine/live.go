package engine

import (
	"iter"
	"slices"
	"time"

	"github.com/natron/natron/internal/approval"
)

// maxQuestions is how many of the approvals below a run are spelt out.
const maxQuestions = 20

// Live is what the engine knows of an open run beyond its record. Only the copies
// that Runs returns have it, so it is never stored.
type Live struct {
	HeldUntil time.Time `json:"held_until,omitzero"`
	// Progress is by step, and stands in for parts that the copy may lack.
	Progress map[string]Progress `json:"progress,omitempty"`
}

// Progress sums up the parts of a Nest.
type Progress struct {
	// Counts has the items or branches by status. Waiting is for those that await a person or a hold.
	Counts map[Status]int `json:"counts,omitempty"`
	// Waves is how many there will have been at the end, if nothing stops them.
	Waves int `json:"waves,omitempty"`
	// AtGate says that the steps between two waves are under way.
	AtGate bool `json:"at_gate,omitempty"`
	// Asking counts the runs below that wait for approval, and Questions has the first few.
	Asking    int        `json:"asking,omitempty"`
	Questions []Question `json:"questions,omitempty"`
}

// A Question is an approve step that a child run, or one below that, waits at.
type Question struct {
	Run   RunID              `json:"run"`
	Label string             `json:"label"` // of the child
	Asked *approval.Question `json:"asked"`
}

// ProgressOf returns the progress of a step that has a Nest.
func (r *Run) ProgressOf(s *Step) Progress {
	if r.Live != nil {
		return r.Live.Progress[s.ID]
	}
	return s.Nest.progress()
}

func (n *Nest) progress() Progress {
	p := Progress{Counts: map[Status]int{}, Waves: n.Waves}
	for part, wave := range n.InWaves() {
		p.Waves = max(p.Waves, wave)
		if part.IsGate {
			p.AtGate = p.AtGate || !part.Status.Final()
		} else {
			p.Counts[part.Status]++
		}
	}
	return p
}

// InWaves yields each part with its wave, or with the one that it is due to go in.
// That is 0 for a part that was left out.
func (n *Nest) InWaves() iter.Seq2[*Part, int] {
	return func(yield func(*Part, int) bool) {
		due := n.Waves
		room := 0
		for i := range n.Parts {
			part := &n.Parts[i]
			wave := part.Wave
			if wave == 0 && part.Status == Queued {
				if room == 0 {
					room = n.Sizes.Of(due - n.EarlierWaves)
					due++
				}
				room--
				wave = due
			}
			if !yield(part, wave) {
				return
			}
		}
	}
}

// enliven gives the copy of a run its Live.
func (e *Engine) enliven(copied *Run) {
	copied.Live = &Live{Progress: map[string]Progress{}}
	if copied.Status == Queued && copied.Reason == "" {
		h := e.holdOfRecord(copied)
		copied.Reason = h.reason
		copied.Live.HeldUntil = h.until
	}
	for i := range copied.Steps {
		s := &copied.Steps[i]
		if !s.Held.IsZero() {
			copied.Live.HeldUntil = s.Wake
		}
		if s.Nest != nil {
			copied.Live.Progress[s.ID] = e.runs[copied.ID].progressOf(s)
		}
	}
}

// progressOf takes a copy of one of the run's steps, and marks those of its parts that wait.
func (run *openRun) progressOf(copied *Step) Progress {
	if copied.Status.Final() {
		return copied.Nest.progress()
	}
	var questions []Question
	for _, child := range run.children {
		asking := slices.DeleteFunc(child.asking(), isNotParked)
		for _, asker := range asking {
			questions = append(questions, Question{Run: asker.ID, Label: child.Label, Asked: asker.current().Question})
		}
		stepID, name := child.ID.Place()
		if stepID != copied.ID || len(asking) == 0 && child.holds == 0 {
			continue
		}
		if i := copied.Nest.indexOf(name); i >= 0 {
			copied.Nest.Parts[i].Status = Waiting
		}
	}
	slices.SortFunc(questions, func(a, b Question) int { return a.Run.Compare(b.Run) })
	p := copied.Nest.progress()
	p.Asking = len(questions)
	p.Questions = questions[:min(len(questions), maxQuestions)]
	return p
}

// isNotParked reports whether an approve step has no text so far, or is taking its answer.
func isNotParked(run *openRun) bool { return run.current().Status != Waiting }

// Load is what the counts in Stats leave out. It takes a pass over all open runs.
type Load struct {
	// Held counts the runs that a window or a silence keeps back, queued or under way.
	Held int `json:"held,omitempty"`
	// Children counts the child runs that are under way.
	Children int `json:"children,omitempty"`
}

// Load returns the counts.
func (e *Engine) Load() Load {
	var load Load
	for _, q := range e.queues {
		load.Held += q.countHeld()
	}
	for _, run := range e.runs {
		switch {
		case !run.Status.isActive() || run.ID.isDetached():
		case run.ID.IsChild():
			load.Children++
		case run.holds > 0:
			load.Held++
		}
	}
	return load
}

// countHeld counts the runs that have been set aside, and those that wait behind them for their keys.
func (q *queue) countHeld() int {
	count := q.held.length
	for p := range q.held.all() {
		if lane := q.lanes[p.key]; lane != nil {
			count += lane.length
		}
	}
	return count
}
