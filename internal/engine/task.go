package engine

import (
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/waves"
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
	// Recheck says that the task only tests events against a wait step. That acts on
	// nothing, so the journal hears of it only if the wait ends.
	Recheck bool
	// Corrections give the true times of events.
	Corrections Corrections
	// Outer is empty unless the run is a child.
	Outer *Outer
	Held  sinks.Holds
	// Progress is set if the run has ended, and followers are to hear of it.
	Progress *waves.Progress
}

// Step returns the step that the task calls, or nil if the run has ended.
func (t *Task) Step() *Step { return t.Run.current() }

// OwnClock returns Clock by the own clock of the step's attempt.
func (t *Task) OwnClock() time.Time { return t.Step().Attempt.OwnTime(t.Clock) }

// Definition returns what the rule says of the step that the task calls.
func (t *Task) Definition() *ruleset.Step { return definition(t.Body(), t.Step()) }

// Body returns the steps that the run goes through.
func (t *Task) Body() *ruleset.Body { return bodyOf(t.Rule, t.Run.ID) }

// A Report is what came of a Task.
type Report struct {
	Task *Task
	// Began is when the call began, by the attempt's own clock, and Waited how long it
	// had to wait for its turn before that.
	Began  time.Time
	Waited time.Duration
	// Extension is how far the deadline moves, for a timeout that was filled in.
	Extension time.Duration
	// Held is why the step has done nothing, if all its minions are held.
	Held string
	// Handed has the events that the sink was given.
	Handed []uint64

	// Err is why the call failed. Unreachable says that it will be made again, and
	// Final that no retry could help.
	Err         error
	Unreachable bool
	Final       bool
	// TimedOut says that the call was stopped because its time was up.
	TimedOut bool
	// Skipped says that the step's if was false.
	Skipped bool

	// Args are the step's keys as they were filled in, unmasked. With is their copy for display.
	Args sinks.Args
	With json.RawMessage
	// Copies are the masked values that the step knows of.
	Copies mask.Copies

	Result json.RawMessage
	Links  []sinks.Link
	// ResultRef and Linked stand in place of those two, if they are large.
	ResultRef *ValueRef
	Linked    []uint64
	// Unresolved says that the step was only rehearsed, so its result is unknown.
	Unresolved bool
	Jobs       []JobName
	Then       []Step
	Emitted    []event.Event

	// Question is what an approve step asks, as it parks.
	Question *approval.Question
	// Nest has the parts of a step that child runs are to do.
	Nest *Nest

	Park     *sinks.Park
	StateRef *ValueRef // in place of a large Park.State
	AwaitKey string    // see Attempt.Key
	// Seen is the sequence number after which the awaits of Park look.
	Seen uint64
}

// Unknown is the Result for a stand-in sink to give when it cannot know the real
// one. Whatever depends on it is then unresolved, rather than wrong.
var Unknown UnknownResult

// UnknownResult is the type of Unknown.
type UnknownResult struct{}
