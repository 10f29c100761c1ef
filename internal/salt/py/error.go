package py

import (
	"errors"
	"fmt"
)

// Limits on any one value.
const (
	MaxText  = 16 << 20 // bytes in a string
	MaxItems = 1 << 20  // items in a collection
	MaxDepth = 256      // levels of nesting, which leaves room around the deepest event
)

// An Error is a Python exception, or a request for something that only Python can do.
type Error struct {
	Msg string
	// Unsupported says that Python may well succeed: ask it instead.
	Unsupported bool
	// File and Line are filled in by whoever knows them.
	File string
	Line int
}

func (e *Error) Error() string {
	if e.File == "" {
		return e.Msg
	}
	return fmt.Sprintf("%s:%d:1: %s", e.File, max(e.Line, 1), e.Msg)
}

// IsUnsupported reports whether err asks for the real Python.
func IsUnsupported(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Unsupported
}

// Raise fails as Python would.
func Raise(format string, args ...any) {
	panic(&Error{Msg: fmt.Sprintf(format, args...)})
}

// Unsupported gives up on the thing named, which Python may be able to do.
func Unsupported(format string, args ...any) {
	panic(&Error{Msg: "uses " + fmt.Sprintf(format, args...), Unsupported: true})
}

// Catch stores a raised Error in err. It must be deferred.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

// Try runs f and returns what it raised.
func Try(f func()) (err error) {
	defer Catch(&err)
	f()
	return nil
}

func overflow() { Unsupported("a count or index beyond 64 bits") }

// CheckText raises if a string of n bytes is past the limit.
func CheckText(n int) {
	if n > MaxText {
		Raise("text is longer than the limit of 16 MiB")
	}
}

func checkItems(n int) {
	if n > MaxItems {
		Raise("a list is longer than the limit of %d items", MaxItems)
	}
}

// A Walk bounds a visit to a value, which may hold itself, or hold the same
// list so many times over that a visit would never end.
type Walk struct{ depth, visited int }

// Enter counts one value. Leave must follow.
func (w *Walk) Enter() {
	w.depth++
	w.visited++
	if w.depth > MaxDepth {
		Raise("a value nests deeper than the limit of %d levels", MaxDepth)
	}
	if w.visited > 4*MaxItems {
		Raise("a value has more than the limit of %d parts", 4*MaxItems)
	}
}

// Leave ends the visit that Enter began.
func (w *Walk) Leave() { w.depth-- }
