package console

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/fleet/roster"
)

// A condition is the one thing about a minion that most needs saying. The worst comes first.
type condition int

const (
	conditionLost condition = iota
	conditionFailed
	conditionDrifted
	conditionUnknown
	conditionNever
	conditionChanged
	conditionOK
	conditionKeyless
)

// conditions has the class of each one's cells, and its words in the legend.
var conditions = [...]struct{ class, text string }{
	conditionLost:    {"lost", "lost"},
	conditionFailed:  {"failed", "failed"},
	conditionDrifted: {"drifted", "drifted"},
	conditionUnknown: {"unsure", "unknown"},
	conditionNever:   {"never", "no highstate"},
	conditionChanged: {"changed", "changed"},
	conditionOK:      {"ok", "ok"},
	conditionKeyless: {"keyless", "key not accepted"},
}

func (c condition) Class() string  { return conditions[c].class }
func (c condition) String() string { return conditions[c].text }

// conditionOf calls a minion ok or changed only while it is known to be up, and owes no return.
func conditionOf(m roster.Minion) condition {
	switch outcome := m.Outcome(); {
	case isTurnedAway(m):
		return conditionKeyless
	case m.State == roster.Lost:
		return conditionLost
	case outcome == roster.Failed || len(m.Failures) > 0 || m.FailedTest != nil:
		return conditionFailed
	case m.Drift != nil:
		return conditionDrifted
	case m.State != roster.Up || outcome == roster.OutcomeUnknown || m.Unreturned != nil:
		return conditionUnknown
	case outcome == roster.Never:
		return conditionNever
	case outcome == roster.Changed:
		return conditionChanged
	default:
		return conditionOK
	}
}

func isTurnedAway(m roster.Minion) bool {
	return slices.Contains([]roster.Key{roster.KeyPending, roster.KeyRejected, roster.KeyDeleted}, m.Key)
}

// describe says in a few words how a minion is, with what its condition leaves out.
func describe(m roster.Minion) string {
	if isTurnedAway(m) {
		return "key " + string(m.Key)
	}
	var words []string
	switch m.State {
	case roster.Lost:
		words = append(words, "lost")
	case roster.StateUnknown:
		words = append(words, "not heard of late")
	}
	switch outcome := m.Outcome(); {
	case outcome == roster.Never:
		words = append(words, "no highstate")
	case outcome == roster.Failed || len(m.Failures) > 0:
		words = append(words, "failed")
	case outcome == roster.OutcomeUnknown:
		words = append(words, "highstate unknown")
	case len(words) == 0 && m.Drift == nil && m.FailedTest == nil && m.Unreturned == nil:
		words = append(words, string(outcome))
	}
	if m.Unreturned != nil {
		words = append(words, "highstate not returned")
	}
	if m.FailedTest != nil {
		words = append(words, "test run failed")
	}
	if m.Drift != nil {
		words = append(words, "drifted")
	}
	return strings.Join(words, ", ")
}
