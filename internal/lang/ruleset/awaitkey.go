package ruleset

import (
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// An awaitKey is the equalities in the if of a wait step that have only the
// awaited event on one side, and only the run on the other. An event can fit only
// if both sides give the same key.
type awaitKey struct {
	ofEvent, ofRun *expression.Expr
	// prefixes has what each of the step's tag patterns starts with.
	prefixes []string
}

// readAwaitKey finds what lets a wait's events be looked up.
func readAwaitKey(s *Step, on yamlfile.Node, scope expression.Names) {
	var eventSides, runSides []string
	isOnlyMinion := true
	for _, equality := range s.accepts.Equalities() {
		ofEvent, err := expression.Compile(equality.Left, expression.Names{"next": nil})
		if err != nil || !ofEvent.Uses("next") || ofEvent.UsesClock() {
			continue
		}
		ofRun, err := expression.Compile(equality.Right, scope)
		if err != nil {
			continue // it depends on next too
		}
		if equality.Left == "next.minion" && s.minion == nil {
			s.minion = ofRun
		} else {
			isOnlyMinion = false
		}
		eventSides = append(eventSides, equality.Left)
		runSides = append(runSides, equality.Right)
	}
	if isOnlyMinion {
		return // every event is indexed by its minion, without reading its data
	}
	ofEvent, badEventSide := expression.Compile(listOf(eventSides), expression.Names{"next": nil})
	ofRun, badRunSide := expression.Compile(listOf(runSides), scope)
	if badEventSide == nil && badRunSide == nil {
		s.key = &awaitKey{ofEvent: ofEvent, ofRun: ofRun, prefixes: patternPrefixes(on)}
	}
}

func listOf(sources []string) string { return "[(" + strings.Join(sources, "), (") + ")]" }

func patternPrefixes(on yamlfile.Node) []string {
	var prefixes []string
	for _, pattern := range on.OneOrMany() {
		written := ""
		if pattern.IsScalar() && !pattern.IsNull() {
			written, _, _ = strings.Cut(pattern.Text(), "${{")
		}
		// White space around a lone ${{ }} is no part of its value.
		prefixes = append(prefixes, glob.Prefix(strings.TrimLeft(written, " \t\n")))
		prefixes = append(prefixes, glob.Prefix(written))
	}
	return slices.Compact(prefixes)
}

// KeyedWaits returns the wait steps whose events can be looked up by a key.
func (r *Rule) KeyedWaits() []*Step { return r.keyedWaits }

// MayAwait reports whether some run could await tag at this keyed wait.
func (s *Step) MayAwait(tag string) bool {
	return slices.ContainsFunc(s.key.prefixes, func(prefix string) bool { return strings.HasPrefix(tag, prefix) })
}

// EventKey returns an event's key for this keyed wait.
func (s *Step) EventKey(next *Event) (string, error) {
	return s.key.ofEvent.Key(nextOnly{next})
}

// AwaitedKey returns the key of the only events that a wait step can accept, or "".
func (s *Step) AwaitedKey(scope *Scope) string {
	if s.key == nil {
		return ""
	}
	key, _ := s.key.ofRun.Key(view{Scope: scope}) // Accepts reports an error
	return key
}

// nextOnly is the scope of an expression that knows nothing but next.
type nextOnly struct{ event *Event }

func (n nextOnly) Lookup(string, []string) (any, error) { return n.event.Names(), nil }
func (nextOnly) Now() time.Time                         { return time.Time{} }
