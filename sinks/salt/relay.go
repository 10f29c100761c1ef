package salt

import (
	"context"
	"time"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// relayState is the saved state of a relay. With the stamp on record, an event that
// is fired again after a crash has the same bytes, and so is stored once.
type relayState struct {
	Stamp time.Time `json:"stamp"`
}

func (m *Master) doRelay(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	state := relayState{Stamp: wire.UniqueNow()}
	if err := restore(call, &state); err != nil {
		return sinks.Outcome{}, err
	}
	body, err := wire.EncodeEvent(call.Args.String("tag"), call.Args["data"], state.Stamp)
	if err != nil {
		return sinks.Outcome{}, err
	}
	asHeard, _ := wire.DecodeEvent(body) // one that cannot be read is never stored, so its id does not matter
	id := m.config.EventID(asHeard, body)
	if isFirstCall(call) {
		return checkpoint(call, state, id)
	}
	if err := m.masters.Nearest(ctx, call.Trigger.Master).Fire(ctx, body); err != nil {
		return sinks.Outcome{}, err
	}
	return sinks.Outcome{Result: map[string]any{"id": id}}, nil
}
