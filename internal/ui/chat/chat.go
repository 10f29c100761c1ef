// Package chat is the door to control for Slack's buttons and its slash command.
// Package socket keeps the connection that they come by, and the slack sink posts the buttons.
package chat

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack/slackutilsx"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/ui/chat/socket"
	"github.com/natron/natron/internal/ui/display"
)

const (
	// ackWithin leaves an ack half a second, of the three that Slack waits, to get there.
	ackWithin = 2500 * time.Millisecond
	// patience bounds the work for one click or command. It outlasts a change of owner.
	patience = 30 * time.Second
	// maxReply is in characters, and keeps a reply within one message.
	maxReply = 3_500
)

// A Door answers clicks and commands.
type Door struct {
	Control *control.Control
	Logger  *slog.Logger
}

// Actions names all that can be asked for in Slack, such as "button approve" and "command silence add".
func Actions() []string {
	var names []string
	for _, action := range slices.Sorted(maps.Keys(buttons)) {
		names = append(names, "button "+action.Name())
	}
	for _, c := range commands() {
		names = append(names, "command "+c.name)
	}
	return names
}

// Handle is a socket.Handler.
func (d *Door) Handle(ctx context.Context, e *socket.Envelope) {
	switch e.Type {
	case "interactive":
		d.handleClick(ctx, e)
	case "slash_commands":
		d.handleCommand(ctx, e)
	default:
		d.ack(e) // or Slack would send it again
	}
}

// A sender is a Slack user. Names are left out, as their owners can change them.
type sender struct{ id, team string }

// callerFor takes anyone from another workspace for a stranger, whatever their id.
func (d *Door) callerFor(e *socket.Envelope, from sender) *control.Caller {
	if from.team != e.Team {
		return d.Control.SlackUser(from.team + "/" + from.id)
	}
	return d.Control.SlackUser(from.id)
}

// explain words a failure for whoever asked.
func explain(caller *control.Caller, err error) string {
	switch kind := control.KindOf(err); {
	case kind == control.Forbidden && caller.Person().Role == "":
		return fmt.Sprintf("Nothing was done: %s\nAn admin can give a member of this workspace a role, with slack: under admin.users.", punctuated(err))
	case isUncertain(err):
		return fmt.Sprintf("That failed, and may or may not have taken effect: %s\nLook at the run or the silence before you try again.", punctuated(err))
	}
	return "Nothing was done: " + punctuated(err)
}

// punctuated returns an error's text as the end of a sentence.
func punctuated(err error) string {
	text := err.Error()
	if strings.HasSuffix(text, "?") || strings.HasSuffix(text, ".") {
		return text
	}
	return text + "."
}

// isUncertain reports whether a change that has failed may have been stored all the same.
func isUncertain(err error) bool {
	kind := control.KindOf(err)
	return kind == control.Transient || kind == control.Internal
}

// private returns a reply that only the user sees. All of it stays text.
func private(text string) socket.Reply {
	return socket.Reply{Text: slackutilsx.EscapeMessage(display.Clip(text, maxReply)), ResponseType: "ephemeral"}
}

func inChannel(text string) socket.Reply {
	reply := private(text)
	reply.ResponseType = "in_channel"
	return reply
}

// ack reports whether the ack has left.
func (d *Door) ack(e *socket.Envelope) bool {
	err := e.Ack()
	if err != nil {
		d.Logger.Warn("cannot acknowledge a click or command from Slack", "error", err)
	}
	return err == nil
}

// respond reports whether Slack has taken the reply.
func (d *Door) respond(ctx context.Context, e *socket.Envelope, responseURL string, reply socket.Reply) bool {
	err := e.Respond(ctx, responseURL, reply)
	if err != nil && ctx.Err() == nil {
		d.Logger.Warn("cannot reply to a click or command from Slack", "error", err)
	}
	return err == nil
}
