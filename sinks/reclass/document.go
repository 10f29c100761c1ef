package reclass

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/value"
)

// maxNodes bounds what a file's aliases may expand to.
const maxNodes = 2_000_000

// topOf is the position of what concerns a file as a whole.
func topOf(file string) diagnostic.Pos {
	return diagnostic.Pos{File: file, Line: 1, Col: 1}
}

// A document is one parsed file.
type document struct {
	file     string
	source   []byte
	syntax   *yaml.Node // the document node; without content if the file is only comments
	root     *tree
	warnings diagnostic.List
	nodes    int
}

func parse(file string, source []byte) (*document, error) {
	d := &document{file: file, source: source, syntax: &yaml.Node{}}
	dec := yaml.NewDecoder(bytes.NewReader(source))
	if err := dec.Decode(d.syntax); errors.Is(err, io.EOF) {
		return d, nil
	} else if err != nil {
		return nil, d.syntaxError(err)
	}
	var second yaml.Node
	if err := dec.Decode(&second); err == nil {
		return nil, diagnostic.Errorf(d.position(&second), "a second YAML document starts here, and reclass reads files of one; remove the ---")
	} else if !errors.Is(err, io.EOF) {
		return nil, d.syntaxError(err)
	}
	var err error
	d.root, err = d.expand(d.syntax.Content[0], 0)
	return d, err
}

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (d *document) syntaxError(err error) error {
	at := topOf(d.file)
	message := err.Error()
	if m := yamlErrorPrefix.FindStringSubmatch(message); m != nil {
		line, _ := strconv.Atoi(m[1])
		at.Line = max(line, 1)
		message = message[len(m[0]):]
	}
	switch {
	case bytes.Contains(d.source, []byte("{%")):
		message += "; Jinja is not rendered here, so keep the file plain YAML"
	case bytes.Contains(d.source, []byte("\n\t")):
		message += "; indent with spaces, not tabs"
	case bytes.Contains(d.source, []byte("\u00a0")):
		message += "; the file has a no-break space (U+00A0), which YAML does not take for a space"
	case bytes.HasPrefix(d.source, []byte("```")):
		message += "; remove the Markdown fence"
	case strings.Contains(message, "UTF-8"):
		message += "; save the file as UTF-8"
	}
	return diagnostic.Errorf(at, "not valid YAML: %s", message)
}

func (d *document) position(n *yaml.Node) diagnostic.Pos {
	return diagnostic.Pos{File: d.file, Line: n.Line, Col: n.Column}
}

func (d *document) expand(n *yaml.Node, depth int) (*tree, error) {
	t := &tree{at: d.position(n), kind: n.Kind}
	d.nodes++
	if d.nodes > maxNodes || depth > value.MaxDepth {
		return nil, diagnostic.Errorf(t.at, "the file expands past the limit of %d levels or %d values; look for an alias that holds itself", value.MaxDepth, maxNodes)
	}
	switch n.Kind {
	case yaml.AliasNode:
		return d.expand(n.Alias, depth)
	case yaml.ScalarNode:
		t.scalar = readScalar(n)
		return t, nil
	}
	for _, child := range n.Content {
		item, err := d.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		t.items = append(t.items, item)
	}
	if n.Kind == yaml.MappingNode {
		return t, d.pairUp(t, n)
	}
	return t, nil
}

// pairUp turns t's items into pairs. As in PyYAML, merged keys come first, and a
// repeated key keeps its first place and its last value.
func (d *document) pairUp(t *tree, n *yaml.Node) error {
	var merged, own []pair
	for i := 0; i < len(t.items); i += 2 {
		key, val := t.items[i], t.items[i+1]
		switch {
		case key.kind != yaml.ScalarNode:
			return diagnostic.Errorf(key.at, "a key must be text; quote a value that starts with { or [ (Jinja is not rendered here)")
		case n.Content[i].Tag != "!!merge":
			own = append(own, pair{key, val})
		case val.kind == yaml.ScalarNode:
			return diagnostic.Errorf(val.at, "<< merges a map, or a list of maps")
		default:
			merged = append(merged, val.pairs...)
			for _, m := range slices.Backward(val.items) {
				merged = append(merged, m.pairs...)
			}
		}
	}
	t.items = nil
	last := map[string]int{}
	place := map[string]int{}
	for i, p := range append(merged, own...) {
		key := p.key.String()
		if j, repeated := place[key]; repeated {
			if last[key] >= len(merged) {
				d.warnings.Warnf(p.key.at, "%q is repeated, so its value on line %d is lost", p.name(), t.pairs[j].key.at.Line)
			}
			t.pairs[j] = p
		} else {
			place[key] = len(t.pairs)
			t.pairs = append(t.pairs, p)
		}
		last[key] = i
	}
	return nil
}
