package engine

import (
	"context"
	"strings"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/lang/ruleset"
)

// A BulkDriver is the part of a Driver that deals with many runs at once.
type BulkDriver interface {
	// Select returns up to limit of the runs that s picks, in no order.
	Select(ctx context.Context, s Selection, limit int) ([]Candidate, error)
	// Describe returns those of the runs that exist. It does not look for denials.
	Describe(ctx context.Context, ids []RunID) (map[RunID]Candidate, error)
	// ChangeRuns does a retry, a dismissal or a cancellation to up to MaxBatch runs, in
	// order and in shared commits. It returns the refusal of each, or nil. After an
	// error, any of the changes may have been made.
	ChangeRuns(ctx context.Context, ids []RunID, cmd Command) (refusals []error, err error)
}

// MaxBatch is few enough runs for a standby to get the owner's answer in time.
const MaxBatch = 256

// A Selection picks the runs that have failed or, with Open, those that have not ended.
type Selection struct {
	Rule, Minion, Key string
	Since, Until      time.Time
	Open              bool
}

// A Candidate is as much of a run as it takes to decide on a change to it. It is masked.
type Candidate struct {
	ID     RunID  `json:"id"`
	Rule   string `json:"rule"`
	Key    string `json:"key,omitempty"`
	Status Status `json:"status"`
	// Tag may be empty while the run is queued.
	Tag string `json:"tag,omitempty"`
	// IsDenied says that it failed because it, or a run below it, was denied approval.
	IsDenied bool `json:"denied,omitempty"`
}

// Candidate leaves IsDenied unset, since that can take the records of other runs.
func (r *Run) Candidate() Candidate {
	return Candidate{ID: r.ID, Rule: r.Rule, Key: r.ShownKey(), Status: r.Status, Tag: r.Tag}
}

// WhyNot returns why the run, as it stood, cannot be retried, dismissed or cancelled.
// The engine may still refuse what this does not.
func (c Candidate) WhyNot(action audit.Action) error {
	switch {
	case action == audit.Cancel && c.Status.Final():
		return hasEnded(&Run{ID: c.ID, Status: c.Status})
	case action == audit.Cancel:
		return nil
	case c.ID.IsChild():
		return notForAChild(c.ID, string(action))
	case c.Status != Failed:
		return hasNotFailed(c.ID, c.Status)
	}
	return nil
}

// Candidates returns those of the runs that the engine holds. It passes over its queues only once.
func (e *Engine) Candidates(ids []RunID) []Candidate {
	var found []Candidate
	sought := map[RunID]bool{}
	for _, id := range ids {
		if run := e.runs[id]; run != nil && !id.isDetached() {
			found = append(found, run.Candidate())
		} else {
			sought[id] = true
		}
	}
	for p := range e.allPending() {
		if sought[p.id()] {
			found = append(found, p.outline().Candidate())
		}
	}
	return found
}

// FailedAt returns the step at which a run has failed. It is nil if that was before
// the first, or if the run only stands for a lost message.
func (r *Run) FailedAt() *Step {
	if len(r.Steps) == 0 || r.ID.IsRedelivery() {
		return nil
	}
	return &r.Steps[r.failedIndex()]
}

// IsDenied reports whether s is an approve step that someone has denied.
func (s *Step) IsDenied() bool {
	if s.Question != nil {
		return s.Question.State == approval.Denied
	}
	return s.Kind == ruleset.KindApprove && strings.HasPrefix(s.Error, "denied by ") // format 1 kept no question
}
