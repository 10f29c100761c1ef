// Package yaml reads and writes YAML as Salt does: YAML 1.1, except that
// 0644 is 644, dates stay strings, and a repeated key is an error.
//
// It differs in one way. Text that came from an event stays inside the value
// where the template printed it, and so cannot add, remove or rename a key.
//
// Functions raise as package py does. An error's Line counts in the text given.
package yaml

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/salt/py"
)

// A Document is loaded YAML.
type Document struct {
	Value py.Value
	// Lines has the line of each key, if Value is a dict.
	Lines map[string]int
}

// Load reads one document.
func Load(text *py.Text) Document {
	d := guard(text)
	b := builder{draft: d, authored: len(text.Holes) == 0}
	doc := Document{Value: b.value(d.root), Lines: map[string]int{}}
	if d.root.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(d.root.Content, 2) {
			doc.Lines[d.fill(pair[0].Value)] = d.line(pair[0].Line)
		}
	}
	return doc
}

// LoadForeign reads a document that is wholly an event's.
func LoadForeign(text string) py.Value {
	d := guard(py.Literal(text))
	return (&builder{draft: d}).value(d.root)
}

var errorLine = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)

// Parse returns the root of the only document in text. Its error is a *py.Error.
func Parse(text string) (*yaml.Node, error) {
	// yaml.v3 ends an unquoted scalar in brackets at a ?, as in [web?, http://a?b]; libyaml does not.
	const standIn = "\uf8fe"
	root, err := parseSlashes(text)
	if err == nil || !innerQuestionMark.MatchString(text) || strings.Contains(text, standIn) {
		return root, err
	}
	root, err = parseSlashes(innerQuestionMark.ReplaceAllStringFunc(text, func(s string) string { return strings.ReplaceAll(s, "?", standIn) }))
	if err == nil {
		visit(root, func(n *yaml.Node) { n.Value = strings.ReplaceAll(n.Value, standIn, "?") })
	}
	return root, err
}

var innerQuestionMark = regexp.MustCompile(`[^\s,\[\]{}?]\?+`)

func parseSlashes(text string) (*yaml.Node, error) {
	if !strings.Contains(text, `\/`) {
		return parse(text)
	}
	// yaml.v3 lacks the escape \/, which JSON has. Only the parser knows whether
	// the pair stands in double quotes, so it gets a stand-in that is valid anywhere.
	const standIn = `\U0000002f`
	if strings.Contains(text, standIn) {
		return parse(text)
	}
	root, err := parse(strings.NewReplacer(`\\`, `\\`, `\/`, standIn).Replace(text))
	if err == nil {
		visit(root, func(n *yaml.Node) { n.Value = strings.ReplaceAll(n.Value, standIn, `\/`) })
	}
	return root, err
}

func parse(text string) (*yaml.Node, error) {
	dec := yaml.NewDecoder(strings.NewReader(text))
	var doc, next yaml.Node
	err := dec.Decode(&doc)
	if errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode}, nil
	}
	if err == nil {
		if err = dec.Decode(&next); errors.Is(err, io.EOF) {
			return doc.Content[0], nil
		} else if err == nil {
			err = fmt.Errorf("line %d: a second document begins; only one is allowed", next.Line)
		}
	}
	m := errorLine.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	return nil, &py.Error{Msg: "invalid YAML: " + err.Error()[len(m[0]):], Line: max(line, 1)}
}

func visit(n *yaml.Node, f func(*yaml.Node)) {
	f(n)
	for _, child := range n.Content {
		visit(child, f)
	}
}

// A builder turns nodes into values.
type builder struct {
	*draft
	authored bool
	walk     py.Walk
	anchored map[*yaml.Node]py.Value
}

func (b *builder) fail(n *yaml.Node, format string, args ...any) {
	panic(&py.Error{Msg: fmt.Sprintf(format, args...), Line: b.line(n.Line)})
}

func (b *builder) value(n *yaml.Node) py.Value {
	b.walk.Enter()
	defer b.walk.Leave()
	n = unalias(n)
	if v, ok := b.anchored[n]; ok {
		return v
	}
	if n.Style&yaml.TaggedStyle != 0 && (n.Tag != "!!str" || n.Kind != yaml.ScalarNode) {
		py.Unsupported("the YAML tag %s", n.Tag)
	}
	var v py.Value
	switch n.Kind {
	case yaml.SequenceNode:
		list := py.NewList()
		for _, item := range n.Content {
			list.Items = append(list.Items, b.value(item))
		}
		v = list
	case yaml.MappingNode:
		v = b.mapping(n)
	default:
		v = b.scalar(n)
	}
	if n.Anchor != "" {
		if b.anchored == nil {
			b.anchored = map[*yaml.Node]py.Value{}
		}
		b.anchored[n] = v
	}
	return v
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (b *builder) scalar(n *yaml.Node) py.Value {
	if len(b.holesIn(n.Value)) > 0 {
		return b.heldBack(n)
	}
	var v py.Value = n.Value
	if n.Style == 0 {
		if n.Value == "=" || n.Value == "<<" {
			b.fail(n, "Salt's YAML cannot read a bare %s; put it in quotes", n.Value)
		}
		v = resolve(n.Value)
	}
	if s, ok := v.(string); ok && b.authored {
		return py.Literal(s)
	}
	return v
}

func (b *builder) mapping(n *yaml.Node) *py.Dict {
	d := &py.Dict{}
	for pair := range slices.Chunk(b.flatten(n), 2) {
		var key py.Value = "="
		if pair[0].Value != "=" {
			key = b.value(pair[0])
		}
		if unalias(pair[0]).Kind != yaml.ScalarNode {
			b.fail(pair[0], "a key cannot be a list or a mapping")
		}
		if _, repeated := d.Get(key); repeated {
			b.fail(pair[0], "the key %s is repeated", py.Repr(key))
		}
		d.Set(key, b.value(pair[1]))
	}
	return d
}

// flatten returns the keys and values of a mapping, those merged in with << first.
func (b *builder) flatten(n *yaml.Node) []*yaml.Node {
	b.walk.Enter()
	defer b.walk.Leave()
	var own, merged []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].Value != "<<" || pair[0].Style != 0 {
			own = append(own, pair...)
			continue
		}
		sources := []*yaml.Node{pair[1]}
		if list := unalias(pair[1]); list.Kind == yaml.SequenceNode {
			sources = list.Content
		}
		for _, source := range slices.Backward(sources) {
			if unalias(source).Kind != yaml.MappingNode {
				b.fail(source, "only mappings can be merged with <<")
			}
			merged = append(merged, b.flatten(unalias(source))...)
		}
	}
	if merged == nil {
		return own
	}
	taken := map[string]bool{}
	for pair := range slices.Chunk(own, 2) {
		taken[pair[0].Value] = true
	}
	var all []*yaml.Node
	for pair := range slices.Chunk(merged, 2) {
		if !taken[pair[0].Value] {
			all = append(all, pair...)
		}
	}
	return append(all, own...)
}
