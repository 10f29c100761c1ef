package yamlfile

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/suggest"
)

// A Node is a value in a file, or the absence of one. Its readers record a
// problem and return a zero value when it is not what they want, and return
// that in silence when it is absent, so that a loader reads as a straight line.
type Node struct {
	yaml *yaml.Node
	file *file
}

// Present reports whether the node was written.
func (n Node) Present() bool { return n.yaml != nil }

// IsScalar reports whether the node is neither a list nor a mapping.
func (n Node) IsScalar() bool { return n.Present() && n.yaml.Kind == yaml.ScalarNode }

// IsList reports whether the node is a list.
func (n Node) IsList() bool { return n.Present() && n.yaml.Kind == yaml.SequenceNode }

// IsMap reports whether the node is a mapping.
func (n Node) IsMap() bool { return n.Present() && n.yaml.Kind == yaml.MappingNode }

// IsNull reports whether the node is absent, empty or null.
func (n Node) IsNull() bool { return !n.Present() || n.IsScalar() && n.yaml.Tag == "!!null" }

// Pos returns where the node starts.
func (n Node) Pos() diagnostic.Pos {
	return diagnostic.Pos{File: n.file.name, Line: n.yaml.Line, Col: n.yaml.Column}
}

// PosAt returns where the rune at offset in the node's text stands, as nearly as can be told.
func (n Node) PosAt(offset int) diagnostic.Pos {
	at := n.Pos()
	before := string([]rune(n.yaml.Value)[:min(offset, len([]rune(n.yaml.Value)))])
	switch {
	case n.yaml.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at.Line += 1 + strings.Count(before, "\n")
		at.Col = 1
	case n.yaml.Style != 0:
		at.Col += 1 + offset
	default:
		at.Col += offset
	}
	return at
}

// ReportingTo returns the node for a later reader, who keeps a list of problems of its own.
func (n Node) ReportingTo(problems *diagnostic.List) Node {
	copied := *n.file
	copied.problems = problems
	return Node{n.yaml, &copied}
}

// Errorf records a mistake at the node.
func (n Node) Errorf(format string, args ...any) { n.file.problems.Errorf(n.Pos(), format, args...) }

// Warnf records a warning at the node.
func (n Node) Warnf(format string, args ...any) { n.file.problems.Warnf(n.Pos(), format, args...) }

// Tag returns the type that YAML gives the node, such as !!str.
func (n Node) Tag() string { return n.yaml.ShortTag() }

// Marshal writes the node as YAML that stands alone.
func (n Node) Marshal() ([]byte, error) { return yaml.Marshal(n.yaml) }

func (n Node) describe() string {
	switch {
	case n.IsList():
		return "a list"
	case n.IsMap():
		return "a mapping"
	case n.IsNull() && strings.HasPrefix(strings.TrimSpace(n.source()), "#"):
		return "nothing (# starts a comment: quote the value)"
	case n.IsNull():
		return "nothing"
	}
	return fmt.Sprintf("%q", n.yaml.Value)
}

// Want records that the node is not what it should be.
func (n Node) Want(what string) { n.Errorf("want %s, not %s", what, n.describe()) }

// Text returns a scalar as it was written, so 1.10 stays "1.10".
func (n Node) Text() string {
	if !n.Present() {
		return ""
	}
	if !n.IsScalar() || n.IsNull() {
		n.Want("text")
		return ""
	}
	return n.yaml.Value
}

// OneOf returns text that must be one of choices.
func (n Node) OneOf(choices ...string) string {
	s := n.Text()
	if n.IsScalar() && !n.IsNull() && !slices.Contains(choices, s) {
		n.Errorf("unknown value %q: %s", s, suggest.Instead(s, choices))
	}
	return s
}

// Bool returns a boolean, which may be written yes, no, on or off, as in Salt.
func (n Node) Bool() bool {
	var b bool
	if n.Present() && (n.IsNull() || n.yaml.Decode(&b) != nil) {
		n.Want("true or false")
	}
	return b
}

