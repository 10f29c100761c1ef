package masters

import (
	"context"
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/salt/wire"
)

// The calls in this file act on one master, as those of a wire.Client do.

// LaunchRunner starts a runner, and waits so long for it to begin. If the master's worker
// has started one with the same ticket, that is the one.
func (m Master) LaunchRunner(ctx context.Context, call wire.Call, ticket string, patience time.Duration) (wire.Launch, error) {
	r, err := m.call(ctx, request{Op: opLaunchRunner, job: wire.Job{Call: call}, Ticket: ticket, Patience: patience})
	return wire.Launch{JID: r.JID, IsQuiet: r.IsQuiet, IsRepeat: r.IsRepeat}, err
}

// LookUpRunner returns the data of a runner's return event, or nil if it has not returned.
func (m Master) LookUpRunner(ctx context.Context, jid string) (json.RawMessage, error) {
	r, err := m.call(ctx, request{Op: opLookUpRunner, job: wire.Job{JID: jid}})
	return r.Data, err
}

// Wheel calls a wheel function, and returns the data of its return event.
func (m Master) Wheel(ctx context.Context, call wire.Call) (json.RawMessage, error) {
	r, err := m.call(ctx, request{Op: opWheel, job: wire.Job{Call: call}})
	return r.Data, err
}

// Fire puts a body from wire.EncodeEvent on the master's bus.
func (m Master) Fire(ctx context.Context, body []byte) error {
	_, err := m.call(ctx, request{Op: opFire, Body: body})
	return err
}

// Run calls a runner on the nearest master, and returns what it returned.
func (g *Group) Run(ctx context.Context, fun string, arg []any, kwarg map[string]any) (json.RawMessage, error) {
	call := wire.Call{Fun: fun, Arg: arg, Kwarg: kwarg}
	r, err := g.Nearest(ctx, "").call(ctx, request{Op: opRun, job: wire.Job{Call: call}})
	return r.Data, err
}
