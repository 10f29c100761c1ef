package slack

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"
)

// A failure is why Slack did not take a request, and what to do next.
type failure struct {
	remedy     remedy
	reason     string
	retryAfter time.Duration // as Slack asked, or 0
}

type remedy int

const (
	tryLater   remedy = iota
	postAfresh        // the message to update or reply to is gone
	giveUp
)

const (
	mendToken   = "set slack.token to the app's current bot token (xoxb-…)"
	mendWebhook = "create a new incoming webhook and set slack.webhook_url to it"
	mendBlocks  = "try the blocks in Slack's Block Kit Builder"
)

var mends = map[string]string{
	"invalid_auth":          mendToken,
	"not_authed":            mendToken,
	"token_revoked":         mendToken,
	"token_expired":         mendToken,
	"account_inactive":      mendToken,
	"missing_scope":         "give the app the chat:write scope and reinstall it",
	"channel_not_found":     "check the channel's name, and invite the app if the channel is private",
	"not_in_channel":        "invite the app to the channel with /invite",
	"is_archived":           "unarchive the channel or choose another",
	"restricted_action":     "ask a workspace admin to let the app post there",
	"invalid_blocks":        mendBlocks,
	"invalid_blocks_format": mendBlocks,
	"msg_too_long":          "send less text",
	"msg_blocks_too_long":   "send fewer or shorter blocks",
	"no_text":               "the step's text came out empty",
}

// An incoming webhook answers with a status; slack-go drops the body.
var webhookMends = map[int]string{
	http.StatusBadRequest: "check that the text is not empty, and " + mendBlocks,
	http.StatusGone:       "its channel is archived; unarchive it, or " + mendWebhook,
}

func (c *client) classify(err error, req request) *failure {
	if limited, ok := errors.AsType[*slackapi.RateLimitedError](err); ok {
		return &failure{tryLater, "Slack is rate limiting", min(limited.RetryAfter, time.Hour)}
	}
	if answer, ok := errors.AsType[slackapi.SlackErrorResponse](err); ok {
		return classifyAnswer(answer, req)
	}
	if status, ok := errors.AsType[slackapi.StatusCodeError](err); ok {
		reason := fmt.Sprintf("Slack answered %d %s", status.Code, http.StatusText(status.Code))
		switch {
		case status.Retryable() || status.Code == http.StatusRequestTimeout:
			return &failure{remedy: tryLater, reason: reason}
		case c.api == nil:
			return &failure{remedy: giveUp, reason: reason + " to the incoming webhook: " + cmp.Or(webhookMends[status.Code], mendWebhook)}
		}
		return &failure{remedy: giveUp, reason: reason + ": check slack.api_url and any proxy"}
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		err = transport.Err // without the URL, which for a webhook is the secret
	}
	return &failure{remedy: tryLater, reason: "cannot reach Slack: " + err.Error()}
}

func classifyAnswer(answer slackapi.SlackErrorResponse, req request) *failure {
	reason := "Slack answered " + answer.Err
	if req.channel != "" {
		reason += " for " + req.channel
	}
	switch answer.Err {
	case "ratelimited", "rate_limited", "service_unavailable", "internal_error", "fatal_error", "request_timeout":
		return &failure{remedy: tryLater, reason: reason}
	case "message_not_found", "cant_update_message", "edit_window_closed",
		"thread_not_found", "invalid_thread_ts", "cannot_reply_to_message":
		if req.replace.TS != "" || req.thread.TS != "" {
			return &failure{remedy: postAfresh, reason: reason}
		}
	}
	if details := answer.ResponseMetadata.Messages; len(details) > 0 {
		reason += " (" + characters(300).clip(strings.Join(details, "; ")) + ")"
	}
	if mend := mends[answer.Err]; mend != "" {
		reason += ": " + mend
	}
	return &failure{remedy: giveUp, reason: reason}
}
