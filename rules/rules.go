// Package rules loads and checks rule files, for a reactor to carry out. What it
// loads never changes, so all of it is safe for concurrent use.
package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// A Set is the rules of one load.
type Set struct {
	handle
	rules  []*Rule
	public map[*ruleset.Rule]*Rule
}

type handle = ruleset.Handle

func newSet(loaded *ruleset.Set) *Set {
	s := &Set{handle: ruleset.NewHandle(loaded), public: map[*ruleset.Rule]*Rule{}}
	for _, inner := range loaded.Rules() {
		rule := newRule(inner)
		s.rules = append(s.rules, rule)
		s.public[inner] = rule
	}
	return s
}

// Rules returns the rules in file order.
func (s *Set) Rules() []*Rule { return slices.Clone(s.rules) }

// On returns the rules that listen to tag, in file order.
func (s *Set) On(tag string) []*Rule {
	var found []*Rule
	for _, inner := range ruleset.Of(s).On(tag) {
		found = append(found, s.public[inner])
	}
	return found
}

// Warnings returns what loaded but looks wrong, each as file:line:col: warning: message.
func (s *Set) Warnings() []string { return ruleset.Of(s).Diagnostics().Warnings().Strings() }

// Sinks returns the sinks that the rules were checked against.
func (s *Set) Sinks() []sinks.Sink { return ruleset.Of(s).Sinks() }

// Kinds returns every kind of step that rules of this set may use, by name.
func (s *Set) Kinds() map[string]sinks.Kind { return ruleset.Of(s).Kinds() }

// The kinds of step that belong to the language. The reactor carries out the
// first four itself; render is the only step of a Script.
const (
	KindEmit    = ruleset.KindEmit
	KindWait    = ruleset.KindWait
	KindSleep   = ruleset.KindSleep
	KindApprove = ruleset.KindApprove
	KindRender  = ruleset.KindRender
)

const (
	// DefaultTimeout is the timeout of a step that sets none.
	DefaultTimeout = ruleset.DefaultTimeout
	// MaxGroup is the most events that debounce or threshold gather for one run.
	MaxGroup = ruleset.MaxGroup
	// SchedulePrefix and a rule's name make the tag of the event that its schedule fires.
	SchedulePrefix = ruleset.SchedulePrefix
)

// An Overlap says what becomes of a run whose key is busy.
type Overlap string

// The ways to overlap.
const (
	OverlapQueue  = Overlap(ruleset.OverlapQueue)
	OverlapSkip   = Overlap(ruleset.OverlapSkip)
	OverlapLatest = Overlap(ruleset.OverlapLatest)
)

// A Window is a number of events within a span of time. The zero Window is off.
type Window struct {
	Count int
	Span  time.Duration
}

// A Rule says which events get which steps. Its fields are for reading only.
type Rule struct {
	Name string
	// Hash changes whenever the rule's meaning may have.
	Hash string
	File string
	Line int
	On   []string // globs

	Overlap     Overlap
	Concurrency int // 0 for no limit
	// Quiet and MaxWait are those of debounce, and 0 when off.
	Quiet, MaxWait      time.Duration
	Threshold, Throttle Window
	StaleAfter          time.Duration

	Steps, OnFailure []*Step

	inner *ruleset.Rule
}

func newRule(r *ruleset.Rule) *Rule {
	return &Rule{
		Name:        r.Name,
		Hash:        r.Hash,
		File:        r.File,
		Line:        r.Line,
		On:          r.On,
		Overlap:     Overlap(r.Overlap),
		Concurrency: r.Concurrency,
		Quiet:       r.Quiet,
		MaxWait:     r.MaxWait,
		Threshold:   Window(r.Threshold),
		Throttle:    Window(r.Throttle),
		StaleAfter:  r.StaleAfter,
		Steps:       newSteps(r.Steps),
		OnFailure:   newSteps(r.OnFailure),
		inner:       r,
	}
}

// Next returns when a scheduled rule is first due after t. It is zero for other rules.
func (r *Rule) Next(t time.Time) time.Time { return r.internal().Next(t) }

// internal also serves a Rule that was not loaded, as a rule that has no expressions.
func (r *Rule) internal() *ruleset.Rule { return cmp.Or(r.inner, new(ruleset.Rule)) }

// A Step is one step of a rule. Its fields are for reading only.
type Step struct {
	ID, Kind        string
	Timeout         time.Duration
	Retry           Retry
	ContinueOnError bool

	inner *ruleset.Step
}

func (s *Step) internal() *ruleset.Step { return cmp.Or(s.inner, new(ruleset.Step)) }

func newSteps(inner []*ruleset.Step) []*Step {
	var steps []*Step
	for _, s := range inner {
		steps = append(steps, &Step{
			ID:              s.ID,
			Kind:            s.Kind,
			Timeout:         s.Timeout,
			Retry:           Retry(s.Retry),
			ContinueOnError: s.ContinueOnError,
			inner:           s,
		})
	}
	return steps
}

// Retry says how often a failed step is tried.
type Retry struct {
	Attempts            int // in all; at least 1
	Backoff, MaxBackoff time.Duration
}

// After returns the pause that follows the given failed attempt, counted from 1.
func (r Retry) After(attempt int) time.Duration { return ruleset.Retry(r).After(attempt) }
