// Package ruleset loads and checks rule files, matches events against them, and
// fills in their steps one at a time. It does no I/O after loading, and what it
// loads never changes, so all of it is safe for concurrent use.
//
// Package rules is its public face.
package ruleset

import (
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/cron"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/sinks"
)

// A Set is the rules of one load.
type Set struct {
	rules       []*Rule
	byName      map[string]*Rule
	flows       map[string]*Flow
	byTag       glob.Index[[]*Rule]
	opts        Options
	secrets     *Secrets
	diagnostics diagnostic.List
	questions   []writtenQuestion
}

// Rules returns the rules in file order.
func (s *Set) Rules() []*Rule { return slices.Clone(s.rules) }

// Diagnostics returns the mistakes and the warnings of the load, in order of position.
func (s *Set) Diagnostics() diagnostic.List { return slices.Clone(s.diagnostics) }

// Sinks returns the sinks that the rules were checked against.
func (s *Set) Sinks() []sinks.Sink { return slices.Clone(s.opts.Sinks) }

// Reserved returns the tag prefixes that only webhooks may use.
func (s *Set) Reserved() event.Reserved { return s.opts.Reserved }

// Named returns the rule with this name, or nil.
func (s *Set) Named(name string) *Rule { return s.byName[name] }

// For returns the rules to test an event against: the one that it starts by hand,
// or else those that listen to its tag.
func (s *Set) For(ev event.Event) []*Rule {
	if ev.Source != event.SourceManual {
		return s.On(ev.Tag)
	}
	if rule := s.Named(strings.TrimPrefix(ev.Tag, ManualPrefix)); rule != nil {
		return []*Rule{rule}
	}
	return nil
}

// On returns the rules that listen to tag, in file order.
func (s *Set) On(tag string) []*Rule {
	var found []*Rule
	for rules := range s.byTag.Matching(tag) {
		found = append(found, rules...)
	}
	slices.SortFunc(found, func(a, b *Rule) int { return a.position - b.position })
	return slices.Compact(found)
}

// An Overlap says what becomes of a run whose key is busy.
type Overlap string

// The ways to overlap.
const (
	OverlapQueue  Overlap = "queue"
	OverlapSkip   Overlap = "skip"
	OverlapLatest Overlap = "latest"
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
	// Premises is a digest of what the steps are given, beside the event: the inputs and the items.
	Premises string
	File     string
	Line     int
	On       []string // globs; none if it is only run by hand

	Description string
	Inputs      Inputs
	// RunBy names the users and groups who may start it by hand.
	RunBy []string
	// Flows names those that it calls, directly or not, in order.
	Flows []string
	// UsesMinion says that one of its expressions, or a default that it relies on, does.
	UsesMinion bool

	Overlap     Overlap
	Concurrency int // 0 for no limit
	// Quiet and MaxWait are those of debounce, and 0 when off.
	Quiet, MaxWait      time.Duration
	Threshold, Throttle Window
	StaleAfter          time.Duration
	MaxDepth            int // 0 for the default
	Disabled            bool
	// SharesOrder is set for a reactor file whose runs nothing delays. Its reactions
	// take turns with those that other such files have for the same event.
	SharesOrder bool

	Body

	hours      openHours
	keyedWaits []*Step
	kinds      map[string]bool
	position   int
	saved      saved
	schedule   cron.Schedule
	forEach    *expression.Expr
	condition  *expression.Expr
	key        *expression.Template
	distinct   *expression.Expr
	ignores    func(event.Event) bool
	vars       variables
	grains     *grainSource
	secrets    *Secrets
	withholds  bool
}

// HasStepOf reports whether the rule has a step of this kind, at any depth or in a flow that it calls.
func (r *Rule) HasStepOf(kind string) bool { return r.kinds[kind] }

// Next returns when a scheduled rule is first due after t. It is zero for other rules.
func (r *Rule) Next(t time.Time) time.Time {
	if r.Disabled {
		return time.Time{}
	}
	return r.schedule.Next(t)
}

// IsScript reports whether the rule is an entry of a reactor map.
func (r *Rule) IsScript() bool { return r.saved.Ref != "" }

// ScriptRef returns the file that such an entry names. It is empty for any other rule.
func (r *Rule) ScriptRef() string { return r.saved.Ref }

// DefaultTimeout is the timeout of a step that sets none.
const DefaultTimeout = time.Hour

// A Step is one step of a rule. Its fields are for reading only.
type Step struct {
	ID, Kind string
	// Address tells the step from all others that its rule can reach.
	Address string
	// Timeout is the default unless HasTimeout, and also if that is filled in.
	Timeout         time.Duration
	HasTimeout      bool
	Retry           Retry
	ContinueOnError bool
	// Asks says that it is an approve step, or has one below it.
	Asks bool

	// One of these is set if child runs do the step's work.
	Flow     *Flow
	Each     *Each
	Branches []Branch

	digest    string
	timeout   *expression.Template
	kind      sinks.Kind
	args      mapping
	defaults  mapping // for keys that are absent or omitted
	condition *expression.Expr
	expect    *expression.Expr
	// For wait: what the awaited event must satisfy, and the minion that this pins it to.
	accepts, minion *expression.Expr
	key             *awaitKey // for wait: nil unless its events can be looked up by a field
}

// Retry says how often a failed step is tried.
type Retry struct {
	Attempts            int // in all; at least 1
	Backoff, MaxBackoff time.Duration
}

// After returns the pause that follows the given failed attempt, counted from 1.
func (r Retry) After(attempt int) time.Duration {
	policy := retry.Policy{Pause: r.Backoff, MaxPause: r.MaxBackoff}
	// Unlike a Policy, max_backoff cuts the first pause too.
	return min(policy.After(attempt), r.MaxBackoff)
}
