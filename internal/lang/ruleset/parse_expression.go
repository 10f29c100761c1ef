package ruleset

import (
	"errors"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// expression compiles a condition or a list. Wrapping it in ${{ }} is allowed.
func (l *loader) expression(n yamlfile.Node, scope expression.Names) *expression.Expr {
	if !n.Present() {
		return nil
	}
	if !hasScalar(n) {
		n.Want("an expression (quote one that starts with a bracket or a brace)")
		return nil
	}
	n.WarnIfCut()
	source, offset := expression.Unwrap(n.Text())
	if filledIn.MatchString(source) {
		n.Errorf("all of this value is an expression, so leave out the ${{ }}")
		return nil
	}
	l.lintExpression(n, source)
	e, err := expression.Compile(source, scope)
	l.report(n, offset, err)
	if err == nil {
		l.noteUses(e.Uses)
	}
	return e
}

func (l *loader) template(n yamlfile.Node, scope expression.Names, secrets []string) *expression.Template {
	l.lintTemplate(n)
	t, err := expression.CompileTemplate(n.Text(), scope, secrets)
	l.report(n, 0, err)
	if err == nil {
		l.noteUses(t.Uses)
	}
	return t
}

// report records the mistake of an expression that starts at offset in the text of n.
func (l *loader) report(n yamlfile.Node, offset int, err error) {
	if at, ok := errors.AsType[*expression.Error](err); ok {
		mistake := diagnostic.Errorf(n.PosAt(offset+at.Offset), "%s", at.Message)
		mistake.BlamesConfig = at.BlamesConfig
		l.problems = append(l.problems, mistake)
	}
}
