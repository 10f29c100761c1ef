// Package engine is the reactor's state machine: which runs exist, in what
// order they go, and what each does next.
//
// It does no I/O, and has no goroutine or clock of its own. A driver goes round
// this loop:
//
//  1. It feeds in events (Ingest), time (Advance), what tasks did (Report) and
//     what people ask for (Do).
//  2. It calls Dispatch, and supplies what this asks for.
//  3. It calls Flush, and makes the commit durable.
//  4. Only then does it carry out the effects. Package step does the tasks.
//
// Package reactor drives it for real and package sim on a fake clock, so tests
// of rules run the same code as production.
//
// An event's path is ingest.go, admit.go, its rule's queue (queue.go), and then
// a task for each call of each step (advance.go). A call, each or parallel step
// has child runs (children.go), which go in waves (rollout.go).
package engine

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

// Config is what an Engine needs of its driver.
type Config struct {
	Rules *ruleset.Set
	// Now is the wall clock. Timers go by Ingest and Advance instead.
	Now func() time.Time
	// Clean readies an error message for storing.
	Clean func(string) string
}

// An Engine is for one goroutine.
type Engine struct {
	cfg              Config
	couriers         map[string]bool // by kind
	followers        []string        // their kinds
	followsQuestions bool

	cursor uint64    // the last event taken in
	clock  time.Time // every event stored up to here has been taken in

	versions  map[string]*version // by hash
	queues    map[string]*queue   // by rule name
	runs      map[RunID]*openRun  // begun, and not yet filed in history
	failed    map[RunID]Refs      // to what a retry needs
	windows   map[windowKey]*window
	silences  map[string]Silence
	schedules map[string]*schedule
	outbox    outbox
	unaudited auditOutbox
	ledgers   map[string]map[string]json.RawMessage // by courier kind

	jobs    jobTable
	turns   turns
	waiters waiters
	recent  tagIndex
	timers  timers
	headers headers

	keyIndexes  map[waitID]*keyIndex
	corrections Corrections

	lastToken uint64
	changes   changes
	effects   Effects
}

// Effects are what a driver must do once a commit is durable.
type Effects struct {
	Tasks  []*Task
	Abort  []uint64       // Task.Token of tasks that are no longer wanted
	Events []event.Event  // to publish, in order
	Ended  []*Run         // to tell observers of
	File   []*Run         // to add to history, and then to pass to Filed
	Audit  []audit.Record // to add to the audit log, in order, and then to pass to StrikeAudited
	// Progress and Asking are for followers, who must be told after Abort and before Tasks.
	Progress []waves.Progress
	Asking   []*Run // see Run.QuestionsInSlack
	// Corrected has the events that were stamped by a wrong clock, to warn of.
	Corrected []Correction
}

// New returns an engine with no state.
func New(cfg Config) *Engine {
	e := &Engine{
		cfg:        cfg,
		couriers:   map[string]bool{},
		versions:   map[string]*version{},
		queues:     map[string]*queue{},
		runs:       map[RunID]*openRun{},
		failed:     map[RunID]Refs{},
		windows:    map[windowKey]*window{},
		silences:   map[string]Silence{},
		schedules:  map[string]*schedule{},
		ledgers:    map[string]map[string]json.RawMessage{},
		keyIndexes: map[waitID]*keyIndex{},
		turns:      turns{},
	}
	for _, sink := range cfg.Rules.Sinks() {
		_, isCourier := sink.(sinks.Courier)
		e.couriers[sink.Kind().Name] = isCourier
		if _, isFollower := sink.(waves.Follower); isFollower {
			e.followers = append(e.followers, sink.Kind().Name)
		}
		if _, isFollower := sink.(approval.Follower); isFollower {
			e.followsQuestions = true
		}
	}
	return e
}

// Cursor returns the sequence number of the last event taken in.
func (e *Engine) Cursor() uint64 { return e.cursor }

// SetRules has new events matched against set. Runs that exist keep their rules.
func (e *Engine) SetRules(set *ruleset.Set) {
	e.cfg.Rules = set
	e.reschedule()
	e.reviewHolds()
}

// A version is a rule as it was when some run was made.
type version struct {
	name, hash string
	saved      json.RawMessage // nil for a dismissed run, which needs only the name
	rule       *ruleset.Rule   // nil if it no longer loads
	loadError  error
}

func (e *Engine) version(rule *ruleset.Rule) *version {
	v := e.versions[rule.Hash]
	if v == nil || v.saved == nil {
		v = &version{name: rule.Name, hash: rule.Hash, saved: rule.Save()}
		e.versions[rule.Hash] = v
		e.changes.versions = append(e.changes.versions, v)
	}
	v.rule = rule
	v.loadError = nil
	return v
}

// limitless stands for a rule that no longer loads. Nothing holds its runs back,
// so that they get their turn, and fail with the reason.
var limitless = &ruleset.Rule{Overlap: ruleset.OverlapQueue}

// limits returns the rule to ask about windows, overlap and concurrency.
func (v *version) limits() *ruleset.Rule {
	if v.rule == nil {
		return limitless
	}
	return v.rule
}

func (v *version) whyUnusable() string {
	return fmt.Sprintf("the rule that this run began with no longer loads: %v", v.loadError)
}
