package expression

import (
	"errors"
	"fmt"

	"github.com/natron/natron/sinks"
)

// A MaskingScope is a Scope whose values may be masked ones. To learn what an expression
// gives away, it is evaluated once more with those hidden, and the two are compared.
// That follows a value through any function.
type MaskingScope interface {
	Scope
	// Masked returns the scope as people may see it, or nil if it is that already.
	Masked() Scope
	// Tracer returns a function that takes both values of each expression that is
	// filled in, or nil.
	Tracer() func(plain, masked any)
	// Withholds says that nothing masked may have any bearing on a value.
	Withholds() bool
}

func maskedTwin(scope Scope) Scope {
	if masking, isMasking := scope.(MaskingScope); isMasking {
		return masking.Masked()
	}
	return nil
}

// Eval returns the expression's value as event data, which may hold Omit and Null.
// Its errors quote no masked value.
func (e *Expr) Eval(scope Scope) (any, error) {
	if masking, isMasking := scope.(MaskingScope); isMasking && e.holdsSecret && masking.Withholds() {
		return nil, ErrUnresolved
	}
	v, err := e.eval(scope)
	if err == nil || !isOfValues(err) {
		return v, err
	}
	twin := maskedTwin(scope)
	if twin == nil {
		return nil, err
	}
	if _, maskedErr := e.eval(twin); maskedErr != nil {
		return nil, maskedErr
	}
	return nil, fmt.Errorf("%s: it fails on a value that is masked", e.Source)
}

// isOfValues reports whether an error comes of the values, and not of a failure to get them.
func isOfValues(err error) bool {
	_, isUnreachable := errors.AsType[*sinks.UnreachableError](err)
	return !isUnreachable && !errors.Is(err, ErrUnresolved)
}

// trace tells the scope what the value v of the expression gives away.
func (e *Expr) trace(scope Scope, v any) error {
	masking, isMasking := scope.(MaskingScope)
	if !isMasking {
		return nil
	}
	note := masking.Tracer()
	if note == nil {
		return nil
	}
	masked, err := e.eval(masking.Masked())
	if err != nil && !isOfValues(err) {
		return err
	}
	note(v, masked) // after any other error, all of v counts
	return nil
}
