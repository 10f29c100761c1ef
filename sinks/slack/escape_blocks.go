package slack

import (
	"fmt"
	"slices"

	"github.com/natron/natron/internal/button"
	"github.com/natron/natron/sinks"
)

// escapeBlocks escapes filled text by the type of the object that holds it.
// Other strings, such as URLs and rich text, are never read as markup.
func escapeBlocks(v any) (any, error) {
	switch v := v.(type) {
	case sinks.Text:
		return v.String(), nil
	case []any:
		return escapeList(v)
	case map[string]any:
		return escapeObject(v)
	}
	return v, nil
}

func escapeList(list []any) ([]any, error) {
	out := make([]any, len(list))
	for i, item := range list {
		escaped, err := escapeBlocks(item)
		if err != nil {
			return nil, err
		}
		out[i] = escaped
	}
	return out, nil
}

func escapeObject(object map[string]any) (map[string]any, error) {
	out := make(map[string]any, len(object))
	for key, item := range object {
		escaped, err := escapeBlocks(item)
		if err != nil {
			return nil, err
		}
		out[key] = escaped
	}
	kind := typeOf(out)
	if isMentionType(kind) && hasFilledSpan(object["type"]) {
		return nil, fmt.Errorf("blocks: a filled-in element of type %q would notify people; write it in the rule, or use raw()", kind)
	}
	if actionID := sinks.Args(out).String("action_id"); button.IsOwn(actionID) { // under any label, it would act in the clicker's name
		return nil, fmt.Errorf("blocks: the action_id %q is reserved for Natron's own buttons; use the key buttons, or an approve step", actionID)
	}
	text, hasText := object["text"].(sinks.Text)
	if !hasText {
		return out, nil
	}
	switch kind {
	case "mrkdwn":
		out["text"] = escapeMarkup(text)
		_, authorChose := object["verbatim"]
		if !authorChose || hasFilledSpan(text) {
			out["verbatim"] = true // or Slack turns a bare @channel into a mention
		}
	case "plain_text":
		out["text"] = text.Escape(escape)
	case "markdown":
		out["text"] = text.Escape(escapeMarkdown)
	}
	return out, nil
}

func isMentionType(kind string) bool {
	return kind == "broadcast" || kind == "user" || kind == "usergroup"
}

func hasFilledSpan(v any) bool {
	text, _ := v.(sinks.Text)
	return slices.ContainsFunc(text, func(s sinks.Span) bool { return s.Filled })
}
