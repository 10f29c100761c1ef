package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"
)

const requestTimeout = 30 * time.Second

// content is what a message shows, already escaped and cut to length.
type content struct {
	Text   string            `json:"text,omitempty"`
	Blocks []json.RawMessage `json:"blocks,omitempty"`
}

// An address is how Slack knows a message that it has.
type address struct {
	ChannelID string `json:"channel_id,omitempty"`
	TS        string `json:"ts,omitempty"`
}

// A request posts to channel, as a reply if thread is set, or replaces a message.
type request struct {
	content
	channel string
	thread  address
	replace address
}

// A client makes single calls to Slack, with a token or else by an incoming webhook.
type client struct {
	api         *slackapi.Client // nil without a token
	webhook     string
	http        *http.Client
	unavailable string
}

func newClient(cfg Config) *client {
	httpClient := *cmp.Or(cfg.HTTPClient, http.DefaultClient)
	// A followed redirect would end in some page's 200, and pass for a delivery.
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c := &client{http: &httpClient}

	token, webhook := strings.TrimSpace(cfg.Token), strings.TrimSpace(cfg.WebhookURL)
	apiURL := strings.TrimSuffix(cmp.Or(cfg.APIURL, slackapi.APIURL), "/") + "/"
	switch {
	case token != "" && !isWebURL(apiURL):
		c.unavailable = "slack.api_url is not an http or https URL"
	case token != "":
		c.api = slackapi.New(token, slackapi.OptionAPIURL(apiURL), slackapi.OptionHTTPClient(c.http))
	case webhook == "":
		c.unavailable = "set slack.token or slack.webhook_url in natron.yaml"
	case !isWebURL(webhook):
		c.unavailable = "slack.webhook_url is not an http or https URL"
	default:
		c.webhook = webhook
	}
	return c
}

func isWebURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func (c *client) verify(ctx context.Context) error {
	if c.unavailable != "" {
		return errors.New(c.unavailable)
	}
	if c.api == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := c.api.AuthTestContext(ctx); err != nil {
		return errors.New(c.classify(err, request{}).reason)
	}
	return nil
}

// send returns the message's address, which an incoming webhook does not give.
func (c *client) send(ctx context.Context, req request) (address, *failure) {
	if c.unavailable != "" { // queued under an earlier config, and kept in case that comes back
		return address{}, &failure{remedy: tryLater, reason: c.unavailable}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	at, err := c.call(ctx, req)
	switch {
	case err != nil:
		return at, c.classify(err, req)
	case c.api != nil && at.TS == "":
		return at, &failure{remedy: giveUp, reason: "the answer names no message: check that slack.api_url points at Slack's API"}
	}
	return at, nil
}

func (c *client) call(ctx context.Context, req request) (at address, err error) {
	// Raw blocks, because slack-go's own types drop the fields they do not know.
	blocks := make([]slackapi.Block, len(req.Blocks))
	for i, raw := range req.Blocks {
		if blocks[i], err = slackapi.BlockFromJSON(string(raw)); err != nil {
			return at, err
		}
	}
	if c.api == nil {
		msg := slackapi.WebhookMessage{Text: req.Text, Parse: "none", UnfurlLinks: new(false), UnfurlMedia: new(false)}
		if len(blocks) > 0 {
			msg.Blocks = &slackapi.Blocks{BlockSet: blocks}
		}
		return at, slackapi.PostWebhookCustomHTTPContext(ctx, c.webhook, c.http, &msg)
	}

	options := []slackapi.MsgOption{slackapi.MsgOptionText(req.Text, false), slackapi.MsgOptionParse(false)}
	if req.replace.TS != "" {
		options = append(options, slackapi.MsgOptionBlocks(blocks...)) // none removes the old ones
		_, _, _, err = c.api.UpdateMessageContext(ctx, req.replace.ChannelID, req.replace.TS, options...)
		return req.replace, err
	}
	options = append(options, slackapi.MsgOptionDisableLinkUnfurl(), slackapi.MsgOptionDisableMediaUnfurl())
	if len(blocks) > 0 {
		options = append(options, slackapi.MsgOptionBlocks(blocks...))
	}
	if req.thread.TS != "" {
		options = append(options, slackapi.MsgOptionTS(req.thread.TS))
	}
	at.ChannelID, at.TS, err = c.api.PostMessageContext(ctx, cmp.Or(req.thread.ChannelID, req.channel), options...)
	return at, err
}
