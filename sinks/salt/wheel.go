package salt

import (
	"context"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

func (m *Master) doWheel(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	wheel := decodeCallArgs(call.Args).function
	if isFirstCall(call) {
		return checkpoint(call, struct{}{}, wire.WheelName(wheel.Fun))
	}
	text, err := m.client.Wheel(ctx, wheel)
	if err != nil {
		return failWithoutReturn("", err)
	}
	data := wire.Fields(text)
	outcome, err := judgeInlineReturn(wheel.Fun, data)
	if jid, ok := data["jid"].(string); ok {
		outcome.Jobs = []string{jid}
	}
	return outcome, err
}
