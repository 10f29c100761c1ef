package engine

import (
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// A Task is one call of one step, or the news of a run's end for its couriers.
// It shares nothing with the engine, so it may be carried out on any goroutine.
type Task struct {
	Token uint64
	Run   *Run
	Rule  *ruleset.Rule
	// Cursor and Clock are the engine's, as it issued the task.
	Cursor uint64
	Clock  time.Time
	// Repeat says that this very call may have been made before.
	Repeat bool
}

// Step returns the step that the task calls, or nil if the run has ended.
func (t *Task) Step() *Step { return t.Run.current() }

// Definition returns what the rule says of the step that the task calls.
func (t *Task) Definition() *ruleset.Step { return definition(t.Rule, t.Step()) }

// A Report is what came of a Task.
type Report struct {
	Task  *Task
	Began time.Time

	// Err is why the call failed. Unreachable says that it will be made again, and
	// Final that no retry could help.
	Err         error
	Unreachable bool
	Final       bool
	// Skipped says that the step's if was false.
	Skipped bool

	// Args are the step's keys as they were filled in, unmasked. With is their copy for display.
	Args sinks.Args
	With json.RawMessage

	Result json.RawMessage
	Links  []sinks.Link
	// Unresolved says that the step was only rehearsed, so its result is unknown.
	Unresolved bool
	Jobs       []JobName
	Then       []Step
	Emitted    []event.Event

	Park *sinks.Park
	// Seen is the sequence number after which the awaits of Park look.
	Seen uint64
}

// Unknown is the Result for a stand-in sink to give when it cannot know the real
// one. Whatever depends on it is then unresolved, rather than wrong.
var Unknown UnknownResult

// UnknownResult is the type of Unknown.
type UnknownResult struct{}

// A Decision is the state of an approve step. It is stored.
type Decision struct {
	By       string `json:"by"` // empty until somebody answers
	Approved bool   `json:"approved"`
}
