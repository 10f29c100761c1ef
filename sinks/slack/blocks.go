package slack

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

const (
	maxBlocks = 50
	maxItems  = 10 // a section's fields, a context's elements
	// maxBlockBytes keeps one message well inside one write to the ledger.
	maxBlockBytes = 512 << 10
)

// escapeBlocks escapes filled text by the type of the object that holds it.
// Other strings, such as URLs and rich text, are never read as markup.
func escapeBlocks(v any) (any, error) {
	var err error
	switch v := v.(type) {
	case sinks.Text:
		return v.String(), nil
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			if out[i], err = escapeBlocks(item); err != nil {
				return nil, err
			}
		}
		return out, nil
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			if out[key], err = escapeBlocks(item); err != nil {
				return nil, err
			}
		}
		text, isText := v["text"].(sinks.Text)
		switch kind := out["type"]; {
		case kind == "mrkdwn" && isText:
			out["text"] = escapeMarkup(text)
			if _, chosen := v["verbatim"]; !chosen || filled(text) {
				out["verbatim"] = true // or Slack turns a bare @channel into a mention
			}
		case kind == "plain_text" && isText:
			out["text"] = text.Escape(escape)
		case kind == "markdown" && isText:
			out["text"] = text.Escape(escapeMarkdown)
		case (kind == "broadcast" || kind == "user" || kind == "usergroup") && filled(v["type"]):
			return nil, fmt.Errorf("blocks: a filled-in element of type %q would notify people; write it in the rule, or use raw()", kind)
		}
		return out, nil
	}
	return v, nil
}

func filled(v any) bool {
	text, _ := v.(sinks.Text)
	return slices.ContainsFunc(text, func(s sinks.Span) bool { return s.Filled })
}

// fitBlocks cuts blocks to Slack's limits, since one overlong text has the whole message refused.
func fitBlocks(blocks []any) ([]json.RawMessage, error) {
	if len(blocks) > maxBlocks {
		note := map[string]any{"type": "context", "elements": []any{leftOut(len(blocks)-maxBlocks+1, "more block")}}
		blocks = append(slices.Clone(blocks[:maxBlocks-1]), note)
	}
	var out []json.RawMessage
	size := 0
	for i, block := range blocks {
		if m, _ := block.(map[string]any); sinks.Args(m).String("type") == "" {
			return nil, fmt.Errorf("blocks: item %d is not a block: it needs a type, such as section", i+1)
		}
		text, err := value.Encode(fitBlock(block, ""))
		if err != nil {
			return nil, fmt.Errorf("blocks: item %d: %w", i+1, err)
		}
		if size += len(text); size > maxBlockBytes {
			return nil, fmt.Errorf("blocks: larger than the limit of %d KiB", maxBlockBytes>>10)
		}
		out = append(out, text)
	}
	return out, nil
}

// fitBlock copies v, which lies at place: its parent's type and key, as in "header.text".
func fitBlock(v any, place string) any {
	switch v := v.(type) {
	case []any:
		if len(v) > maxItems && (place == "section.fields" || place == "context.elements") {
			v = append(slices.Clone(v[:maxItems-1]), leftOut(len(v)-maxItems+1, "more item"))
		}
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = fitBlock(item, place)
		}
		return out
	case map[string]any:
		kind, _ := v["type"].(string)
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[key] = fitBlock(item, kind+"."+key)
		}
		if text := v["text"]; text != nil && (kind == "mrkdwn" || kind == "plain_text" || kind == "markdown") {
			out["text"] = fitText(text, kind, place)
		}
		return out
	}
	return v
}

func fitText(v any, kind, place string) string {
	text, ok := v.(string)
	if !ok { // an expression that gave a number, say
		encoded, _ := value.Encode(v) // event data always encodes
		text = escape(string(encoded))
	}
	switch {
	case text == "":
		return " " // Slack refuses an empty text
	case kind == "markdown":
		return characters(12_000).shorten(text)
	case place == "header.text":
		return characters(150).clip(text)
	case place == "button.text":
		return characters(75).clip(text)
	case place == "section.fields":
		return characters(2_000).shorten(text)
	}
	return characters(3_000).shorten(text)
}

func leftOut(n int, thing string) map[string]any {
	return map[string]any{"type": "plain_text", "text": "… " + count(n, thing) + " left out"}
}
