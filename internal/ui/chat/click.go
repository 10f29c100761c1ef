package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/internal/button"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/ui/chat/socket"
)

// A buttonRule says how a click that has taken effect is told.
type buttonRule struct {
	deed string // as in "ada has retried run 20-1"
	// isShown says that the button's own message turns into who clicked it.
	isShown bool
}

var buttons = map[button.Action]buttonRule{
	button.Approve: {deed: "approved", isShown: true},
	button.Deny:    {deed: "denied", isShown: true},
	button.Retry:   {deed: "retried"},
	button.Dismiss: {deed: "dismissed"},
}

var errStrangeButton = control.Mark(control.Invalid, errors.New("this button is not one that this release of Natron makes"))

type clickPayload struct {
	User struct {
		ID     string `json:"id"`
		TeamID string `json:"team_id"`
	} `json:"user"`
	ResponseURL string `json:"response_url"`
	Actions     []struct {
		ID    button.Action `json:"action_id"`
		Value string        `json:"value"`
	} `json:"actions"`
}

// handleClick acknowledges a click only once it is stored, or its user has been told
// why it was refused. In any other case, a crash too, Slack shows the user an error.
func (d *Door) handleClick(ctx context.Context, e *socket.Envelope) {
	var p clickPayload
	if err := json.Unmarshal(e.Payload, &p); err != nil {
		d.Logger.Warn("cannot read a click from Slack", "error", err)
		return
	}
	if len(p.Actions) == 0 || !button.IsOwn(string(p.Actions[0].ID)) {
		d.ack(e) // such as a link button in a rule's own blocks
		return
	}
	action := p.Actions[0].ID
	caller := d.callerFor(e, sender{id: p.User.ID, team: p.User.TeamID})
	run, err := press(ctx, caller, action, p.Actions[0].Value)
	if err != nil {
		wasTold := d.respond(ctx, e, p.ResponseURL, private(explain(caller, err)))
		switch {
		case isUncertain(err):
			d.Logger.Warn("a click from Slack may not have been stored", "user", caller.Name(), "action", action.Name(), "run", run, "error", err)
		case wasTold:
			d.ack(e)
		}
		return
	}

	ackedInTime := d.ack(e) && time.Since(e.Received) < ackWithin
	done := fmt.Sprintf("%s has %s run %s.", caller.Name(), buttons[action].deed, run)
	switch {
	case !buttons[action].isShown:
		d.respond(ctx, e, p.ResponseURL, inChannel(done))
	case !ackedInTime:
		d.respond(ctx, e, p.ResponseURL, private(done+" The click counts, though Slack may have shown an error."))
	}
}

// press does what a button says, and returns the id of its run.
func press(ctx context.Context, caller *control.Caller, action button.Action, value string) (run string, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	target, err := button.ParseValue(action, value)
	if _, isKnown := buttons[action]; err != nil || !isKnown {
		return "", cmp.Or(caller.RequireRole(string(action)), errStrangeButton)
	}
	change, err := control.ParseAction(action.Name())
	if err == nil {
		change, err = change.AsOf(target.AsOf).For(target.Question, "")
	}
	if err != nil {
		return target.Run, cmp.Or(caller.RequireRole(target.Run), err)
	}
	return target.Run, caller.ChangeRun(ctx, target.Run, change)
}
