package reclass

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/value"
)

var (
	placeSyntax = regexp.MustCompile(`<<\s*([\w.-]+)\s*>>`)
	// The start of a reference or an inventory query, with the backslashes that
	// decide whether reclass takes it as one.
	referenceStart = regexp.MustCompile(`\\*\$[{\[]`)
	classPart      = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
)

// A template is text with <<key>> places.
type template struct {
	at    diagnostic.Pos
	spans []span
}

// A span is the mapping's own text or, if key is set, a place.
type span struct{ key, text string }

func newTemplate(at diagnostic.Pos, text string) template {
	t := template{at: at}
	end := 0
	for _, m := range placeSyntax.FindAllStringSubmatchIndex(text, -1) {
		if m[0] > end {
			t.spans = append(t.spans, span{text: text[end:m[0]]})
		}
		t.spans = append(t.spans, span{key: text[m[2]:m[3]]})
		end = m[1]
	}
	if end < len(text) {
		t.spans = append(t.spans, span{text: text[end:]})
	}
	return t
}

// placeInReference returns the key of a place that lies within ${…} or $[…],
// where a node could choose which parameter it gets to read.
func (t template) placeInReference() string {
	var closers []byte
	for _, s := range t.spans {
		if s.key != "" && len(closers) > 0 {
			return s.key
		}
		for i := range len(s.text) {
			escaped := i > 0 && s.text[i-1] == '\\' && (i < 2 || s.text[i-2] != '\\')
			switch rest := s.text[i:]; {
			case escaped:
			case strings.HasPrefix(rest, "${"):
				closers = append(closers, '}')
			case strings.HasPrefix(rest, "$["):
				closers = append(closers, ']')
			case len(closers) > 0 && rest[0] == closers[len(closers)-1]:
				closers = closers[:len(closers)-1]
			}
		}
	}
	return ""
}

// lookup returns the text for a place as Python would print it. Its error
// leaves the value out, which may be a credential.
func lookup(data map[string]any, key string) (string, error) {
	switch v := data[key].(type) {
	case nil:
		return "", fmt.Errorf("the node's data has no %s", key)
	case string:
		return v, nil
	case bool:
		if v {
			return "True", nil
		}
		return "False", nil
	case float64:
		return value.FormatFloat(v), nil
	case int, int64, uint64:
		return fmt.Sprint(v), nil
	}
	return "", fmt.Errorf("%s in the node's data is a list or a map, and only text or a number can be filled in", key)
}

// fill returns the spans with the text of each place set.
func (t template) fill(data map[string]any) ([]span, error) {
	spans := slices.Clone(t.spans)
	for i, s := range spans {
		if s.key == "" {
			continue
		}
		var err error
		if spans[i].text, err = lookup(data, s.key); err != nil {
			return nil, fmt.Errorf("%w (needed at %s)", err, t.at)
		}
	}
	return spans, nil
}

func join(spans []span) string {
	var b strings.Builder
	for _, s := range spans {
		b.WriteString(s.text)
	}
	return b.String()
}

// compared fills t in for an expression, where the text goes nowhere.
func (t template) compared(data map[string]any) (text string, complete bool) {
	for _, s := range t.spans {
		if s.key != "" {
			var err error
			if s.text, err = lookup(data, s.key); err != nil {
				return "", false
			}
		}
		text += s.text
	}
	return text, true
}

// param fills t in as a parameter's value. Every reference in the result must be
// wholly the mapping's own. Escaping is no way out: older reclass has none.
func (t template) param(data map[string]any) (string, error) {
	spans, err := t.fill(data)
	if err != nil {
		return "", err
	}
	text := join(spans)
	for _, ref := range referenceStart.FindAllStringIndex(text, -1) {
		start := 0
		for _, s := range spans {
			end := start + len(s.text)
			if s.key != "" && start < ref[1] && end > ref[0] {
				return "", fmt.Errorf("%s in the node's data would make or change a reclass reference, ${…} or $[…] (filled in at %s)", s.key, t.at)
			}
			start = end
		}
	}
	return text, nil
}

// class fills t in as a class name.
func (t template) class(data map[string]any) (string, error) {
	spans, err := t.fill(data)
	if err != nil {
		return "", err
	}
	for _, s := range spans {
		if s.key != "" && (len(s.text) > maxName || !classPart.MatchString(s.text)) {
			return "", fmt.Errorf("%s in the node's data cannot be part of a class name: it takes up to %d letters, digits, _ and -, with single dots between (filled in at %s)", s.key, maxName, t.at)
		}
	}
	return join(spans), nil
}
