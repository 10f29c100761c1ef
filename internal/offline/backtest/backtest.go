// Package backtest replays stored events through two sets of rules, on the real
// engine and a fake clock, and finds the runs in which they differ.
//
// No step is carried out: each succeeds at once with an unknown result, and
// each approval is given. Only the runs that are still open are held in memory.
package backtest

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/engine/standin"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/sinks"
)

const (
	// sweepEvery is how many events pass between looks for what can be let go.
	sweepEvery = 2048
	// maxOverrun bounds how long the clock goes on past the end for open runs.
	maxOverrun = 64 * 24 * time.Hour
)

// Config says what to compare. The sinks of both sets must be stand-ins.
type Config struct {
	Before, After *ruleset.Set
	// Until is where the stored events end, which is usually now.
	Until    time.Time
	Scrubber *mask.Scrubber
	// Found is told of each difference, in about the order of the events.
	Found func(Difference)
}

// Totals count what a backtest saw.
type Totals struct {
	Events      int
	First, Last time.Time
	Rules       map[string]*Counts
}

// Counts are the runs of one rule, by what the edit does to them.
type Counts struct{ Added, Dropped, Changed, Same int }

type backtest struct {
	Config
	totals        Totals
	before, after *side
}

// A side is one set of rules at work.
type side struct {
	*sim.Sim
	other *side
	ended func(*side, *engine.Run)
	until time.Time

	args      map[engine.RunID]map[string]sinks.Args // of open runs, by step
	families  map[engine.RunID]*family               // likewise
	unmatched map[identity]*outcome                  // ended here, and not yet on the other side
	// own has the ids of Natron's own events here: true if made here, false if replayed.
	own map[string]bool
	// lineage names each emitted event by its run and tag. Its id comes of its step's, which an edit may shift.
	lineage map[string]string
	// blind has the rules with an emit step that depends on an unknown result.
	blind     map[string]bool
	replaying bool
}

// Run replays events, which come oldest first.
func Run(cfg Config, events iter.Seq2[event.Event, error]) (Totals, error) {
	b := &backtest{Config: cfg, totals: Totals{Rules: map[string]*Counts{}}}
	for e, err := range events {
		if err != nil {
			return b.totals, err
		}
		if b.totals.Events == 0 {
			b.begin(e.Time)
		}
		b.replay(e)
		b.totals.Events++
		if b.totals.Events%sweepEvery == 0 {
			b.sweep(b.before.Forget(), b.after.Forget())
		}
		b.totals.Last = e.Time
	}
	if b.totals.Events > 0 {
		b.before.runOut()
		b.after.runOut()
		b.sweep(b.before.Now().Add(maxOverrun), b.after.Now().Add(maxOverrun))
	}
	return b.totals, nil
}

func (b *backtest) begin(start time.Time) {
	open := func(set *ruleset.Set) *side {
		s := &side{
			ended:     b.ended,
			until:     b.Until,
			args:      map[engine.RunID]map[string]sinks.Args{},
			families:  map[engine.RunID]*family{},
			unmatched: map[identity]*outcome{},
			own:       map[string]bool{},
			lineage:   map[string]string{},
			blind:     map[string]bool{},
		}
		s.Sim = sim.New(sim.Config{
			Rules:     set,
			Start:     start,
			Answer:    standin.Unknown,
			Scrubber:  b.Scrubber,
			Ephemeral: true,
			Accept:    s.accept,
			Called:    s.called,
			Ended:     func(run *engine.Run) { s.ended(s, run) },
		})
		return s
	}
	b.totals.First = start
	b.before = open(b.Before)
	b.after = open(b.After)
	b.before.other = b.after
	b.after.other = b.before
}

func (b *backtest) replay(e event.Event) {
	sides := []*side{b.before, b.after}
	for _, s := range sides {
		s.Advance(e.Time.Sub(s.Now()))
	}
	for _, s := range sides {
		if e.Source != event.SourceNatron || !b.remakes(s, e) {
			s.replaying = true
			s.Store(e)
			s.replaying = false
			s.Settle()
		}
	}
}

