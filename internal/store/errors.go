package store

import (
	"errors"
	"fmt"
)

var (
	// ErrUnavailable marks a failure that may pass: NATS does not answer, or has no room.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrUnreadable marks stored data that trying again will not make readable.
	ErrUnreadable = errors.New("cannot read what is stored")
	// ErrFull reports a log that has reached its size limit.
	ErrFull = Unavailable(errors.New("the event store is full: raise bus.max_size, or let the backlog drain"))
	// ErrMoved reports that a message could not get the sequence number that it
	// asked for. A write whose acknowledgement was lost may have taken it.
	ErrMoved = errors.New("the log has grown meanwhile")
	// ErrFenced reports that another instance has written to the journal.
	ErrFenced = errors.New("another instance has taken over the journal")
)

// Unavailable marks err as ErrUnavailable, and leaves its text as it is.
func Unavailable(err error) error {
	if err == nil {
		return nil
	}
	return &unavailableError{err}
}

type unavailableError struct{ cause error }

func (e *unavailableError) Error() string        { return e.cause.Error() }
func (e *unavailableError) Unwrap() error        { return e.cause }
func (e *unavailableError) Is(target error) bool { return target == ErrUnavailable }

// CheckFormat refuses what a later release stored.
func CheckFormat(version int) error {
	if version <= Format {
		return nil
	}
	const advice = "run a newer natron, or restore a backup that this release made"
	return fmt.Errorf("%w: it has format %d and this release reads up to format %d; %s", ErrUnreadable, version, Format, advice)
}
