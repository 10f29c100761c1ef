// Package slack is the slack step.
//
// A step only puts its message on a durable queue (accept.go), so Slack never
// holds up a run. Deliver works the queue off, channel by channel, at the pace
// that Slack allows (deliver.go).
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
	// HTTPClient defaults to http.DefaultClient.
	HTTPClient *http.Client
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// New returns the slack step. With neither a token nor a webhook, its Kind is Unavailable.
func New(cfg Config) sinks.Courier {
	return &courier{client: newClient(cfg), channel: cfg.Channel, log: cmp.Or(cfg.Logger, slog.Default())}
}

// Verify asks Slack whether it accepts the token, and posts nothing. An incoming
// webhook cannot be tried without posting, so only the form of its URL is checked.
func Verify(ctx context.Context, cfg Config) error { return newClient(cfg).verify(ctx) }

type courier struct {
	client  *client
	channel string
	log     *slog.Logger
	outbox  atomic.Pointer[outbox] // replaced by each Open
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
			{Name: "group", Type: sinks.String, Doc: "Share one message, a line for each run, with all runs that give this name."},
		},
		Prepare:     prepare,
		Check:       c.check,
		Shown:       true,
		Unavailable: c.client.unavailable,
	}
}

func (c *courier) check(args sinks.Args) error {
	has := func(key string) bool { _, ok := args[key]; return ok }
	switch {
	case !has("text") && !has("blocks"):
		return errors.New("give text or blocks")
	case has("thread") && has("update"):
		return errors.New("give thread or update, not both")
	case has("group") && has("blocks"):
		return errors.New("a run's line in a group takes text, not blocks")
	case has("group") && has("thread"):
		return errors.New("give group or thread, not both; to reply under a group's message, give only thread")
	case c.client.api != nil && c.channel == "" && !has("channel") && !has("thread") && !has("update") && !has("group"):
		return errNoChannel
	}
	return nil
}

func prepare(args sinks.Args) (sinks.Args, error) {
	out := make(sinks.Args, len(args))
	for key, v := range args {
		text, isText := v.(sinks.Text)
		switch {
		case key == "blocks":
			blocks, err := escapeBlocks(v)
			if err != nil {
				return nil, err
			}
			v = blocks
		case key == "text" && isText:
			v = escapeMarkup(text)
		case isText:
			v = text.String()
		}
		out[key] = v
	}
	return out, nil
}

func (c *courier) Open(saved map[string]json.RawMessage, ledger sinks.Ledger) error {
	o := newOutbox(c, ledger)
	if err := o.load(saved); err != nil {
		return err
	}
	if old := c.outbox.Swap(o); old != nil {
		old.store.retire()
	}
	return nil
}

func (c *courier) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	o := c.outbox.Load()
	switch {
	case c.client.unavailable != "":
		return sinks.Outcome{}, errors.New(c.client.unavailable)
	case o == nil:
		return sinks.Outcome{}, errNotOpen
	}
	body, err := c.contentOf(call.Args)
	if err != nil {
		return sinks.Outcome{}, err
	}
	if err := o.accept(call, body); err != nil {
		return sinks.Outcome{}, err
	}
	if err := o.store.sync(ctx); err != nil {
		return sinks.Outcome{}, sinks.Unreachable(err) // whoever is in charge next makes the call again
	}
	return sinks.Outcome{}, nil
}

// contentOf cuts a step's message to what Slack takes.
func (c *courier) contentOf(args sinks.Args) (content, error) {
	limit := postLimit
	if args.String("update") != "" && c.client.api != nil {
		limit = updateLimit
	}
	list, _ := args["blocks"].([]any)
	blocks, err := fitBlocks(list)
	return content{Text: limit.shorten(args.String("text")), Blocks: blocks}, err
}

func (c *courier) End(ctx context.Context, end sinks.End) error {
	o := c.outbox.Load()
	if o == nil {
		return errNotOpen
	}
	o.end(end)
	return o.store.sync(ctx)
}

func (c *courier) Deliver(ctx context.Context) {
	if o := c.outbox.Load(); o != nil {
		o.deliver(ctx)
	}
}
