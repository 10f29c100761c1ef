// Package engine is the reactor's state machine: which runs exist, in what
// order they go, and what each does next.
//
// It has no goroutine, clock or storage of its own. A driver feeds it events,
// time and reports; then it calls Flush, makes the commit durable, and only
// after that carries out the effects. Package reactor drives it for real and
// package sim on a fake clock, so tests of rules run the same code as production.
//
// An event's path is Ingest (ingest.go), the windows (window.go), its lane
// (lane.go), then a task for each call of each step (step.go, task.go).
package engine

import (
	"encoding/json"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// MaxDepth is the longest chain of runs, each caused by the one before.
const MaxDepth = 8

// Config is what an Engine needs of its driver.
type Config struct {
	Rules *ruleset.Set
	// Now is the wall clock. Timers go by Ingest and Advance instead.
	Now func() time.Time
	// Event returns a stored event. An error other than bus.ErrGone breaks the
	// engine: Flush then returns it.
	Event func(seq uint64) (*ruleset.Event, error)
	// Clean readies an error message for storing.
	Clean func(string) string
}

// An Engine is for one goroutine.
type Engine struct {
	cfg      Config
	couriers map[string]bool // by kind

	cursor uint64    // the last event taken in
	clock  time.Time // every event stored up to here has been taken in

	versions  map[string]*version
	tracks    map[string]*track // by rule name
	runs      map[RunID]*open   // begun, and not yet filed in history
	failed    map[RunID][]uint64
	windows   map[windowKey]*window
	silences  map[string]Silence
	schedules map[string]*schedule
	outbox    outbox
	ledgers   map[string]map[string]json.RawMessage // by courier kind

	jobs    jobTable
	waiters waiters
	recent  tagIndex
	timers  timers

	tasks   uint64 // issued so far
	changes changes
	effects Effects
	broken  error
}

// Effects are what a driver must do once a commit is durable.
type Effects struct {
	Tasks  []*Task
	Abort  []uint64    // Task.Token of tasks that are no longer wanted
	Events []bus.Event // to publish, in order
	Ended  []*Run      // to tell observers of
	File   []*Run      // to add to history, and then to pass to Filed
}

// New returns an engine with no state.
func New(cfg Config) *Engine {
	e := &Engine{
		cfg:       cfg,
		couriers:  map[string]bool{},
		versions:  map[string]*version{},
		tracks:    map[string]*track{},
		runs:      map[RunID]*open{},
		failed:    map[RunID][]uint64{},
		windows:   map[windowKey]*window{},
		silences:  map[string]Silence{},
		schedules: map[string]*schedule{},
		ledgers:   map[string]map[string]json.RawMessage{},
	}
	for _, sink := range cfg.Rules.Sinks() {
		_, e.couriers[sink.Kind().Name] = sink.(sinks.Courier)
	}
	return e
}

// Cursor returns the place of the last event taken in.
func (e *Engine) Cursor() uint64 { return e.cursor }

// SetRules has new events matched against set. Runs that exist keep their rules.
func (e *Engine) SetRules(set *ruleset.Set) {
	e.cfg.Rules = set
	e.reschedule()
}

// A version is a rule as it was when some run was made.
type version struct {
	name, hash string
	saved      json.RawMessage // nil for a dismissed run, which needs only the name
	rule       *ruleset.Rule   // nil if it no longer loads
	err        error
}

func (e *Engine) version(r *ruleset.Rule) *version {
	v := e.versions[r.Hash]
	if v == nil || v.saved == nil {
		v = &version{name: r.Name, hash: r.Hash, saved: r.Save()}
		e.versions[r.Hash] = v
		e.changes.versions = append(e.changes.versions, v)
	}
	v.rule, v.err = r, nil
	return v
}

func (e *Engine) currentRule(name string) *ruleset.Rule {
	for _, r := range e.cfg.Rules.Rules() {
		if r.Name == name {
			return r
		}
	}
	return nil
}
