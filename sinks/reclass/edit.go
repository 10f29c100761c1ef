package reclass

import (
	"bytes"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lang/diagnostic"
)

// withParam returns the document with one parameter set. It edits the lines
// concerned, so that the rest stays byte for byte; a layout that defeats this,
// such as flow style, is written anew, comments included. Either way the result
// is read back, and used only if nothing else in it has changed.
func (d *document) withParam(p pair) (*document, error) {
	want := d.root.with(paramPath, p).String()
	for _, edit := range []func(pair) []byte{d.editLines, d.reencode} {
		if edited, err := parse(d.file, edit(p)); err == nil && edited.root != nil && edited.root.String() == want {
			return edited, nil
		}
	}
	return nil, diagnostic.Errorf(topOf(d.file), "cannot set %s without changing other values; write parameters._param as a block of `name: value` lines, without aliases", p.name())
}

// field returns the last key of that name in a map, and its value.
func field(m *yaml.Node, name string) (key, val *yaml.Node) {
	for i := len(m.Content) - 2; m.Kind == yaml.MappingNode && i >= 0; i -= 2 {
		if m.Content[i].Value == name {
			return m.Content[i], m.Content[i+1]
		}
	}
	return nil, nil
}

// editLines returns the edited source, or nil if it sees no way.
func (d *document) editLines(p pair) []byte {
	text := newLines(d.source)
	names := append(slices.Clone(paramPath), p.name())
	rows := []string{paramPath[0] + ":", paramPath[1] + ":", p.String()}
	if d.root.isNull() {
		return text.splice(len(text.rows), len(text.rows), nest(0, rows))
	}
	m := d.syntax.Content[0]
	for depth, name := range names {
		if m.Kind != yaml.MappingNode || m.Style&yaml.FlowStyle != 0 {
			break
		}
		key, val := field(m, name)
		if key == nil {
			last := m.Content[len(m.Content)-2]
			end := text.end(last)
			return text.splice(end, end, nest(last.Column-1, rows[depth:]))
		}
		if depth < len(paramPath) && (len(val.Content) > 0 || val.Kind == yaml.AliasNode) {
			m = val
			continue
		}
		// The old value goes: the parameter's, or the null or {} where a map is to be.
		start, end := min(key.Line-1, len(text.rows)), text.end(key)
		fresh := nest(key.Column-1, rows[depth:])
		if comment := strings.TrimSpace(key.LineComment + " " + val.LineComment); comment != "" {
			fresh[0] += " " + comment
		}
		var comments []string
		if val.Kind != yaml.ScalarNode {
			comments = slices.DeleteFunc(slices.Clone(text.rows[start:end]), func(row string) bool { return !isComment(row) })
		}
		return text.splice(start, end, append(comments, fresh...))
	}
	return nil
}

// nest indents each row under the one before.
func nest(indent int, rows []string) []string {
	out := make([]string, len(rows))
	for i, row := range rows {
		out[i] = strings.Repeat(" ", indent+2*i) + row
	}
	return out
}

const byteOrderMark = "\ufeff"

// lines is a file's text, with each row's own line ending.
type lines struct {
	mark, newline string
	rows          []string
}

func newLines(source []byte) lines {
	text, marked := strings.CutPrefix(string(source), byteOrderMark)
	l := lines{newline: "\n", rows: slices.Collect(strings.Lines(text))}
	if marked {
		l.mark = byteOrderMark
	}
	if strings.Contains(text, "\r\n") {
		l.newline = "\r\n"
	}
	return l
}

func isComment(row string) bool { return strings.HasPrefix(strings.TrimSpace(row), "#") }

// end returns the index after the last row of key's value.
func (l lines) end(key *yaml.Node) int {
	end := min(key.Line, len(l.rows))
	for i := end; i < len(l.rows); i++ {
		row := strings.TrimLeft(l.rows[i], " ")
		column := len(l.rows[i]) - len(row) + 1
		switch {
		case strings.TrimSpace(row) == "" || isComment(row):
		case column > key.Column, column == key.Column && strings.Fields(row)[0] == "-":
			end = i + 1
		default:
			return end
		}
	}
	return end
}

// splice returns the text with fresh in place of the rows from start to end.
func (l lines) splice(start, end int, fresh []string) []byte {
	out := []byte(l.mark)
	for _, row := range slices.Concat(l.rows[:start], fresh) {
		if !strings.HasSuffix(row, "\n") {
			row += l.newline
		}
		out = append(out, row...)
	}
	return append(out, strings.Join(l.rows[end:], "")...)
}

// reencode returns the source as yaml.v3 writes it after the edit, or nil.
func (d *document) reencode(p pair) []byte {
	var doc, fresh yaml.Node
	if yaml.Unmarshal(d.source, &doc) != nil || len(doc.Content) == 0 || yaml.Unmarshal([]byte(p.String()), &fresh) != nil {
		return nil
	}
	key, val := fresh.Content[0].Content[0], fresh.Content[0].Content[1]
	m := doc.Content[0]
	for _, name := range paramPath {
		m = child(&doc, m, &yaml.Node{Kind: yaml.ScalarNode, Value: name})
	}
	overwrite(child(&doc, m, key), *val)

	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if enc.Encode(&doc) != nil || enc.Close() != nil {
		return nil
	}
	return out.Bytes()
}

// child makes m a block map, and returns its value for key: a node that no
// alias shares, so it is free to change.
func child(doc, m, key *yaml.Node) *yaml.Node {
	if m.Kind != yaml.MappingNode {
		overwrite(m, yaml.Node{Kind: yaml.MappingNode})
	}
	m.Style = 0
	if m.LineComment != "" { // a block map has no line of its own
		m.HeadComment = strings.TrimSpace(m.HeadComment + "\n" + m.LineComment)
		m.LineComment = ""
	}
	_, val := field(m, key.Value)
	switch {
	case val == nil:
		val = &yaml.Node{Kind: yaml.MappingNode}
		m.Content = append(m.Content, key, val)
	case val.Kind == yaml.AliasNode:
		overwrite(val, *clone(val.Alias))
	case val.Anchor != "":
		inline(doc, val)
	}
	return val
}

// overwrite gives n another value, and leaves its comments.
func overwrite(n *yaml.Node, with yaml.Node) {
	with.HeadComment = n.HeadComment
	with.LineComment = n.LineComment
	with.FootComment = n.FootComment
	*n = with
}

// inline replaces the aliases of anchored, at or under n, with copies.
func inline(n, anchored *yaml.Node) {
	if n.Alias == anchored {
		overwrite(n, *clone(anchored))
	}
	for _, c := range n.Content {
		inline(c, anchored)
	}
}

// clone copies a value without its anchors and comments.
func clone(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Alias: n.Alias}
	for _, c := range n.Content {
		out.Content = append(out.Content, clone(c))
	}
	return out
}
