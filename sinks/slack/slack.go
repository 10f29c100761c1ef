// Package slack is the slack step.
//
// A step only puts its message on a durable queue (accept.go), so Slack never
// holds up a run. Deliver works the queue off, channel by channel, at the pace
// that Slack allows (deliver.go), and acts on each answer (finish.go). A group
// is one message with a line for each run, which follow.go keeps in step with a rollout.
// question.go does the same for the message of an approve step.
package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/natron/natron/sinks"
)

// Config says how to reach Slack.
type Config struct {
	// Token is a bot token with the chat:write scope.
	Token string
	// WebhookURL is an incoming webhook, used if there is no Token. It has a
	// fixed channel and cannot thread or update.
	WebhookURL string
	// APIURL replaces https://slack.com/api/.
	APIURL string
	// Channel is where a step posts if it names none.
	Channel string
	// Buttons says that something takes the app's clicks. Without it, no button of Natron's is posted.
	Buttons bool
	// HTTPClient defaults to http.DefaultClient.
	HTTPClient *http.Client
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// New returns the slack step. With neither a token nor a webhook, its Kind is Unavailable.
//
// The step also has the method SetCredentials(Config) error, which replaces its
// token with another, or its webhook with another.
func New(cfg Config) sinks.Courier {
	c := &courier{
		defaultChannel: cfg.Channel,
		hasButtons:     cfg.Buttons,
		log:            cmp.Or(cfg.Logger, slog.Default()),
	}
	c.client.Store(newClient(cfg))
	return c
}

// Verify asks Slack whether it accepts the token, and posts nothing. An incoming
// webhook cannot be tried without posting, so only the form of its URL is checked.
func Verify(ctx context.Context, cfg Config) error { return newClient(cfg).verify(ctx) }

type courier struct {
	client         atomic.Pointer[client] // replaced by SetCredentials
	defaultChannel string
	hasButtons     bool
	log            *slog.Logger
	outbox         atomic.Pointer[outbox] // replaced by each Open
}

var errNotOpen = errors.New("slack: the courier has not been opened")

func (c *courier) Kind() sinks.Kind {
	return sinks.Kind{
		Name: "slack",
		Doc:  "Queue a Slack message; the run does not wait for its delivery.",
		Keys: []sinks.Key{
			{Name: "channel", Type: sinks.String, Doc: "The channel's name or id; by default slack.channel."},
			{Name: "text", Type: sinks.String, Doc: "The message, in Slack's markup; with blocks, the notification."},
			{Name: "blocks", Type: sinks.List, Doc: "Block Kit blocks."},
			{Name: "thread", Type: sinks.StepID, Doc: "Reply in the thread of this earlier step's message."},
			{Name: "update", Type: sinks.StepID, Doc: "Replace this earlier step's message."},
			{Name: "group", Type: sinks.String, Doc: "Share one message, a line for each run or item, with all runs that give this name."},
			{Name: "buttons", Type: sinks.String, Doc: "Offer Retry and Dismiss for the run with this id.", Warning: c.withoutButtons()},
		},
		Prepare:     prepare,
		Check:       c.check,
		Shown:       true,
		Unavailable: c.client.Load().unavailable,
	}
}

// SetCredentials has all further requests made as cfg says, those for messages
// that are already queued too.
func (c *courier) SetCredentials(cfg Config) error {
	next := newClient(cfg)
	if next.unavailable != "" {
		return errors.New(next.unavailable)
	}
	if next.hasToken() != c.client.Load().hasToken() { // the rules were checked against that
		return errors.New("a change between a token and an incoming webhook takes a restart")
	}
	c.client.Store(next)
	return nil
}

func (c *courier) Open(saved map[string]json.RawMessage, ledger sinks.Ledger) error {
	o := newOutbox(c, ledger)
	if err := o.load(saved); err != nil {
		return err
	}
	old := c.outbox.Swap(o)
	if old != nil {
		old.writer.retire()
	}
	return nil
}

func (c *courier) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	o := c.outbox.Load()
	unavailable := c.client.Load().unavailable
	switch {
	case unavailable != "":
		return sinks.Outcome{}, errors.New(unavailable)
	case o == nil:
		return sinks.Outcome{}, errNotOpen
	}
	args := decodeArgs(call.Args)
	body, err := c.contentOf(call, args)
	if err != nil {
		return sinks.Outcome{}, err
	}
	if err := o.accept(ctx, call, args, body); err != nil {
		return sinks.Outcome{}, err
	}
	if err := o.writer.sync(ctx); err != nil {
		return sinks.Outcome{}, sinks.Unreachable(err) // whoever is in charge next makes the call again
	}
	return sinks.Outcome{}, nil
}

func (c *courier) End(ctx context.Context, end sinks.End) error {
	o := c.outbox.Load()
	if o == nil {
		return errNotOpen
	}
	o.endRun(end)
	return o.writer.sync(ctx)
}

func (c *courier) Deliver(ctx context.Context) {
	if o := c.outbox.Load(); o != nil {
		o.deliver(ctx)
	}
}
