package yamlfile

import (
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/value"
)

const maxNodes = 1 << 20

const notAdvice = `YAML takes a leading ! for a tag and drops it, which would turn a condition into its opposite: write "not" instead, or quote the value`

var (
	negation    = regexp.MustCompile(`^[\s-]*(if|expect):\s+!`)
	standardTag = regexp.MustCompile(`^!!(str|int|float|bool|null|map|seq)\b`)
	leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]+$`)
)

// expand copies n with aliases and merge keys resolved, and checks it for the
// traps that hold wherever a value stands. It gives up only at a limit.
func (f *file) expand(n *yaml.Node, depth int) (*yaml.Node, bool) {
	at := Node{n, f}
	f.nodes++
	if f.nodes > maxNodes {
		at.Errorf("aliases expand past the limit of %d values", maxNodes)
		return nil, false
	}
	if depth > value.MaxDepth {
		at.Errorf("%v", value.ErrTooDeep)
		return nil, false
	}
	if n.Kind == yaml.AliasNode {
		return f.expand(n.Alias, depth+1)
	}
	if n.Kind == yaml.ScalarNode {
		f.checkScalar(at)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line, Column: n.Column}
	for _, child := range n.Content {
		expanded, ok := f.expand(child, depth+1)
		if !ok {
			return nil, false
		}
		out.Content = append(out.Content, expanded)
	}
	if n.Kind == yaml.MappingNode {
		out.Content = f.merge(out.Content)
	}
	return out, true
}

func (f *file) checkScalar(n Node) {
	source := n.source()
	if n.yaml.Anchor != "" {
		source = strings.TrimLeft(strings.TrimPrefix(source, "&"+n.yaml.Anchor), " ")
	}
	if strings.HasPrefix(source, "!") && !standardTag.MatchString(source) {
		n.Errorf("%s", notAdvice)
	}
}

// merge resolves << and refuses repeated keys.
func (f *file) merge(content []*yaml.Node) []*yaml.Node {
	var own, merged []*yaml.Node
	seen := map[string]int{}
	for i := 0; i < len(content); i += 2 {
		key, val := Node{content[i], f}, Node{content[i+1], f}
		line, repeated := seen[key.yaml.Value]
		switch {
		case key.yaml.Kind != yaml.ScalarNode:
			key.Errorf("a key must be text; to fill in a value, write ${{ … }} with the dollar sign")
		case key.yaml.Tag == "!!merge":
			for _, source := range val.OneOrMany() {
				if !source.IsMap() {
					source.Errorf("<< merges a mapping, not %s", source.describe())
					continue
				}
				merged = append(merged, source.yaml.Content...)
			}
		case repeated:
			key.Errorf("key %q is repeated; it is first on line %d", key.yaml.Value, line)
		default:
			seen[key.yaml.Value] = key.yaml.Line
			own = append(own, key.yaml, val.yaml)
		}
	}
	for i := 0; i < len(merged); i += 2 {
		if _, overridden := seen[merged[i].Value]; !overridden {
			seen[merged[i].Value] = merged[i].Line
			own = append(own, merged[i], merged[i+1])
		}
	}
	return own
}

// source returns the line from where the node starts.
func (n Node) source() string {
	if n.yaml.Line < 1 || n.yaml.Line > len(n.file.lines) {
		return ""
	}
	line := n.file.lines[n.yaml.Line-1]
	column := 0
	for i := range line {
		column++
		if column == n.yaml.Column {
			return line[i:]
		}
	}
	return ""
}

// WarnIfCut warns if what looks like a part of the value was taken for a comment.
// A comment set off by two spaces, or after a single word, is taken as meant.
func (n Node) WarnIfCut() {
	if !n.IsScalar() || n.yaml.Style != 0 {
		return
	}
	rest, _ := strings.CutPrefix(n.source(), n.yaml.Value)
	comment, found := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "#")
	if !found {
		return
	}
	isTight := comment != "" && comment[0] != ' ' && comment[0] != '#'
	followsProse := strings.HasPrefix(rest, " #") && strings.ContainsAny(n.yaml.Value, " .")
	if isTight || followsProse || strings.Contains(comment, "${{") {
		n.Warnf(`" #" starts a comment, so the value ends after %q: quote the value, or put two spaces before a real comment`, n.yaml.Value)
	}
}
