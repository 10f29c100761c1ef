package yaml

import (
	"math/big"
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

// A Layout is PyYAML's default_flow_style.
type Layout int

// The layouts of collections.
const (
	Flow       Layout = iota // True: in brackets
	Block                    // False: one item a line
	FlowLeaves               // None: in brackets if it holds only scalars
)

// Dump is salt.utils.yaml.safe_dump, less the space around the result. It
// follows libyaml to the character, down to folding lines at 80 columns, because
// the result often lands inside a string. yaml.v3 cannot be set to.
func Dump(v py.Value, layout Layout) string {
	e := newEmitter(80)
	e.layout = layout
	e.node(v, inList)
	return strings.TrimSpace(e.out.Text().S)
}

// A place says what holds a node.
type place int

const (
	inList place = iota
	inMapping
	asKey
)

type emitter struct {
	out                  py.Builder
	layout               Layout
	width, column        int
	indent, flowLevel    int
	afterSpace, atMargin bool
	walk                 py.Walk
	seen                 map[any]bool
}

func newEmitter(width int) *emitter {
	return &emitter{width: width, indent: -1, afterSpace: true, atMargin: true, seen: map[any]bool{}}
}

func (e *emitter) write(s string) {
	e.out.Write(s)
	e.column += py.Len(s)
	e.afterSpace, e.atMargin = false, false
}

// word writes s, after a space if there is none.
func (e *emitter) word(s string) {
	if !e.afterSpace {
		e.write(" ")
	}
	e.write(s)
}

// marker writes one of the signs that count as indentation.
func (e *emitter) marker(s string) {
	e.newline()
	e.write(s)
	e.atMargin = true
}

// newline moves to the indentation, on a new line unless it is at the start of one.
func (e *emitter) newline() {
	indent := max(e.indent, 0)
	if !e.atMargin || e.column > indent || e.column == indent && !e.afterSpace {
		e.out.Write("\n")
		e.column = 0
	}
	e.write(strings.Repeat(" ", indent-e.column))
	e.afterSpace, e.atMargin = true, true
}

func (e *emitter) node(v py.Value, at place) {
	e.walk.Enter()
	defer e.walk.Leave()
	defer func(indent int) { e.indent = indent }(e.indent)
	switch v := v.(type) {
	case *py.List, *py.Dict:
		if e.seen[v] {
			py.Unsupported("the yaml filter on data that holds the same %s twice", py.TypeName(v))
		}
		e.seen[v] = true
		e.collection(v, at)
	case py.Tuple:
		if len(v) > 0 {
			if e.seen[&v[0]] {
				py.Unsupported("the yaml filter on data that holds the same tuple twice")
			}
			e.seen[&v[0]] = true
		}
		e.collection(v, at)
	case string, *py.Text:
		if py.IsMarkup(v) {
			py.Unsupported("the yaml filter on the result of a json, yaml, safe or escape filter")
		}
		e.indent = max(e.indent, 0) + 2
		e.string(py.Str(v), at)
	default:
		e.word(Scalar(v))
	}
}

// Scalar spells None, a bool or a number.
func Scalar(v py.Value) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool, int, *big.Int:
		return strings.ToLower(py.Repr(v))
	case float64:
		s := py.Repr(v)
		if !strings.Contains(s, ".") {
			s = strings.NewReplacer("e", ".0e", "inf", ".inf", "nan", ".nan").Replace(s)
		}
		return s
	}
	py.Defined(v)
	py.Unsupported("a %s as a YAML scalar", py.TypeName(v))
	return ""
}

func isCollection(v py.Value) bool {
	_, list := py.Sequence(v)
	return list || py.TypeName(v) == "dict"
}

func (e *emitter) collection(v py.Value, at place) {
	items, brackets := py.Items(v), "[]"
	nested := slices.ContainsFunc(items, isCollection)
	d, isDict := v.(*py.Dict)
	if isDict {
		if nested {
			py.Unsupported("the yaml filter on a tuple as a key")
		}
		brackets = "{}"
		_ = py.Try(func() { py.Sort(items, py.Identity, 1) }) // keys that do not compare keep their order
		for _, item := range d.All() {
			nested = nested || isCollection(item)
		}
	}
	if e.flowLevel > 0 || len(items) == 0 || e.layout == Flow || e.layout == FlowLeaves && !nested {
		e.flow(items, d, brackets)
		return
	}
	if e.indent < 0 {
		e.indent = 0
	} else if isDict || at != inMapping || e.atMargin {
		e.indent += 2
	}
	for _, item := range items {
		if isDict {
			e.entry(d, item)
		} else {
			e.marker("-")
			e.node(item, inList)
		}
	}
}

func (e *emitter) flow(items []py.Value, d *py.Dict, brackets string) {
	e.word(brackets[:1])
	e.afterSpace = true
	e.indent = max(e.indent, 0) + 2
	e.flowLevel++
	for i, item := range items {
		if i > 0 {
			e.write(",")
		}
		if e.column > e.width {
			e.newline()
		}
		if d != nil {
			e.entry(d, item)
		} else {
			e.node(item, inList)
		}
	}
	e.flowLevel--
	e.write(brackets[1:])
}

func (e *emitter) entry(d *py.Dict, key py.Value) {
	v, _ := d.Get(key)
	name := py.Str(key)
	switch simple := len(name) <= 128 && !strings.ContainsFunc(name, isBreak); {
	case simple:
		if e.flowLevel == 0 {
			e.newline()
		}
		e.node(key, asKey)
		e.write(":")
	case e.flowLevel == 0:
		e.marker("?")
		e.node(key, inMapping)
		e.marker(":")
	default:
		e.word("?")
		e.node(key, inMapping)
		if e.column > e.width {
			e.newline()
		}
		e.word(":")
	}
	e.node(v, inMapping)
}
