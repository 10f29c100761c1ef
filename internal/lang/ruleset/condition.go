package ruleset

import (
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/expression"
)

// A Condition is an expression on one event, as a rule's if is. It is safe for concurrent use.
type Condition struct {
	expr *expression.Expr
	rule *Rule
	// isMasked hides the credentials in grains. Those in the event are for the caller to hide.
	isMasked bool
}

// Condition compiles source, for a search of stored events. It does not know vars,
// which may hold what the searcher is not to see.
func (s *Set) Condition(source string) (*Condition, error) {
	known := new(loader).eventNames()
	delete(known, "vars")
	compiled, err := expression.Compile(source, known)
	if err != nil {
		return nil, err
	}
	return &Condition{expr: compiled, rule: &Rule{grains: s.opts.grains}}, nil
}

// Masked returns the condition for someone who sees grains only masked.
func (c Condition) Masked() *Condition {
	c.isMasked = true
	return &c
}

// Holds evaluates the condition on e. In it, now() gives now.
func (c *Condition) Holds(e event.Event, now time.Time) (bool, error) {
	v := c.rule.view(NewEvent(e), 0)
	v.Scope.Now = now
	v.masked = c.isMasked
	return c.expr.Holds(v)
}
