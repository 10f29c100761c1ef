package engine

import "errors"

// A ValueRef points at a large value, which is stored apart from the run. It is stored.
type ValueRef struct {
	Parts []uint64 `json:"parts"` // sequence numbers in the log of values
	Size  int      `json:"size"`
}

// ErrValueGone reports a large value that retention has dropped.
var ErrValueGone = errors.New("the value is no longer stored")

func (r *ValueRef) parts() []uint64 {
	if r == nil {
		return nil
	}
	return r.Parts
}
