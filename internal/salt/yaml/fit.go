package yaml

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/salt/py"
)

var (
	insideDoubleQuotes = regexp.MustCompile(`(?s)^([^"\\]|\\.)*$`)
	insideSingleQuotes = regexp.MustCompile(`^([^']|'')*$`)
)

// fits reports whether got, a node of this draft, is the skeleton's node want,
// but for what the pasted holes may change.
func (d *draft) fits(want, got *yaml.Node) bool {
	holes := d.holesIn(want.Value)
	if len(holes) == 0 || !d.pasted[holes[0]] {
		return sameForm(want, got) && want.Value == got.Value && slices.EqualFunc(want.Content, got.Content, d.fits)
	}
	within := func(form *regexp.Regexp) bool {
		return !slices.ContainsFunc(holes, func(i int) bool { return !form.MatchString(d.holeText(i)) })
	}
	switch text := d.fill(want.Value); {
	case !sameForm(want, got):
		return want.Style == 0 && want.Anchor == got.Anchor && strings.HasPrefix(want.Value, d.prefix) && d.isOneValue(want, got, text)
	case want.Style&yaml.DoubleQuotedStyle != 0:
		return within(insideDoubleQuotes)
	case want.Style&yaml.SingleQuotedStyle != 0:
		return within(insideSingleQuotes)
	case want.Style == 0 && (got.Value == "<<" || got.Value == "="):
		return false
	default:
		// YAML may fold and indent the text, but not take part of it for a comment.
		return squash(text) == squash(got.Value)
	}
}

func sameForm(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Style == b.Style && a.Anchor == b.Anchor && (a.Style&yaml.TaggedStyle == 0 || a.Tag == b.Tag)
}

func squash(s string) string { return strings.Join(strings.Fields(s), "") }

// isOneValue reports whether text, which took the place of the unquoted scalar
// want, is exactly one quoted scalar or one collection, and got is that.
func (d *draft) isOneValue(want, got *yaml.Node, text string) bool {
	hole, alone := d.alone(want)
	if hole.Source != nil && strings.Contains(text, `\'`) {
		return false // Python's way to write a quote, which ends the string in YAML
	}
	var value *yaml.Node
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.Contains(`"'[{`, trimmed[:1]) {
		// The second item is lost if anything, such as a comment, follows the first.
		if list, err := Parse("[" + trimmed + ",0]"); err == nil && len(list.Content) == 2 {
			value = list.Content[0]
		}
		if value != nil && value.Kind == yaml.MappingNode && trimmed[0] != '{' {
			return false // "a": b
		}
	} else if before := d.text[strings.LastIndexByte(d.text[:hole.Start], '\n')+1 : hole.Start]; alone {
		// After "- ", a message such as "error: disk full" would pass for a mapping.
		if hole.Source != nil || strings.Trim(before, " ") == "" {
			value, _ = Parse(strings.Repeat(" ", len(before)) + text)
		}
		if value != nil && value.Kind == yaml.ScalarNode {
			return false
		}
	}
	return value != nil && samePlainData(value, got) && py.Try(func() { (&builder{draft: &draft{}}).value(value) }) == nil
}

// samePlainData reports whether a and b hold the same, with no anchors, aliases or tags in a.
func samePlainData(a, b *yaml.Node) bool {
	plain := a.Anchor == "" && a.Kind != yaml.AliasNode && a.Style&yaml.TaggedStyle == 0
	return plain && a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, samePlainData)
}
