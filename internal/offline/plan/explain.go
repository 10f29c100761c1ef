package plan

import (
	"strings"

	"github.com/natron/natron/internal/lang/ruleset"
)

// explain says why a rule does not match, or why nobody can tell.
func (o Options) explain(entry *Rule, explainer *ruleset.Explainer, match ruleset.Match) {
	if hidden := explainer.HiddenFields(match); hidden != nil && !o.IsStored {
		entry.Undecided = true
		entry.Why = []string{"this copy of the event has only the mask of " + strings.Join(hidden, " and ") + ", so the real value may give another answer"}
		return
	}
	for _, line := range explainer.WhyNot(match) {
		entry.Why = append(entry.Why, o.Scrubber.Text(line))
	}
}
