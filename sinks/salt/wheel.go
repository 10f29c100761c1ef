package salt

import (
	"context"

	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// wheelState is the saved state of a wheel step.
type wheelState struct {
	// Doomed holds the keys that a deletion matches. It is nil until they have been listed.
	Doomed keysByStatus `json:"doomed,omitzero"`
}

func (m *Master) doWheel(ctx context.Context, call sinks.Call, on masters.Master) (sinks.Outcome, error) {
	wheel := decodeCallArgs(call.Args).function
	var state wheelState
	if err := restore(call, &state); err != nil {
		return sinks.Outcome{}, err
	}
	mustListKeys := deletesKeys(wheel) && state.Doomed == nil
	switch {
	case isFirstCall(call) && mustListKeys:
		return checkpoint(call, state, wire.WheelName(findKeys))
	case isFirstCall(call):
		return checkpoint(call, state, wire.WheelName(wheel.Fun))
	case mustListKeys:
		doomed, err := keysMatching(ctx, on, wheel)
		if err != nil {
			return failWithoutReturn("", err)
		}
		return checkpoint(call, wheelState{Doomed: doomed}, wire.WheelName(wheel.Fun))
	}

	text, err := on.Wheel(ctx, wheel)
	if err != nil {
		return failWithoutReturn("", err)
	}
	data := wire.Fields(text)
	if deletesKeys(wheel) && verdict.FromReturn(data).Status.Good() {
		data["return"] = state.Doomed.less(keysIn(data["return"]))
	}
	outcome, err := judgeInlineReturn(wheel.Fun, data)
	if jid, ok := data["jid"].(string); ok {
		outcome.Jobs = []string{jid}
	}
	return outcome, err
}
