package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/value"
)

// This file keeps what a retry would otherwise wipe out: who did what to a run, and
// how the earlier attempts at its steps went.

// A Deed is one entry of a run's history. It is stored.
type Deed struct {
	Time   time.Time    `json:"time"`
	Action audit.Action `json:"action"`
	By     string       `json:"by"`
	Via    string       `json:"via"`
	Reason string       `json:"reason,omitempty"`

	Unverified bool `json:"unverified,omitempty"`
	// Step is the one that was answered, and Failure what a run that was retried had failed with.
	Step    string `json:"step,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// A run keeps the first half of these limits and the latest half, however often it is retried.
const (
	maxDeeds = 100
	maxTries = 10 // of one step
)

// Limits on one earlier attempt, in bytes. Its result is at most 4 KiB, or else a reference.
const (
	maxTryWith  = 2 << 10
	maxTryError = 1000
)

// recordCommand puts a command that takes effect in the run's history, and in the audit record.
func (e *Engine) recordCommand(run *openRun, cmd Command, deed Deed) {
	deed.Time = e.cfg.Now()
	deed.Action = cmd.Action
	deed.Reason = cmd.Reason
	run.addDeed(deed, cmd.By)
	run.saved = nil
	e.markDirty(run)
	e.changes.size += run.size()

	detail := "rule " + run.Rule
	if subject := cmp.Or(run.Label, run.ShownKey(), run.Minion); subject != "" {
		detail += " for " + subject
	}
	if deed.Step != "" {
		detail += ", step " + deed.Step
	}
	record := e.auditRecord(cmd, run.ID.String(), detail+cmd.Retry.describe())
	if s := run.current(); deed.Step != "" && s.Question.Text != "" {
		record.Detail = value.Shorten(record.Detail+": "+s.Question.Text, audit.MaxText) // as it was asked
	}
	e.addRecord(record)
}

func (r *Run) addDeed(deed Deed, by audit.Actor) {
	deed.By = by.Name
	deed.Via = by.Via
	deed.Unverified = by.IsUnverified()
	r.History = append(slices.Clip(r.History), deed)
	if len(r.History) > maxDeeds {
		r.History = slices.Delete(r.History, maxDeeds/2, maxDeeds/2+1)
		r.HistoryLeftOut++
	}
}

// keepTries notes how the steps have gone, before their records are undone.
func (r *Run) keepTries(steps ...Step) {
	for _, s := range steps {
		if s.Attempts > 0 {
			r.addTry(s.asTry())
		}
	}
}

// asTry returns no more of a step than people need to see. It holds on to no event
// and no value, so retention may drop a large result.
func (s Step) asTry() Step {
	try := s.result()
	try.Linked = nil
	try.Error = value.Shorten(s.Error, maxTryError)
	try.Question = s.Question
	try.Started = s.Started
	try.Ended = s.Ended
	try.With = s.With
	if len(s.With) > maxTryWith {
		with, _ := value.DecodeOrdered(s.With)     // it was encoded here
		try.With, _ = value.Trim(with, maxTryWith) // without it, only display suffers
	}
	return try
}

// addTry numbers an attempt, counting on through retries of the run.
func (r *Run) addTry(try Step) {
	var earlier []int
	for i := range r.Tries {
		if r.Tries[i].ID == try.ID {
			earlier = append(earlier, i)
			try.Attempts = r.Tries[i].Attempts
		}
	}
	if earlier == nil {
		try.Attempts = 0
	}
	try.Attempts++
	r.Tries = append(slices.Clip(r.Tries), try)
	if len(earlier) >= maxTries {
		dropped := earlier[maxTries/2]
		r.Tries = slices.Delete(r.Tries, dropped, dropped+1)
	}
}

// keepFailedAttempt is for a step that its own retry will try again.
func (e *Engine) keepFailedAttempt(run *openRun, began time.Time) {
	s := run.current()
	try := s.asTry()
	try.Status = Failed
	try.Started = began
	try.Ended = e.cfg.Now()
	run.addTry(try)
	if run.saved != nil {
		run.saved.newTries = append(run.saved.newTries, try)
	}
	e.changes.size += try.size()
	s.Question = nil
}

// inherit gives a child that starts over the past of the one that it replaces.
func (r *Run) inherit(earlier *Run) {
	r.History = earlier.History
	r.HistoryLeftOut = earlier.HistoryLeftOut
	r.Tries = earlier.Tries
	r.keepTries(earlier.Steps...)
}
