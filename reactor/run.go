package reactor

import (
	"encoding/json"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
)

// A Run is one rule reacting to one event, or to one group of them. It is for
// people to see, so credentials in it are masked.
type Run struct {
	ID   string `json:"id"`
	Rule string `json:"rule"`
	Key  string `json:"key"`
	// Status is queued, running, waiting, succeeded, failed, skipped or cancelled.
	Status string   `json:"status"`
	Reason string   `json:"reason"`
	Events []string `json:"events"` // ids
	// Steps are those that have been reached.
	Steps []Step `json:"steps"`

	// History has what people have done to it, oldest first. Past 100 entries, it leaves out the middle.
	History        []HistoryEntry `json:"history"`
	HistoryLeftOut int            `json:"history_left_out,omitempty"`
	// EarlierSteps has the earlier attempts at steps that it has not reached again, such as those of on_failure.
	EarlierSteps []Step `json:"earlier_steps,omitempty"`

	// A child run does one part of a call, each or parallel step of its Parent.
	// Label names that part: the item, the flow or the branch.
	Parent string `json:"parent,omitempty"`
	Label  string `json:"label,omitempty"`
	// HeldUntil is set while a window or a silence keeps it back, which Reason names.
	HeldUntil time.Time `json:"held_until,omitzero"`

	// Tag, Minion and Created are those of the last event.
	Tag     string     `json:"tag"`
	Minion  string     `json:"minion"`
	Cause   *bus.Cause `json:"cause"`
	Created time.Time  `json:"created,omitzero"`
	Started time.Time  `json:"started,omitzero"`
	Ended   time.Time  `json:"ended,omitzero"`

	// Triggers and Caused are set by Show only: the run's events, and the runs that
	// it or its children led to.
	Triggers []bus.Event `json:"triggers,omitempty"`
	Caused   []Run       `json:"caused,omitempty"`
}

// Over reports whether the run has ended.
func (r Run) Over() bool { return engine.Status(r.Status).Final() }

// A Step is the record of one step of a Run.
type Step struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Status   string `json:"status"` // as for a run
	Attempts int    `json:"attempts"`
	// Error is why the step failed or, while it waits, why its last call did.
	Error  string          `json:"error"`
	Result json.RawMessage `json:"result"`
	With   json.RawMessage `json:"with,omitempty"` // its keys, filled in
	// Rehearsed says that the step was recorded, and not carried out.
	Rehearsed bool `json:"rehearsed,omitempty"`
	// Delivery is pending, delivered or failed, for a step that queues its work, and
	// for a reactor file's runner, whose result comes after the run has gone on.
	// DeliveryError is why that is delayed or has failed.
	Delivery      string `json:"delivery,omitempty"`
	DeliveryError string `json:"delivery_error,omitempty"`

	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Wake is when a waiting step next resumes, if no event comes first.
	Wake time.Time `json:"wake,omitzero"`

	// Question is set for an approve step that has asked.
	Question *Approval `json:"question,omitempty"`
	// EarlierAttempts has the first five and the latest five, oldest first. The Attempts
	// of each is its number, counted on through retries of the run.
	EarlierAttempts []Step `json:"earlier_attempts,omitempty"`

	// Progress is set for a call, each or parallel step that has begun.
	Progress *Progress `json:"progress,omitempty"`

	// Events is set by Show only: those of the jobs that the step began.
	Events []bus.Event `json:"events,omitempty"`
	// Minions is set by Outline.Summary only: how the step's job went on each, worst first.
	Minions []Minion `json:"minions,omitempty"`
}

// A Minion is one line of a job's outcome.
type Minion struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	// Detail is what failed, what changed, or the start of the return. It is empty
	// far down a long list.
	Detail string `json:"detail"`
}
