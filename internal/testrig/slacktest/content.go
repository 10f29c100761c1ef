package slacktest

import (
	"encoding/json"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/natron/natron/internal/value"
)

var (
	markedMention = regexp.MustCompile(`<(![a-z]+|@[A-Z0-9]+)[^<>]*>`)
	bareMention   = regexp.MustCompile(`(?:^|\W)@(channel|here|everyone)\b`)
)

// A block is a block, an element or a text object, as far as the rules go.
type block struct {
	Type     string
	Text     json.RawMessage
	Verbatim bool
	Range    string
	Fields   []block
	Elements []block

	Accessory *block
	BlockID   string `json:"block_id"`
	ActionID  string `json:"action_id"`
	Value     string
	Style     string
}

// show gives m the request's content, or returns Slack's error code and leaves m alone.
func (m *Message) show(req request) (code string) {
	var blocks []block
	if len(req.Blocks) > 0 && json.Unmarshal(req.Blocks, &blocks) != nil {
		return "invalid_blocks_format"
	}
	if req.Text == "" && len(blocks) == 0 {
		return "no_text"
	}
	var found mentions
	found.marked(req.Text)
	if req.LinkNames || req.Parse == "full" || req.Parse == "client" {
		found.bare(req.Text)
	}
	for _, b := range blocks {
		if len(blocks) > 50 || !b.valid(3_000, &found) {
			return "invalid_blocks"
		}
	}
	if !validButtons(blocks) {
		return "invalid_blocks"
	}
	if tooLongTogether(req.Blocks) {
		return "msg_blocks_too_long"
	}
	m.Text, m.Blocks, m.Mentions = req.Text, "", found
	if len(blocks) > 0 {
		m.Blocks = string(req.Blocks)
	}
	return ""
}

// tooLongTogether follows slackapi/bolt-js#2509 and #2867, as Slack's reference is
// silent: its staff name 12,000 characters of text, and users met a limit at about
// 13,200 with the markup.
func tooLongTogether(blocks json.RawMessage) bool {
	decoded, err := value.Decode(blocks)
	if err != nil {
		return false
	}
	compact, _ := value.Encode(decoded) // it was JSON
	return textLength(decoded) > 12_000 || utf8.RuneCount(compact) > 13_200
}

func textLength(v any) (n int) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			n += textLength(item)
		}
	case map[string]any:
		text, _ := v["text"].(string)
		n = utf8.RuneCountInString(text)
		for _, item := range v {
			n += textLength(item)
		}
	}
	return n
}

// parts returns the texts of the messages that a post becomes. Slack drops what
// is past 40,000 characters, and splits the rest at about 4,000 (slack-go/slack#972).
func (m *Message) parts() []string {
	if m.Blocks != "" {
		return []string{m.Text}
	}
	text := []rune(m.Text)
	var parts []string
	for part := range slices.Chunk(text[:min(len(text), 40_000)], 4_000) {
		parts = append(parts, string(part))
	}
	return parts
}

// valid checks b, whose text may have most characters, and notes whom it mentions.
func (b block) valid(most int, found *mentions) bool {
	var children []block
	switch b.Type {
	case "mrkdwn", "plain_text", "markdown":
		var text string
		if b.Type == "markdown" {
			most = 12_000
		}
		if json.Unmarshal(b.Text, &text) != nil || text == "" || utf8.RuneCountInString(text) > most {
			return false
		}
		if b.Type == "plain_text" {
			return !b.Verbatim
		}
		found.marked(text)
		if !b.Verbatim {
			found.bare(text)
		}
	case "header", "button":
		var text block
		most = map[string]int{"header": 150, "button": 75}[b.Type]
		return json.Unmarshal(b.Text, &text) == nil && text.Type == "plain_text" && text.valid(most, found)
	case "section":
		var text block
		if len(b.Fields) > 10 || len(b.Fields)+len(b.Text) == 0 {
			return false
		}
		if len(b.Text) > 0 && (json.Unmarshal(b.Text, &text) != nil || !text.valid(3_000, found)) {
			return false
		}
		children, most = b.Fields, 2_000
	case "context":
		if children = b.Elements; len(children) == 0 || len(children) > 10 {
			return false
		}
	case "broadcast":
		*found = append(*found, "!"+b.Range)
	case "actions", "divider", "image", "rich_text", "rich_text_section", "rich_text_list",
		"rich_text_preformatted", "rich_text_quote", "text", "link", "emoji", "user", "usergroup", "channel":
		children = b.Elements
	default:
		return false
	}
	for _, child := range children {
		if !child.valid(most, found) {
			return false
		}
	}
	return true
}

type mentions []string

func (m *mentions) marked(text string) {
	for _, match := range markedMention.FindAllStringSubmatch(text, -1) {
		if match[1] != "!date" {
			*m = append(*m, match[1])
		}
	}
}

func (m *mentions) bare(text string) {
	for _, match := range bareMention.FindAllStringSubmatch(text, -1) {
		*m = append(*m, "!"+match[1])
	}
}
