// Package sinks says what a kind of step is. The subpackages hold the kinds
// that Natron ships; a program adds its own by implementing Sink.
package sinks

import (
	"context"
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/glob"
)

// A Sink carries out one kind of step.
type Sink interface {
	// Kind describes the step. It must always return the same.
	Kind() Kind

	// Do starts a step or, if Call.State is set, resumes one that parked.
	//
	// It is called from many goroutines, though never twice at once for one
	// step, and may block until ctx ends; a sink that needs a bound on
	// concurrency keeps its own. Long waits should park instead. The reactor ends
	// ctx when the call's time is up, so a sink need not put Call.Deadline on it.
	//
	// An error fails the step, and may come with a Result. An error from
	// Unreachable instead has the same call made again later, until the deadline.
	// A call in flight at a crash is made again too, under the same Key.
	Do(ctx context.Context, call Call) (Outcome, error)
}

// A Call is one request to a Sink.
type Call struct {
	Run  Run
	Step string // the step's id
	// Args are the step's keys, filled in and prepared. They are the same on
	// every call of one attempt.
	Args Args
	// Owners has, for each step that a key of type StepID names, the id of the run that
	// the step belongs to. For a child run, that may be a run around it.
	Owners map[string]string
	// Key is unique to this attempt at this step of this run.
	Key string
	// Repeat is set if this very call may have been made before, to unknown effect.
	Repeat bool
	// Reaction is set for a step that came with an Order, as a reactor file's do.
	Reaction bool
	// Trigger is the event that the run reacts to.
	Trigger Event

	// State is what the step parked with; nil on the first call.
	State json.RawMessage
	// Events are the awaited events that no finished call has seen, oldest first.
	Events []Event

	// Now is the reactor's clock.
	Now time.Time
	// Timeout is the step's timeout, and Deadline is when it runs out. A step
	// that is parked then gets one more call, with a minute to finish or to move
	// the deadline.
	Timeout  time.Duration
	Deadline time.Time

	// Held has the minions that must be left alone just now.
	Held Holds
	// Earlier is set for a salt step whose run has been retried. The minions that
	// had succeeded are then left out.
	Earlier *Earlier
}

// Earlier is how a step had failed.
type Earlier struct {
	// With has its keys as they are shown, so masked and perhaps trimmed.
	With   json.RawMessage
	Result json.RawMessage
	Links  []Link
}

// A Hold keeps minions out of all jobs.
type Hold struct {
	Minions string // a glob
	Reason  string
}

// Holds are those that are in force for a call.
type Holds []Hold

// Reason returns why a minion must be left out, or "" if it need not be.
func (holds Holds) Reason(minion string) string {
	for _, h := range holds {
		if glob.Match(h.Minions, minion) {
			return h.Reason
		}
	}
	return ""
}

// A Run identifies the run that a step belongs to.
type Run struct {
	ID, Rule, Key string
	Minion        string // empty if the event has none
	URL           string // the run's page in the console
	Depth         int    // 1, plus the runs in the chain that led to this one
	// Top is ID or, for a child run, the id of the run at the top. Part then names
	// the child's item, branch or flow.
	Top, Part string
}

// An Event is a stored event, as a sink sees it.
type Event struct {
	Seq    uint64
	Tag    string
	Data   json.RawMessage
	Time   time.Time
	Source string
	Minion string
	// Master is the first of several Salt masters that heard the event.
	Master string
	// Verdict stands in for Data as Kind.Verdicts says. Its form is private to package salt.
	Verdict json.RawMessage
}

// An Outcome says how a call ended. The step is finished unless Park is set.
type Outcome struct {
	// Result is what later steps see as steps.<id>. It must encode as JSON.
	Result any
	// Links complete Result with parts of stored events, which are not copied.
	Links []Link
	// Jobs names outside work that the step began or is about to begin. An event
	// that has one of these names among its jobs, or as its id, counts as caused
	// by this run. A name with a colon is a description, for work whose id is not
	// known yet. Other work may fit it too, so it holds for a minute only.
	Jobs []string
	// Then holds steps to carry out next. Each runs even if one before it fails,
	// this one included. Their ids must differ.
	Then []Step
	Park *Park
	// Held is set if the step has done nothing, since Call.Held has all its minions.
	// It gives the reason. An item of a rollout then ends there, as skipped.
	Held string
}

// A Link puts the value under Field, in the data of event Seq, at Path in a result.
// The event is read only if that value is asked for.
type Link struct {
	Path  []string `json:"path"`
	Seq   uint64   `json:"seq"`
	Field string   `json:"field"`
	// OfVerdict takes Field, changed or failed, from the verdict of a Salt return instead.
	OfVerdict bool `json:"of_verdict,omitempty"`
}

// A Step is a step that another step worked out. Its Args are already prepared.
type Step struct {
	ID, Kind string
	Args     Args
	// Order places a reactor file's step among those that other files have for the
	// same event. It is compared as text. Other steps have none.
	Order string
}

// Park suspends a step, durably and without a goroutine, until an Await is met,
// Wake comes or the deadline does.
//
// To have something on record before acting, such as a job id, park with it in
// State and with Wake set to Call.Now.
type Park struct {
	State json.RawMessage // required
	// Await sees the events stored since this call began, so a fast reply is not missed.
	Await []Await
	// FromTrigger has Await look back as far as the run's own event.
	FromTrigger bool
	// NextWave says that the next call begins a wave of a rollout. It is put off
	// for as long as the rule's window is closed, or a freeze lasts.
	NextWave bool
	Wake     time.Time // optional
	Deadline time.Time // if set, replaces the step's deadline
	// Detach lets the run go on, with Outcome.Result as the step's result for now.
	// The step is resumed as usual. If it then fails, that is a failed run of its
	// own, like a Courier's work that was not delivered.
	Detach bool
}

// An Await is met once Count events match it. Fewer are still handed over when
// the step resumes for another reason.
type Await struct {
	Tag    string `json:"tag"`              // a glob
	Minion string `json:"minion,omitempty"` // if set, only this minion's events count
	Count  int    `json:"count,omitempty"`  // 0 means 1
}

// UnreachableError is a failure to get any answer, as opposed to an answer
// that says no.
type UnreachableError struct{ Err error }

// Unreachable marks err as worth trying again.
func Unreachable(err error) error { return &UnreachableError{err} }

func (e *UnreachableError) Error() string { return e.Err.Error() }
func (e *UnreachableError) Unwrap() error { return e.Err }
