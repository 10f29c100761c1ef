package salt

import (
	"context"
	"slices"

	"github.com/natron/natron/internal/fair"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// turns shares the master between rules. The client serves requests in the order
// in which they come, and these keep any one rule from filling its queues.
type turns struct {
	port    *fair.Limiter
	runners *fair.Limiter
}

func newTurns() turns {
	return turns{
		port: fair.NewLimiter(wire.MaxConns / 2),
		// One short of all, so that another rule's runner is among the next to start.
		runners: fair.NewLimiter(wire.MaxRunners - 1),
	}
}

// Acquire has a call wait for a turn if it starts work on the master. One that
// looks after work under way never waits, since that would allow this:
//
//  1. An event wakes a step whose probe is out, and the step waits for a turn.
//  2. The minions answer the probe, but the call has only the events from before.
//  3. The turn comes when the probe is overdue, and they are found silent.
func (s sink) Acquire(ctx context.Context, call sinks.Call) (release func(), err error) {
	limiter := s.turns.limiterFor(s.kind.Name, call)
	if limiter == nil {
		return func() {}, nil
	}
	return limiter.Acquire(ctx, call.Run.Rule)
}

// limiterFor returns nil for a call that needs no turn.
func (t turns) limiterFor(kind string, call sinks.Call) *fair.Limiter {
	if isFirstCall(call) { // which only puts on record what the next will do
		return nil
	}
	switch kind {
	case "wheel":
		return t.port
	case "salt":
		if startsJob(call) {
			return t.port
		}
	case "runner", "caller":
		if startsRunner(call) {
			return t.runners
		}
	}
	return nil
}

// startsJob reports whether a call of a salt step resolves its target or sends
// its jobs, and has none that is out already.
func startsJob(call sinks.Call) bool {
	type sendState struct {
		Sent bool `json:"sent"`
	}
	var saved struct { // the part of progress that tells
		Jobs []sendState `json:"jobs"`
	}
	if err := restore(call, &saved); err != nil {
		return false // Do reports it
	}
	return !slices.ContainsFunc(saved.Jobs, func(j sendState) bool { return j.Sent })
}

// startsRunner reports whether a step on a master has yet to learn the jid of its work.
func startsRunner(call sinks.Call) bool {
	p, err := placementOf(call)
	var state runnerState
	return err == nil && restore(p.inner(call), &state) == nil && state.JID == ""
}
