package py

import (
	"slices"
	"strings"
)

// Args are the arguments of a call.
type Args struct {
	Pos   []Value
	Named *Dict // may be nil
}

// Bind returns one value for each of the parameters in names, which are
// separated by spaces. The defaults belong to the last of them.
func (a Args) Bind(names string, defaults ...Value) []Value {
	params := strings.Fields(names)
	if len(a.Pos) > len(params) {
		Raise("too many arguments: expected at most %d, got %d", len(params), len(a.Pos))
	}
	for name := range a.Named.All() {
		if slices.Index(params, Str(name)) < len(a.Pos) {
			// Python's own function may have a parameter that is not listed here.
			Unsupported("the keyword argument %s", Str(name))
		}
	}
	bound := append(make([]Value, 0, len(params)), a.Pos...)
	for i := len(a.Pos); i < len(params); i++ {
		v, ok := a.Named.Get(params[i])
		if at := i - len(params) + len(defaults); !ok && at >= 0 {
			v = defaults[at]
		} else if !ok {
			Raise("the argument %s is missing", params[i])
		}
		bound = append(bound, v)
	}
	return bound
}

// Take is Bind for functions without keyword arguments: it returns the
// required arguments, then one value for each default.
func (a Args) Take(required int, defaults ...Value) []Value {
	switch n := len(a.Pos); {
	case a.Named.Len() > 0:
		Raise("this function takes no keyword arguments")
	case n < required:
		Raise("too few arguments: expected %d, got %d", required, n)
	case n > required+len(defaults):
		Raise("too many arguments: expected at most %d, got %d", required+len(defaults), n)
	}
	return slices.Concat(a.Pos, defaults[len(a.Pos)-required:])
}

// Values returns every argument.
func (a Args) Values() []Value {
	if a.Named == nil {
		return a.Pos
	}
	return slices.Concat(a.Pos, a.Named.values)
}