// Count returns a whole number from 1 up.
func (n Node) Count() int {
	if !n.Present() {
		return 0
	}
	count, _ := n.Value().(int)
	if count < 1 {
		n.Want("a whole number from 1 up")
	}
	return count
}

// Duration returns a duration above zero.
func (n Node) Duration() time.Duration {
	if !n.IsScalar() || n.IsNull() {
		n.Text()
		return 0
	}
	d, err := duration.Parse(n.yaml.Value)
	if err != nil {
		n.Errorf("%v", err)
	} else if d == 0 {
		n.Want("a duration above zero")
	}
	return d
}

// Items returns the items of a list.
func (n Node) Items() []Node {
	if !n.IsNull() && !n.IsList() {
		n.Want(`a list (each item starts with "- ")`)
		return nil
	}
	return n.OneOrMany()
}

// OneOrMany returns the items of a list, or any other value as the only item.
func (n Node) OneOrMany() []Node {
	if n.IsNull() {
		return nil
	}
	if !n.IsList() {
		return []Node{n}
	}
	items := make([]Node, len(n.yaml.Content))
	for i, item := range n.yaml.Content {
		items[i] = Node{item, n.file}
	}
	return items
}

// Pairs yields the keys and values of a mapping, in order.
func (n Node) Pairs() iter.Seq2[Node, Node] {
	return func(yield func(Node, Node) bool) {
		if !n.IsMap() {
			if !n.IsNull() {
				n.Want("a mapping (key: value)")
			}
			return
		}
		for pair := range slices.Chunk(n.yaml.Content, 2) {
			if !yield(Node{pair[0], n.file}, Node{pair[1], n.file}) {
				return
			}
		}
	}
}

// Fields are the values of a mapping, by key.
type Fields map[string]Node

// Node joins fields of one file, of which there must be some, into a mapping in order of key.
func (f Fields) Node() Node {
	joined := Node{yaml: &yaml.Node{Kind: yaml.MappingNode}}
	for _, key := range slices.Sorted(maps.Keys(f)) {
		joined.file = f[key].file
		joined.yaml.Content = append(joined.yaml.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, f[key].yaml)
	}
	return joined
}

// Fields reads a mapping that may have only the known keys, and any that start
// with x-, which are places for anchors.
func (n Node) Fields(known ...string) Fields {
	fields := Fields{}
	if !n.IsNull() && !n.IsMap() {
		n.Want("a mapping with the keys " + strings.Join(known, ", "))
		return fields
	}
	for key, val := range n.Pairs() {
		switch name := key.yaml.Value; {
		case slices.Contains(known, name):
			fields[name] = val
		case !strings.HasPrefix(name, "x-"):
			key.Errorf("unknown key %q: %s", name, fields.Advise(name, known))
			fields.TakeMistyped(name, val, known)
		}
	}
	return fields
}

// Advise ends the message about an unknown key that follows those in f. After a
// key with nothing under it, the cause is likely the indentation.
func (f Fields) Advise(name string, known []string) string {
	var last string
	for key, value := range f {
		if last == "" || value.Pos().Line > f[last].Pos().Line {
			last = key
		}
	}
	followsBlank := last != "" && f[last].IsNull() && f[last].yaml.Value == ""
	isTypo := slices.ContainsFunc(known, func(key string) bool { return suggest.IsTypo(name, key) })
	if followsBlank && !isTypo {
		return "if it belongs under " + last + ", indent it further"
	}
	return suggest.Instead(name, known)
}

// TakeMistyped files the value of an unknown key under the one known key that
// was surely meant, so that the slip is reported once, and not again wherever
// that key is missed.
func (f Fields) TakeMistyped(name string, value Node, known []string) {
	meant := slices.DeleteFunc(slices.Clone(known), func(key string) bool { return !suggest.IsTypo(name, key) })
	if len(meant) == 1 && !f[meant[0]].Present() {
		f[meant[0]] = value
	}
}

// Require records each of keys that fields, read from n, lack.
func (n Node) Require(fields Fields, keys ...string) {
	for _, key := range keys {
		if !fields[key].Present() && (n.IsMap() || n.Present() && n.IsNull()) {
			n.Errorf("key %q is missing", key)
		}
	}
}
