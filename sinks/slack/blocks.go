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

// A field is where a value lies in a block: under key, in an object of type kind.
type field struct{ kind, key string }

// The fields that have limits of their own.
var (
	headerText      = field{kind: "header", key: "text"}
	buttonText      = field{kind: "button", key: "text"}
	sectionFields   = field{kind: "section", key: "fields"}
	contextElements = field{kind: "context", key: "elements"}
)

// typeOf returns the type of a block or of an object in one, or "".
func typeOf(v any) string {
	object, _ := v.(map[string]any)
	return sinks.Args(object).String("type")
}

func isTextType(kind string) bool {
	return kind == "mrkdwn" || kind == "plain_text" || kind == "markdown"
}

// fitBlocks cuts blocks to Slack's limits, since one overlong text has the whole message refused.
func fitBlocks(blocks []any) ([]json.RawMessage, error) {
	if len(blocks) > maxBlocks {
		kept := slices.Clone(blocks[:maxBlocks-1])
		note := plainText(leftOut(len(blocks)-len(kept), "more block"))
		blocks = append(kept, map[string]any{"type": "context", "elements": []any{note}})
	}
	var out []json.RawMessage
	size := 0
	for i, block := range blocks {
		if typeOf(block) == "" {
			return nil, fmt.Errorf("blocks: item %d is not a block: it needs a type, such as section", i+1)
		}
		text, err := value.Encode(fitValue(block, field{}))
		if err != nil {
			return nil, fmt.Errorf("blocks: item %d: %w", i+1, err)
		}
		size += len(text)
		if size > maxBlockBytes {
			return nil, fmt.Errorf("blocks: larger than the limit of %d KiB", maxBlockBytes>>10)
		}
		out = append(out, text)
	}
	return out, nil
}

// fitValue returns a copy of v, cut to the limits of the field that it is in.
func fitValue(v any, in field) any {
	switch v := v.(type) {
	case []any:
		return fitList(v, in)
	case map[string]any:
		return fitObject(v, in)
	}
	return v
}

func fitList(list []any, in field) []any {
	isLimited := in == sectionFields || in == contextElements
	if isLimited && len(list) > maxItems {
		kept := slices.Clone(list[:maxItems-1])
		note := plainText(leftOut(len(list)-len(kept), "more item"))
		list = append(kept, note)
	}
	out := make([]any, len(list))
	for i, item := range list {
		out[i] = fitValue(item, in)
	}
	return out
}

func fitObject(object map[string]any, in field) map[string]any {
	kind := typeOf(object)
	out := make(map[string]any, len(object))
	for key, item := range object {
		out[key] = fitValue(item, field{kind: kind, key: key})
	}
	if text := object["text"]; text != nil && isTextType(kind) {
		out["text"] = fitText(text, kind, in)
	}
	return out
}

func fitText(v any, kind string, in field) string {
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
	case in == headerText:
		return characters(150).clip(text)
	case in == buttonText:
		return characters(75).clip(text)
	case in == sectionFields:
		return characters(2_000).shorten(text)
	default:
		return characters(3_000).shorten(text)
	}
}

func plainText(text string) map[string]any {
	return map[string]any{"type": "plain_text", "text": text}
}
