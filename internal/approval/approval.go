// Package approval says what an approve step asks, who may answer, and what the
// answers come to. It does no I/O. The engine keeps each Question with its step.
package approval

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/audit"
)

// A Question is one attempt at one approve step of one run. It is stored, and is
// never changed in place.
type Question struct {
	// ID is what an answer names. It is opaque, and fits in a URL or a button.
	ID   string `json:"id"`
	Step string `json:"step"`
	Text string `json:"text"`
	Terms
	// Slack says that it is asked there too, in Channel or else in the default one.
	Slack   bool   `json:"slack,omitempty"`
	Channel string `json:"channel,omitempty"`
	// Until is when it times out.
	Until time.Time `json:"until,omitzero"`
	// IsRenewed says that a retry asks it again, since the rule was edited after the approval.
	IsRenewed bool `json:"renewed,omitempty"`

	State State `json:"state"`
	// Reason is why it was cancelled.
	Reason  string   `json:"reason,omitempty"`
	Answers []Answer `json:"answers,omitempty"`
}

// A State says how a question stands.
type State string

// The states. Only Open is ever left.
const (
	Open      State = "open"
	Approved  State = "approved"
	Denied    State = "denied"
	TimedOut  State = "timed_out"
	Cancelled State = "cancelled"
)

// An Answer is what one person has said.
type Answer struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Via    string    `json:"via"`
	Reason string    `json:"reason"`

	Denied     bool `json:"denied,omitempty"`
	Unverified bool `json:"unverified,omitempty"`
}

// Verb is "approved" or "denied".
func (a Answer) Verb() string {
	if a.Denied {
		return string(Denied)
	}
	return string(Approved)
}

// idSeparator is in no run's id.
const idSeparator = "~"

// ID returns that of the question which a run asks under key.
func ID(run, key string) string { return run + idSeparator + key }

// RunOf returns the id of the run that asks the question with this ID.
func RunOf(id string) (run string, err error) {
	run, key, _ := strings.Cut(id, idSeparator)
	if run == "" || key == "" {
		return "", fmt.Errorf("%q is not the id of a question", id)
	}
	return run, nil
}

// IsOpen reports whether it still takes answers.
func (q *Question) IsOpen() bool { return q.State == Open }

// Admits returns why the actor cannot answer, or nil. That is an *AnsweredError, or ErrNotAllowed.
func (q *Question) Admits(actor audit.Actor) error {
	if !q.IsOpen() {
		return &AnsweredError{Question: q}
	}
	if err := q.Terms.Admits(actor); err != nil {
		return err
	}
	isTheirs := func(a Answer) bool { return strings.EqualFold(a.By, actor.Name) }
	if slices.ContainsFunc(q.Answers, isTheirs) {
		return &AnsweredError{Question: q}
	}
	return nil
}

// With returns the question after one more answer. One denial is enough to end it.
func (q *Question) With(answer Answer) *Question {
	next := *q
	next.Answers = append(slices.Clip(q.Answers), answer)
	switch {
	case answer.Denied:
		next.State = Denied
	case len(next.Answers) >= q.Count:
		next.State = Approved
	}
	return &next
}

// Closed returns the question, which may be nil, as ended without a decision. One that has ended stays as it is.
func (q *Question) Closed(state State, reason string) *Question {
	if q == nil || !q.IsOpen() {
		return q
	}
	closed := *q
	closed.State = state
	closed.Reason = reason
	return &closed
}

// Deciders names the person who has denied, or else those who have approved.
func (q *Question) Deciders() string {
	var names []string
	for _, a := range q.Answers {
		if a.Denied {
			return a.By
		}
		names = append(names, a.By)
	}
	return strings.Join(names, ", ")
}

// An AnsweredError refuses an answer that comes too late, or a second time. It says who was first.
type AnsweredError struct{ Question *Question }

func (e *AnsweredError) Error() string {
	q := e.Question
	var said []string
	for _, a := range q.Answers {
		said = append(said, fmt.Sprintf("%s %s it via %s at %s", a.By, a.Verb(), a.Via, a.At.UTC().Format(time.RFC3339)))
	}
	switch q.State {
	case TimedOut:
		return fmt.Sprintf("the time to answer step %s has run out", q.Step)
	case Cancelled:
		return fmt.Sprintf("step %s no longer asks: %s", q.Step, q.Reason)
	case Open:
		return fmt.Sprintf("you have already answered step %s, which takes %d different people: %s", q.Step, q.Count, strings.Join(said, "; "))
	default:
		return fmt.Sprintf("%s already answered step %s: %s", q.Deciders(), q.Step, strings.Join(said, "; "))
	}
}
