package control

import (
	"context"
	"errors"
	"iter"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/reactor"
)

// A Kind is a sort of failure, by what the caller can do about it.
type Kind int

// The kinds of failure.
const (
	// Internal is a fault of Natron's, or damage to what it has stored. Asking again will not help.
	Internal Kind = iota
	// Invalid is a request that is wrong in itself.
	Invalid
	// TooLarge is a request that is past a limit on size.
	TooLarge
	// NotFound is a request for something that never was, or is gone.
	NotFound
	// Conflict is a change that does not fit how things stand.
	Conflict
	// Transient is a failure that may pass, so the request is worth making again.
	Transient
	// Unauthenticated is a request that does not prove who makes it.
	Unauthenticated
	// Forbidden is a request of someone who may not make it.
	Forbidden
	// TooMany is a request from where too many sign-ins have failed.
	TooMany
)

// Mark returns err, with the same text, as a failure of the given kind.
func Mark(kind Kind, err error) error { return markedError{kind: kind, error: err} }

type markedError struct {
	kind Kind
	error
}

func (e markedError) Unwrap() error { return e.error }

// KindOf classifies an error. One that it does not know is Internal: to call it
// transient would have callers repeat a request that can never succeed.
func KindOf(err error) Kind {
	marked, isMarked := errors.AsType[markedError](err)
	switch {
	case errors.Is(err, event.ErrTooLarge):
		return TooLarge
	case isMarked:
		return marked.kind
	case isAny(err, reactor.ErrNoRun, event.ErrGone):
		return NotFound
	case errors.Is(err, reactor.ErrRefused):
		return Conflict
	case errors.Is(err, store.ErrUnreadable): // even where the reactor took it for a lack of an answer
		return Internal
	case isAny(err, store.ErrUnavailable, reactor.ErrUnavailable, context.Canceled, context.DeadlineExceeded):
		return Transient
	default:
		return Internal
	}
}

// failing returns a list that has nothing but an error.
func failing[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		yield(none, err)
	}
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}
