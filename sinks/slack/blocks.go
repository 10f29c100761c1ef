package slack

import (
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

const (
	maxBlocks = 50
	maxItems  = 10 // a section's fields, a context's elements
	// leastShare is how short a text may be cut for the sake of later blocks.
	leastShare = 200
)

// totalLimit is for the JSON of all of a message's blocks. Slack documents none,
// but its users report msg_blocks_too_long from about 13,200 characters, and
// with under 12,000 of text where there is much markup around it.
var totalLimit = characters(12_000)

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

// fitBlocks cuts blocks to Slack's limits, since one overlong text has the whole
// message refused. If they are too long together, the longest texts give way
// first, and only then the last blocks. Those of footer follow, and are never left out.
func fitBlocks(blocks, footer []any) ([]json.RawMessage, error) {
	for i, block := range blocks {
		if typeOf(block) == "" {
			return nil, fmt.Errorf("blocks: item %d is not a block: it needs a type, such as section", i+1)
		}
	}
	count := len(blocks)
	if room := maxBlocks - len(footer); count > room {
		count = room - 1
	}
	encode := func(count, share int) ([]json.RawMessage, error) {
		return fitter{share: share}.encode(slices.Concat(firstBlocks(blocks, count), footer))
	}
	whole, err := encode(count, totalLimit.most)
	if err != nil || fitTogether(whole) {
		return whole, err
	}

	fit := func(count, share int) bool {
		encoded, err := encode(count, share)
		return err == nil && fitTogether(encoded)
	}
	for count > 0 && !fit(count, leastShare) {
		count--
	}
	spare := sort.Search(totalLimit.most, func(more int) bool { return !fit(count, leastShare+more+1) })
	return encode(count, leastShare+spare)
}

// firstBlocks returns so many blocks, and a note of any others.
func firstBlocks(blocks []any, count int) []any {
	if count == len(blocks) {
		return blocks
	}
	return append(slices.Clone(blocks[:count]), contextBlock(leftOut(len(blocks)-count, "more block")))
}

func fitTogether(blocks []json.RawMessage) bool {
	var list strings.Builder
	for _, block := range blocks {
		list.Write(block)
		list.WriteByte(',')
	}
	return totalLimit.allows(list.String())
}

// A fitter cuts each text in a block to the limit of its field, or to share if that is less.
type fitter struct{ share int }

func (f fitter) encode(blocks []any) ([]json.RawMessage, error) {
	var encoded []json.RawMessage
	for i, block := range blocks {
		text, err := value.Encode(f.fitValue(block, field{}))
		if err != nil {
			return nil, fmt.Errorf("blocks: item %d: %w", i+1, err)
		}
		encoded = append(encoded, text)
	}
	return encoded, nil
}

func (f fitter) limit(most int) limit { return characters(min(most, f.share)) }

// fitValue returns a copy of v, cut to the limits of the field that it is in.
func (f fitter) fitValue(v any, in field) any {
	switch v := v.(type) {
	case []any:
		return f.fitList(v, in)
	case map[string]any:
		return f.fitObject(v, in)
	}
	return v
}

func (f fitter) fitList(list []any, in field) []any {
	isLimited := in == sectionFields || in == contextElements
	if isLimited && len(list) > maxItems {
		kept := slices.Clone(list[:maxItems-1])
		note := plainText(leftOut(len(list)-len(kept), "more item"))
		list = append(kept, note)
	}
	out := make([]any, len(list))
	for i, item := range list {
		out[i] = f.fitValue(item, in)
	}
	return out
}

func (f fitter) fitObject(object map[string]any, in field) map[string]any {
	kind := typeOf(object)
	out := make(map[string]any, len(object))
	for key, item := range object {
		out[key] = f.fitValue(item, field{kind: kind, key: key})
	}
	if text := object["text"]; text != nil && isTextType(kind) {
		out["text"] = f.fitText(text, kind, in)
	}
	if richText, isText := object["text"].(string); isText && kind == "text" {
		out["text"] = characters(f.share).shorten(richText)
	}
	return out
}

func (f fitter) fitText(v any, kind string, in field) string {
	text, ok := v.(string)
	if !ok { // an expression that gave a number, say
		encoded, _ := value.Encode(v) // event data always encodes
		text = escape(string(encoded))
	}
	switch {
	case text == "":
		return " " // Slack refuses an empty text
	case kind == "markdown":
		return f.limit(12_000).shorten(text)
	case in == headerText:
		return characters(150).clip(text)
	case in == buttonText:
		return characters(75).clip(text)
	case in == sectionFields:
		return f.limit(2_000).shorten(text)
	default:
		return f.limit(3_000).shorten(text)
	}
}

func plainText(text string) map[string]any {
	return map[string]any{"type": "plain_text", "text": text}
}
