package slack

import (
	"fmt"
	"time"

	"github.com/natron/natron/internal/button"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/sinks"
)

// withoutButtons says what buttons need, if that is missing.
func (c *courier) withoutButtons() string {
	if c.hasButtons {
		return ""
	}
	return "no buttons will be posted: set slack.app_token in natron.yaml"
}

// topRun returns the run that buttons for runID act on. A child is retried only with its top run.
func topRun(runID string) (string, error) {
	id, err := engine.ParseRunID(runID)
	if err != nil {
		return "", fmt.Errorf("buttons takes a run's id, such as ${{ run.id }}: %w", err)
	}
	return id.Top().String(), nil
}

// asOf returns the time whose state of a run a step's message tells of. For a run's own
// step that is now. Another run may have been slow to react:
//
//  1. Run 7-1 fails, and the rule that reports failures is queued or frozen.
//  2. Someone retries 7-1, which fails at a later step.
//  3. The report of the first failure goes out. Its buttons must not act on the second.
func asOf(call sinks.Call, runID string) time.Time {
	isOwn := runID == call.Run.ID || runID == call.Run.Top
	if isOwn && !isRedelivery(call.Run.ID) {
		return call.Now
	}
	return call.Trigger.Time
}

// retryBlocks name the run, since the text above them may say anything.
func retryBlocks(call sinks.Call, runID string) []any {
	target := button.Target{Run: runID, AsOf: asOf(call, runID)}
	return []any{
		contextBlock("Run " + runID),
		actionsBlock(
			buttonElement("Retry", "primary", button.Retry, target),
			buttonElement("Dismiss", "", button.Dismiss, target),
		),
	}
}

func buttonElement(label, style string, action button.Action, target button.Target) map[string]any {
	element := map[string]any{"type": "button", "text": plainText(label), "action_id": action, "value": target.Value()}
	if style != "" {
		element["style"] = style
	}
	return element
}

func actionsBlock(buttons ...any) map[string]any {
	return map[string]any{"type": "actions", "elements": buttons}
}

// contextBlock takes text that has been escaped, and formats none of it.
func contextBlock(text string) map[string]any {
	return map[string]any{"type": "context", "elements": []any{plainText(text)}}
}

func sectionBlock(text map[string]any) map[string]any {
	return map[string]any{"type": "section", "text": text}
}

// markupText takes markup whose filled-in text has been escaped.
func markupText(markup string) map[string]any {
	return map[string]any{"type": "mrkdwn", "text": markup, "verbatim": true}
}
