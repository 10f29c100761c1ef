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

// maxRetryAfter caps the pause that Slack may ask for.
const maxRetryAfter = time.Hour

var detailsLimit = characters(300)

// A failure is why Slack did not take a request, and what to do next.
type failure struct {
	remedy     remedy
	reason     string
	retryAfter time.Duration // as Slack asked, or 0
}

type remedy int

const (
	tryLater remedy = iota
	repost          // the message to update or reply to is gone
	giveUp
)

const (
	fixToken   = "set slack.token to the app's current bot token (xoxb-…)"
	fixWebhook = "create a new incoming webhook and set slack.webhook_url to it"
	fixBlocks  = "try the blocks in Slack's Block Kit Builder"
)

// fixes say what to do about each of the errors that Slack answers with.
var fixes = map[string]string{
	"invalid_auth":          fixToken,
	"not_authed":            fixToken,
	"token_revoked":         fixToken,
	"account_inactive":      fixToken,
	"missing_scope":         "give the app the chat:write scope and reinstall it",
	"channel_not_found":     "check the channel's name, and invite the app if the channel is private",
	"not_in_channel":        "invite the app to the channel with /invite",
	"is_archived":           "unarchive the channel or choose another",
	"restricted_action":     "ask a workspace admin to let the app post there",
	"invalid_blocks":        fixBlocks,
	"invalid_blocks_format": fixBlocks,
	"msg_too_long":          "send less text",
	"msg_blocks_too_long":   "send fewer or shorter blocks",
	"no_text":               "the step's text came out empty",
}

// An incoming webhook answers with a status; slack-go drops the body.
var webhookFixes = map[int]string{
	http.StatusBadRequest: "check that the text is not empty, and " + fixBlocks,
	http.StatusGone:       "its channel is archived; unarchive it, or " + fixWebhook,
}

func (c *client) classify(err error, req request) *failure {
	if limited, ok := errors.AsType[*slackapi.RateLimitedError](err); ok {
		return &failure{
			remedy:     tryLater,
			reason:     "Slack is rate limiting",
			retryAfter: min(limited.RetryAfter, maxRetryAfter),
		}
	}
	if answer, ok := errors.AsType[slackapi.SlackErrorResponse](err); ok {
		return classifyAnswer(answer, req)
	}
	if status, ok := errors.AsType[slackapi.StatusCodeError](err); ok {
		return c.classifyStatus(status)
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		err = transport.Err // without the URL, which for a webhook is the secret
	}
	return &failure{remedy: tryLater, reason: "cannot reach Slack: " + err.Error()}
}

func (c *client) classifyStatus(status slackapi.StatusCodeError) *failure {
	reason := fmt.Sprintf("Slack answered %d %s", status.Code, http.StatusText(status.Code))
	transient := status.Retryable() || status.Code == http.StatusRequestTimeout
	switch {
	case transient:
		return &failure{remedy: tryLater, reason: reason}
	case c.hasToken():
		return &failure{remedy: giveUp, reason: reason + ": check slack.api_url and any proxy"}
	default:
		fix := cmp.Or(webhookFixes[status.Code], fixWebhook)
		return &failure{remedy: giveUp, reason: reason + " to the incoming webhook: " + fix}
	}
}

func classifyAnswer(answer slackapi.SlackErrorResponse, req request) *failure {
	reason := "Slack answered " + answer.Err
	if req.channel != "" {
		reason += " for " + req.channel
	}
	switch answer.Err {
	case "ratelimited", "rate_limited", "service_unavailable", "internal_error", "fatal_error", "request_timeout":
		return &failure{remedy: tryLater, reason: reason}
	case "team_added_to_org", "org_login_required":
		return &failure{remedy: tryLater, reason: reason + ": the workspace is being moved to an Enterprise organization"}
	case "token_expired": // whatever rotates the token may be late, and the messages are still good
		return &failure{remedy: tryLater, reason: reason + ": " + fixToken}
	case "message_not_found", "cant_update_message", "edit_window_closed",
		"thread_not_found", "invalid_thread_ts", "cannot_reply_to_message":
		if req.isUpdate() || req.isReply() {
			return &failure{remedy: repost, reason: reason}
		}
	}
	if details := answer.ResponseMetadata.Messages; len(details) > 0 {
		reason += " (" + detailsLimit.clip(strings.Join(details, "; ")) + ")"
	}
	if fix := fixes[answer.Err]; fix != "" {
		reason += ": " + fix
	}
	return &failure{remedy: giveUp, reason: reason}
}
