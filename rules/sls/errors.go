package sls

import (
	"errors"
	"fmt"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/salt/py"
)

// topOf is the position of what concerns a file as a whole.
func topOf(file string) diagnostic.Pos {
	return diagnostic.Pos{File: file, Line: 1, Col: 1}
}

// errorIn is fmt.Errorf for a mistake that concerns a file as a whole.
func errorIn(file, format string, args ...any) error {
	return diagnostic.Wrap(topOf(file), fmt.Errorf(format, args...))
}

// withPosition turns an error of Jinja or YAML into a diagnostic, if it names a
// file. It returns any other error as it is.
func withPosition(err error) error {
	e, ok := errors.AsType[*py.Error](err)
	if !ok || e.File == "" || e.Error() != err.Error() {
		return err
	}
	pos := diagnostic.Pos{File: e.File, Line: e.Line, Col: 1}
	return diagnostic.Wrap(pos, &py.Error{Msg: e.Msg, Unsupported: e.Unsupported})
}
