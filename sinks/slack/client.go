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

func (c content) size() int {
	size := len(c.Text)
	for _, block := range c.Blocks {
		size += len(block)
	}
	return size
}

// An address is how Slack knows a message that it has.
type address struct {
	ChannelID string `json:"channel_id,omitempty"`
	TS        string `json:"ts,omitempty"`
}

func (a address) isSet() bool { return a.TS != "" }

// A request posts to channel, as a reply if thread is set, or replaces a message.
type request struct {
	content
	channel string
	thread  address
	replace address
}

func (r request) isUpdate() bool { return r.replace.isSet() }
func (r request) isReply() bool  { return r.thread.isSet() }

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

	token := strings.TrimSpace(cfg.Token)
	webhook := strings.TrimSpace(cfg.WebhookURL)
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

// hasToken reports whether the client can choose a channel, reply and update. An
// incoming webhook can only post.
func (c *client) hasToken() bool { return c.api != nil }

func isWebURL(s string) bool {
	u, err := url.Parse(s)
	if err != nil || u.Host == "" {
		return false
	}
	return u.Scheme == "http" || u.Scheme == "https"
}

func (c *client) verify(ctx context.Context) error {
	if c.unavailable != "" {
		return errors.New(c.unavailable)
	}
	if !c.hasToken() {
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
	case c.hasToken() && !at.isSet():
		return at, &failure{remedy: giveUp, reason: "the answer names no message: check that slack.api_url points at Slack's API"}
	}
	return at, nil
}

func (c *client) call(ctx context.Context, req request) (address, error) {
	blocks, err := rawBlocks(req.Blocks)
	switch {
	case err != nil:
		return address{}, err
	case !c.hasToken():
		return address{}, c.postToWebhook(ctx, req.Text, blocks)
	case req.isUpdate():
		return req.replace, c.update(ctx, req, blocks)
	default:
		return c.post(ctx, req, blocks)
	}
}

// rawBlocks keeps blocks as JSON, because slack-go's own types drop the fields they do not know.
func rawBlocks(texts []json.RawMessage) ([]slackapi.Block, error) {
	blocks := make([]slackapi.Block, len(texts))
	for i, text := range texts {
		block, err := slackapi.BlockFromJSON(string(text))
		if err != nil {
			return nil, err
		}
		blocks[i] = block
	}
	return blocks, nil
}

func (c *client) postToWebhook(ctx context.Context, text string, blocks []slackapi.Block) error {
	msg := slackapi.WebhookMessage{
		Text:        text,
		Parse:       "none",
		UnfurlLinks: new(false),
		UnfurlMedia: new(false),
	}
	if len(blocks) > 0 {
		msg.Blocks = &slackapi.Blocks{BlockSet: blocks}
	}
	return slackapi.PostWebhookCustomHTTPContext(ctx, c.webhook, c.http, &msg)
}

func (c *client) update(ctx context.Context, req request, blocks []slackapi.Block) error {
	options := textOptions(req.Text)
	options = append(options, slackapi.MsgOptionBlocks(blocks...)) // none removes the old ones
	_, _, _, err := c.api.UpdateMessageContext(ctx, req.replace.ChannelID, req.replace.TS, options...)
	return err
}

func (c *client) post(ctx context.Context, req request, blocks []slackapi.Block) (address, error) {
	options := textOptions(req.Text)
	options = append(options, slackapi.MsgOptionDisableLinkUnfurl(), slackapi.MsgOptionDisableMediaUnfurl())
	if len(blocks) > 0 {
		options = append(options, slackapi.MsgOptionBlocks(blocks...))
	}
	if req.isReply() {
		options = append(options, slackapi.MsgOptionTS(req.thread.TS))
	}
	channel := cmp.Or(req.thread.ChannelID, req.channel)
	channelID, ts, err := c.api.PostMessageContext(ctx, channel, options...)
	return address{ChannelID: channelID, TS: ts}, err
}

// textOptions sends text as it is: it is escaped already, and Slack is to find no mentions of its own in it.
func textOptions(text string) []slackapi.MsgOption {
	return []slackapi.MsgOption{slackapi.MsgOptionText(text, false), slackapi.MsgOptionParse(false)}
}