// remakes reports whether a side makes such an event of Natron's itself if its
// rules call for it, so that the stored one would count twice.
func (b *backtest) remakes(s *side, e event.Event) bool {
	switch {
	case isEmitted(e):
		return e.Cause != nil && !s.blind[e.Cause.Rule]
	case glob.Match("natron/run/*/failed", e.Tag): // most failures came of a sink's answer, and are only history
		return b.before.own[e.ID]
	}
	return strings.HasPrefix(e.Tag, ruleset.SchedulePrefix) || strings.HasPrefix(e.Tag, "natron/rule/")
}

// isEmitted tells the event of an emit step from those that the engine makes.
func isEmitted(e event.Event) bool { return e.Reserved || !event.IsOwn(e.Tag) }

func (s *side) accept(e event.Event) bool {
	if e.Source != event.SourceNatron {
		return true
	}
	if _, stored := s.own[e.ID]; stored {
		return false
	}
	// Past the end no schedule is due, and a wait fails only because the events ran out.
	if !s.replaying && s.Now().After(s.until) && event.IsOwn(e.Tag) {
		return false
	}
	s.own[e.ID] = !s.replaying
	return true
}

// approve has as many people approve as it takes.
func (s *side) approve(id engine.RunID, terms approval.Terms) {
	groups := slices.DeleteFunc(slices.Clone(terms.By), terms.Excepts)
	for n := range terms.Count {
		name := "backtest"
		if n > 0 {
			name += "-" + strconv.Itoa(n+1)
		}
		cmd := engine.Command{Action: audit.Approve, Run: id, By: sim.Person(name, groups...), Answers: engine.Target{Current: true}}
		_ = s.Do(cmd) // it is refused if the step has not parked, and then nothing waits
	}
}

func (s *side) called(report engine.Report) {
	run := report.Task.Run
	step := report.Task.Step()
	if report.Args == nil {
		return
	}
	s.noteArgs(report)
	if report.Question != nil {
		s.approve(run.ID, report.Question.Terms)
	}
	if step.Kind == ruleset.KindEmit && !report.Args.Bool("salt") && report.Err == nil && report.Emitted == nil {
		s.blind[run.Rule] = true
	}
	for _, e := range report.Emitted {
		part, steps := s.stepsOf(run)
		nth := 0
		for _, earlier := range steps {
			if earlier.kind == ruleset.KindEmit && earlier.args.String("tag") == e.Tag {
				nth++
			}
		}
		s.lineage[e.ID] = event.DeriveID(fmt.Sprint(s.identify(run), part, e.Tag, nth))
	}
}

func (s *side) noteArgs(report engine.Report) {
	id := report.Task.Run.ID
	if id.IsChild() {
		s.childCalled(report)
		return
	}
	if s.args[id] == nil {
		s.args[id] = map[string]sinks.Args{}
	}
	s.args[id][report.Task.Step().ID] = report.Args
}

// stepsOf returns the steps that a run has reached and, for a child, its name.
func (s *side) stepsOf(run *engine.Run) (part string, steps []step) {
	if !run.ID.IsChild() {
		return "", s.outcome(run).steps
	}
	f := s.familyOf(run.ID)
	return f.name(run), f.steps[f.name(run)]
}

func (s *side) identify(run *engine.Run) identity {
	first := run.Events[0]
	return identity{run.Rule, cmp.Or(s.lineage[first.ID], first.ID), first.Item}
}

// runOut lets the clock go on until the open runs have ended, so that the last
// burst of a debounce counts too.
func (s *side) runOut() {
	s.Advance(s.until.Sub(s.Now()))
	open := func(limit int) []*engine.Run { return s.Engine.Runs(engine.Filter{}, limit) }
	for d := time.Second; d < maxOverrun && len(open(1)) > 0; d *= 2 {
		s.Advance(d)
	}
	for _, run := range open(math.MaxInt32) {
		s.ended(s, run)
	}
}
