package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/charset"
	"github.com/natron/natron/internal/value"
)

const formType = "application/x-www-form-urlencoded"

// A delivery is a request that has been checked and read.
type delivery struct {
	messages []message
	batch    bool // the request was a list of messages
	headers  json.RawMessage
}

// A message is what becomes one event.
type message struct {
	kind string
	id   []string // what tells a repeat; nil if nothing does
	post json.RawMessage
	body string
}

// parse reads a verified body. path is what follows the endpoint in the URL.
func (rt *route) parse(r *http.Request, path string, raw []byte) (d delivery, err error) {
	d.headers, err = rt.keptHeaders(r)
	if err != nil {
		return d, err
	}
	mediaType, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // without one, the body is text
	raw, err = charset.ToUTF8(raw, params["charset"])
	if err != nil {
		return d, err
	}
	var id []string
	if text := firstHeader(r.Header, rt.idHeaders); text != "" {
		id = []string{text}
	}
	if rt.saltAPI {
		m, err := saltAPIMessage(path, mediaType, raw)
		m.id = id
		d.messages = []message{m}
		return d, err
	}
	m := message{id: id, body: printable(string(raw))}
	m.post, err = rt.decode(mediaType, raw)
	if err != nil {
		return d, err
	}
	if rt.kind != nil {
		m.kind = rt.kind(r.Header, m.post)
	}
	if m.kind == "" {
		m.kind = strings.Trim(path, "/")
	}
	d.messages = []message{m}
	if rt.cloudEvents {
		d.batch = mediaType == cloudEventBatch
		d.messages, err = cloudEvents(mediaType, r.Header, m)
	}
	return d, err
}

// printable writes each byte that is not UTF-8 as \xNN.
func printable(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&b, `\x%02x`, s[0])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// decode returns the event's post.
func (rt *route) decode(mediaType string, body []byte) (json.RawMessage, error) {
	trimmed := bytes.TrimSpace(body)
	switch {
	case len(trimmed) == 0:
		return json.RawMessage("{}"), nil
	case isLabelledJSON(mediaType):
		return compactJSON("the body", body)
	case json.Valid(body) && utf8.Valid(body): // curl -d calls JSON a form, and some senders call it text
		return compactJSON("the body", body)
	case mediaType != formType:
		return value.Encode(printable(string(body)))
	case trimmed[0] == '{': // no form starts so: it was meant as JSON
		return compactJSON("the body", body)
	}
	form := parseForm(string(body))
	field, _ := form.Get(rt.formField)
	text, isText := field.(string)
	if isText && rt.formField != "" {
		return compactJSON("the form's "+rt.formField, []byte(text))
	}
	return value.Encode(form)
}

func isLabelledJSON(mediaType string) bool {
	return mediaType == "application/json" || strings.HasSuffix(mediaType, "+json")
}

// compactJSON keeps the sender's text, and with it key order and number types.
func compactJSON(what string, text []byte) (json.RawMessage, error) {
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not UTF-8; send it so, or name its charset in Content-Type", what)
	}
	if err := value.CheckDepth(text); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		// Only Unmarshal says where.
		located := json.Unmarshal(text, new(json.RawMessage))
		if syntax, ok := errors.AsType[*json.SyntaxError](located); ok {
			err = fmt.Errorf("%w, at byte %d", err, syntax.Offset)
		}
		return nil, fmt.Errorf("%s is not JSON: %w", what, err)
	}
	return compact.Bytes(), nil
}

// parseForm keeps the fields' order, which url.ParseQuery does not. As in
// salt-api, a repeated field becomes a list.
func parseForm(body string) value.Map {
	form := value.Map{}
	indexOf := map[string]int{}
	for field := range strings.SplitSeq(strings.TrimRight(body, "\r\n"), "&") {
		if field == "" {
			continue
		}
		key, text, _ := strings.Cut(field, "=")
		key = printable(unescapeField(key))
		text = printable(unescapeField(text))
		if i, isRepeated := indexOf[key]; isRepeated {
			form[i].Value = withAnother(form[i].Value, text)
			continue
		}
		indexOf[key] = len(form)
		form = append(form, value.Pair{Key: key, Value: text})
	}
	return form
}

// unescapeField is url.QueryUnescape, except that a % which starts no escape is
// text, as it is to browsers and to salt-api. curl -d 'used=95%' sends one.
func unescapeField(field string) string {
	const escapeSize = len("%00")
	field = strings.ReplaceAll(field, "+", " ")
	text := make([]byte, 0, len(field))
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '%' && i+escapeSize <= len(field) {
			if code, err := strconv.ParseUint(field[i+1:i+escapeSize], 16, 8); err == nil {
				c = byte(code)
				i += escapeSize - 1
			}
		}
		text = append(text, c)
	}
	return string(text)
}

func withAnother(earlier any, text string) []any {
	if list, isList := earlier.([]any); isList {
		return append(list, text)
	}
	return []any{earlier, text}
}
