package diagnostic

// Wrap returns err as a mistake at pos. From finds a Diagnostic in the result,
// and errors.Is and errors.As still find err.
func Wrap(pos Pos, err error) error {
	return &wrapped{Diagnostic: Errorf(pos, "%v", err), cause: err}
}

type wrapped struct {
	Diagnostic
	cause error
}

func (w *wrapped) Unwrap() error { return w.cause }
