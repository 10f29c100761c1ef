// Package expression compiles and evaluates the expr-lang expressions of rules,
// alone as conditions or inside text as ${{ … }}.
package expression

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/natron/natron/sinks"
)

// Limits on one expression.
const (
	maxSteps  = 1_000_000 // turns of all its loops together
	maxOutput = 8 << 20   // bytes of text
)

// Names lists what an expression may refer to. A name's members, if not nil,
// are the only ones that it has.
type Names map[string][]string

// A Scope gives the values of names.
type Scope interface {
	// Lookup returns the value of name. members, if not nil, are the only ones needed.
	Lookup(name string, members []string) (any, error)
	Now() time.Time
}

// ErrUnresolved is for a Scope to return for a value that is not known yet.
var ErrUnresolved = errors.New("unresolved")

// An Error is a mistake in an expression.
type Error struct {
	Offset  int // in runes
	Message string
	// BlamesConfig says that the mistake is to name what the config does not have.
	BlamesConfig bool
}

func (e *Error) Error() string { return e.Message }

// An Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	// Source is for messages, so a credential that is written in it is hidden.
	Source  string
	tree    ast.Node // as written
	program *vm.Program
	uses    map[string][]string
	// loadsLazy says that program calls the functions of a loader.
	loadsLazy bool
	// holdsSecret says that Source hides something.
	holdsSecret bool
	explainer   func() *Explainer
}

// Compile checks and compiles source. Its errors are of type *Error.
func Compile(source string, names Names) (*Expr, error) {
	if strings.TrimSpace(source) == "" {
		return nil, &Error{Message: "the expression is empty"}
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, compileError(err)
	}
	uses, err := checkNames(tree.Node, names)
	if err != nil {
		return nil, err
	}
	env := types.Map{nameTick: types.TypeOf(func(any) any { return nil }), nameNow: types.TypeOf(time.Time{})}
	for name := range uses {
		env[name] = types.Any
		if name == "tag" || name == "minion" {
			env[name] = types.String
		}
	}
	options := append([]expr.Option{expr.Env(env), expr.Patch(patcher{})}, functions...)
	program, err := expr.Compile(source, options...)
	if err != nil {
		return nil, compileError(err)
	}
	shown := MaskSource(source)
	e := &Expr{
		Source:      strings.TrimSpace(shown),
		tree:        tree.Node,
		program:     program,
		uses:        uses,
		holdsSecret: shown != source,
	}
	e.explainer = sync.OnceValue(e.takeApart)
	if !mayMeetLazy(uses) {
		return e, nil
	}

	// The calls that load values hide their types, so mistakes were looked for without them.
	for name, function := range new(loader).functions() {
		env[name] = types.TypeOf(function)
	}
	e.loadsLazy = true
	e.program, err = expr.Compile(source, append(options, expr.Patch(lazyPatcher{}))...)
	if err != nil {
		return nil, compileError(err)
	}
	return e, nil
}

func compileError(err error) error {
	if at, ok := errors.AsType[*file.Error](err); ok {
		message := at.Message
		switch {
		case strings.Contains(message, `Operator("=")`):
			message += ": compare with =="
		case strings.Contains(message, `Identifier("is")`):
			message += ": to see whether a value is there, write x != nil"
		case strings.Contains(message, "in (mismatched types string and string)"):
			message += `: to look inside text, use contains, as in minion contains "web"`
		case strings.Contains(message, "token EOF"):
			message = "the expression ends too soon"
		}
		return &Error{Offset: at.From, Message: message}
	}
	return &Error{Message: err.Error()}
}

// newTick returns the function that one evaluation passes each turn of a loop through.
// It panics past a limit, which the VM turns into an error.
func newTick() func(any) any {
	steps := 0
	return func(v any) any {
		steps++
		if steps > maxSteps {
			panic(fmt.Sprintf("it takes more than the limit of %d steps", maxSteps))
		}
		if text, isText := v.(string); isText && len(text) > maxOutput {
			panic(errTooLong)
		}
		return v
	}
}

func (e *Expr) eval(scope Scope) (any, error) {
	env := map[string]any{nameNow: scope.Now(), nameTick: newTick()}
	for name, members := range e.uses {
		if constant, isConstant := constants[name]; isConstant {
			env[name] = constant
			continue
		}
		v, err := scope.Lookup(name, members)
		if err != nil {
			return nil, err
		}
		env[name] = v
	}
	v, err := e.run(env)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.Source, err)
	}
	return plain(v), nil
}

func (e *Expr) run(env map[string]any) (any, error) {
	if !e.loadsLazy {
		v, err := expr.Run(e.program, env)
		return v, runError(err)
	}
	l := new(loader)
	maps.Copy(env, l.functions())
	v, err := expr.Run(e.program, env)
	v = l.loadAll(v)
	return v, cmp.Or(l.err, runError(err))
}

// runError leaves out the copy of the source that expr adds.
func runError(err error) error {
	at, isLocated := errors.AsType[*file.Error](err)
	if !isLocated {
		return err
	}
	if unreachable, is := errors.AsType[*sinks.UnreachableError](err); is {
		return unreachable // summary() could not read the bus, so the call is to be made again
	}
	isOfNil := strings.Contains(at.Message, "zero Value") || strings.Contains(at.Message, "<invalid reflect.Value>")
	if isOfNil && strings.Contains(at.Message, "reflect") {
		return errNilArgument
	}
	return errors.New(plainWords.Replace(at.Message))
}

var plainWords = strings.NewReplacer(
	"interface conversion: interface {} is", "a value is",
	"memory budget exceeded", "it builds more than the limit of 1000000 items or characters",
)

var errNilArgument = errors.New("a function is given nil, as for a missing field: give a default with ??, or test for nil first")

var errTooLong = errors.New("the text is longer than the limit of 8 MiB")

// Holds evaluates a condition. Nil is false.
func (e *Expr) Holds(scope Scope) (bool, error) {
	v, err := e.Eval(scope)
	if err != nil {
		return false, err
	}
	b, err := condition(v)
	if err != nil {
		return false, fmt.Errorf("%s: %w", e.Source, err)
	}
	return b, nil
}
