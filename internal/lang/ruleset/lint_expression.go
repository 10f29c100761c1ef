package ruleset

import (
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/salt/verdict"
)

// What is known of values without an event, in the words of expression.Describe.
var (
	eventTypes = map[string]string{
		"tag": "text", "minion": "text", "parts": "a list", "events": "a list",
		"data": "a mapping", "event": "a mapping", "job": "a mapping",
	}
	verdictTypes = map[string]string{
		"status": "text", "jid": "text", "retcode": "a number", "duration": "a number",
		"changed": "a list", "failed": "a list",
	}
)

// ofOtherEvent is how a path starts that leads into the awaited event, or one of a group.
var ofOtherEvent = regexp.MustCompile(`^(next|events\.\*)\.`)

// condition is expression, for one that must give true or false.
func (l *loader) condition(n yamlfile.Node, scope expression.Names) *expression.Expr {
	e := l.expression(n, scope)
	if e != nil {
		l.lintCondition(n, expression.Inspect(e.Source).Whole)
	}
	return e
}

// lintExpression takes source with or without its ${{ }}.
func (l *loader) lintExpression(n yamlfile.Node, source string) {
	l.lintResults(n, source)

	source, _ = expression.Unwrap(source)
	outline := expression.Inspect(source)
	for _, condition := range outline.Conditions {
		l.lintCondition(n, condition)
	}
	for _, comparison := range outline.Comparisons {
		if l.verdictField(comparison.Path) == "status" {
			lintStatus(n, comparison.Text)
		}
	}
	for _, status := range outline.Summarized {
		if verdict.Status(status) != verdict.Succeeded {
			lintStatus(n, status)
		}
	}
}

func lintStatus(n yamlfile.Node, status string) {
	var known []string
	for _, s := range verdict.Statuses {
		known = append(known, string(s))
	}
	if !slices.Contains(known, status) {
		n.Warnf("no verdict has the status %q: %s", status, suggest.Instead(status, known))
	}
}

func (l *loader) lintCondition(n yamlfile.Node, condition expression.Operand) {
	const problem = "%s is %s, and a condition must be true or false: "
	switch kind := l.typeOfOperand(condition); kind {
	case "", "nil", "a boolean":
	case "text":
		n.Warnf(problem+`compare it, as in %[1]s != ""`, condition.Source, kind)
	case "a list":
		n.Warnf(problem+"count it, as in len(%[1]s) > 0", condition.Source, kind)
	case "a mapping":
		n.Warnf(problem+"compare it, as in %[1]s != nil", condition.Source, kind)
	default:
		n.Warnf(problem+"compare it with another", condition.Source, kind)
	}
}

func (l *loader) typeOfOperand(o expression.Operand) string {
	if o.Type != "" {
		return o.Type
	}
	if field := l.verdictField(o.Path); field != "" {
		return verdictTypes[field]
	}
	if len(o.Path) == 2 && o.Path[0] == "steps" && l.results[strings.Join(o.Path, ".")] != nil {
		return "a mapping"
	}
	result, isMinions := strings.CutSuffix(strings.Join(o.Path, "."), ".minions")
	if isMinions && slices.Contains(l.results[result], "minions") {
		return "a mapping"
	}
	return eventTypes[withinEvent(o.Path)]
}

// withinEvent returns a path as it would be written for the run's own event.
func withinEvent(path expression.Path) string {
	return ofOtherEvent.ReplaceAllString(strings.Join(path, "."), "")
}

// verdictField returns the field of a verdict that path leads to, or "".
func (l *loader) verdictField(path expression.Path) string {
	if field, ok := strings.CutPrefix(withinEvent(path), "job."); ok {
		return field
	}
	const tail = 3 // minions, the minion, and the field
	start := len(path) - tail
	if start < 1 || path[start] != "minions" {
		return ""
	}
	result := strings.Join(path[:start], ".")
	if !slices.Contains(l.results[result], "minions") {
		return ""
	}
	return path[len(path)-1]
}
