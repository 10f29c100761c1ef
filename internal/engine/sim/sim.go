// Package sim drives the real engine in memory, on a fake clock and on one
// goroutine. Tests of rules and backtests run on it, and so do the engine's own.
//
// It keeps the order that package reactor does: commit, and only then act. It
// works in small steps, so that a test can crash it between any two.
package sim

import (
	"context"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/standin"
	"github.com/natron/natron/internal/engine/step"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

// Config is what a Sim is made of. Rules, Start and Answer are required.
type Config struct {
	Rules *ruleset.Set
	Start time.Time
	// Answer takes the calls of every sink, so nothing outside is touched. Only
	// reactor files are really rendered. Receipts for couriers are the caller's to record.
	Answer   standin.Answer
	Scrubber *mask.Scrubber
	// Ephemeral keeps no journal and no history, which rules out Crash.
	Ephemeral bool

	// Accept can keep an event, the engine's own too, from being stored.
	Accept func(event.Event) bool
	// Called is told of each call of a step, after the engine.
	Called func(engine.Report)
	// Ended is told of each run that ends.
	Ended func(*engine.Run)
	// Followed, if set, is told what a waves.Follower would be.
	Followed func(waves.Progress)
	// Asked, if set, is told what an approval.Follower would be.
	Asked func(approval.News)
}

// A Sim is an engine and the world around it. After changing the engine
// directly, as with Do, call Settle.
type Sim struct {
	Engine *engine.Engine

	cfg     Config
	now     time.Time
	env     *step.Env
	events  *eventLog
	journal [][]byte
	written Written
	history map[engine.RunID]*engine.Run
	audited []audit.Record
	// committedAudit has the entries that the journal holds, and that have not been struck off.
	committedAudit []audit.Record

	todo []func() // what is left of the last commit's effects
	// catchingUp holds the outbox back after a crash, as some of it may be stored already.
	catchingUp bool
}

// New returns a Sim with no events.
func New(cfg Config) *Sim {
	s := &Sim{cfg: cfg, now: cfg.Start.UTC(), events: &eventLog{}, history: map[engine.RunID]*engine.Run{}}
	s.env = &step.Env{
		Events:   s.events,
		Relay:    standin.For(relay{}, cfg.Answer),
		Scrubber: cfg.Scrubber,
		Now:      s.Now,
		URL:      func(id engine.RunID) string { return "http://natron.test/runs/" + id.String() },
	}
	s.Engine = engine.New(s.engineConfig())
	s.SetRules(cfg.Rules)
	return s
}

// relay gives its kind to the stand-in for emit steps that say salt: true.
type relay struct{ sinks.Sink }

func (relay) Kind() sinks.Kind { return sinks.Kind{Name: ruleset.KindEmit} }

func (s *Sim) engineConfig() engine.Config {
	return engine.Config{
		Rules: s.cfg.Rules,
		Now:   s.Now,
		Clean: s.cfg.Scrubber.Clean,
	}
}

// SetRules is a reload.
func (s *Sim) SetRules(set *ruleset.Set) {
	s.cfg.Rules = set
	s.env.Sinks = map[string]sinks.Sink{}
	for _, sink := range set.Sinks() {
		kind := sink.Kind().Name
		if kind != ruleset.KindRender {
			sink = standin.For(sink, s.cfg.Answer)
		}
		s.env.Sinks[kind] = sink
	}
	s.Engine.SetRules(set)
}

// Now reads the clock.
func (s *Sim) Now() time.Time { return s.now }

// Store puts an event on the bus, where it waits to be read.
func (s *Sim) Store(ev event.Event) {
	if s.cfg.Accept != nil && !s.cfg.Accept(ev) {
		return
	}
	ev.Time = s.now
	ev.Reserved = s.cfg.Rules.Reserved().Bars(ev)
	s.events.add(ev)
}

// StoreStamped is Store from an instance whose clock is off by d.
func (s *Sim) StoreStamped(ev event.Event, d time.Duration) {
	ev.Time = s.now.Add(d)
	s.events.add(ev)
}

// Send stores an event, and settles.
func (s *Sim) Send(ev event.Event) {
	s.Store(ev)
	s.Settle()
}

// Jump moves the clock while the engine does nothing, as in an outage.
func (s *Sim) Jump(d time.Duration) { s.now = s.now.Add(d) }

// JumpClock sets the clock forward or back, while no time passes.
func (s *Sim) JumpClock(d time.Duration) {
	s.now = s.now.Add(d)
	s.Engine.ClockJumped(d, s.events.last())
}

// Advance lets d pass, settling at each timer on the way.
func (s *Sim) Advance(d time.Duration) {
	end := s.now.Add(max(d, 0))
	for {
		s.Settle()
		due, ok := s.Engine.NextTimer()
		if !ok || due.After(end) {
			s.now = end
			return
		}
		s.now = due
	}
}

// Settle does all that can be done without time passing.
func (s *Sim) Settle() {
	for s.Step() {
		continue
	}
}

// Step does the next small thing, and reports whether there was one.
func (s *Sim) Step() bool {
	due, timed := s.Engine.NextTimer()
	switch {
	case len(s.todo) > 0:
		next := s.todo[0]
		s.todo = s.todo[1:]
		next()
	case s.Engine.IsFull():
		s.commit()
	case s.Engine.Cursor() < s.events.last():
		for s.Engine.Cursor() < s.events.last() && !s.Engine.IsFull() {
			s.Engine.Ingest(s.events.read(s.Engine.Cursor() + 1))
		}
	case s.Engine.Urgent():
		s.commit()
	case s.catchingUp:
		s.catchingUp = false
		s.publish(s.Engine.Outbox())
	case timed && !due.After(s.now):
		s.Engine.Advance(s.now)
	default:
		return false
	}
	return true
}

func (s *Sim) commit() {
	s.dispatch()
	commit, effects := s.Engine.Flush()
	s.write(commit)
	if s.cfg.Followed != nil {
		for _, progress := range effects.Progress {
			s.cfg.Followed(progress)
		}
	}
	if s.cfg.Asked != nil {
		for _, news := range s.env.NewsOf(effects.Asking...) {
			s.cfg.Asked(news)
		}
	}
	s.committedAudit = append(s.committedAudit, effects.Audit...)
	if len(s.committedAudit) > 0 {
		s.todo = append(s.todo, s.writeAudit)
	}
	for _, task := range effects.Tasks {
		s.todo = append(s.todo, func() { s.call(task) })
	}
	if !s.catchingUp {
		s.publish(effects.Events)
	}
	if len(effects.File) > 0 {
		s.todo = append(s.todo, func() { s.file(effects.File) })
	}
	if s.cfg.Ended != nil {
		for _, run := range effects.Ended {
			s.cfg.Ended(run)
		}
	}
}

func (s *Sim) dispatch() {
	for missing := s.Engine.Dispatch(); !missing.IsZero(); missing = s.Engine.Dispatch() {
		for _, id := range missing.Runs {
			s.Engine.SupplyRun(id, s.Filed(id))
		}
		for _, seq := range missing.Events {
			ev, err := s.events.Get(context.Background(), seq)
			if err != nil {
				s.Engine.Supply(event.Event{Seq: seq})
				continue
			}
			s.Engine.Supply(ev.Event)
		}
	}
}

func (s *Sim) publish(events []event.Event) {
	for _, ev := range events {
		s.todo = append(s.todo, func() { s.Store(ev) })
	}
}

func (s *Sim) call(task *engine.Task) {
	report := s.env.Do(context.Background(), task)
	s.Engine.Report(report)
	if s.cfg.Called != nil && task.Step() != nil {
		s.cfg.Called(report)
	}
}
