package sinks

import "context"

// A Limited is a Sink that carries out only so many calls at once. The time that
// a call waits for its turn is not taken from its step's timeout.
type Limited interface {
	Sink

	// Acquire comes before each Do, and blocks until the call may go ahead or ctx
	// ends. It should share the turns fairly between rules. release is called once,
	// when the call has returned and its result is stored.
	Acquire(ctx context.Context, call Call) (release func(), err error)
}
