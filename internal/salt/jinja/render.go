package jinja

import (
	"strings"

	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/yaml"
)

// A renderer is the state of one rendering.
type renderer struct {
	env      Env
	out, top *py.Builder // out differs from top while output is captured
	marks    []mark
	file     string
	line     int

	steps, depth int

	folder    string // where Salt looks for ./name
	templates map[string]*Template
	modules   map[*Template]*module
}

// A scope holds the names set in one file, macro, loop turn or block.
type scope struct {
	parent  *scope
	vars    map[string]py.Value
	private map[string]bool
}

func (s *scope) set(name string, v py.Value) {
	if s.vars == nil {
		s.vars = map[string]py.Value{}
	}
	s.vars[name] = v
}

func (s *scope) hide(name string) {
	if s.private == nil {
		s.private = map[string]bool{}
	}
	s.private[name] = true
}

func (r *renderer) spend(steps int) {
	if r.steps += steps; r.steps > maxSteps {
		py.Raise("rendering takes more than the limit of %d steps", maxSteps)
	}
}

// weigh charges for work in proportion to v, and returns it.
func (r *renderer) weigh(v py.Value) py.Value {
	if s, ok := py.AsString(v); ok {
		r.spend(len(s) / 64)
		if t, ok := v.(*py.Text); ok {
			r.spend(len(t.Holes))
		}
		return v
	}
	switch v.(type) {
	case *py.List, py.Tuple, *py.Dict, *py.View:
		r.spend(py.Len(v) / 4)
	}
	return v
}

// run carries out a body, and returns the jump that ended it, if one did.
func (r *renderer) run(body []statement, s *scope) jump {
	for _, st := range body {
		r.line = st.line
		r.spend(1)
		if j := r.do(st.action, s); j != "" {
			return j
		}
	}
	return ""
}

func (r *renderer) do(action any, s *scope) jump {
	switch a := action.(type) {
	case jump:
		return a
	case verbatim:
		r.mark(mark{verbatim: true})
		r.spend(len(a.text) / 64)
		r.out.Write(a.text)
	case printStmt:
		r.mark(mark{})
		r.out.Add(r.weigh(printed(r.eval(a.value, s))))
	case doStmt:
		r.eval(a.value, s)
	case ifStmt:
		if py.Truth(r.eval(a.test, s)) {
			return r.run(a.then, s)
		}
		return r.run(a.otherwise, s)
	case forStmt:
		r.loop(a, s)
	case setStmt:
		if r.assign(a.target, r.eval(a.value, s), s); a.private {
			s.hide(dotted(a.target))
		}
	case withStmt:
		inner := &scope{parent: s}
		for i, target := range a.targets {
			r.assign(target, r.eval(a.values[i], s), inner)
		}
		return r.run(a.body, inner)
	case fromStmt:
		m := r.module(a.from, s)
		for i, name := range a.names {
			s.set(a.aliases[i], py.GetAttr(m, name))
			s.hide(a.aliases[i])
		}
	case includeStmt:
		r.include(a, s)
	}
	return ""
}

func (r *renderer) mark(m mark) {
	if r.out == r.top {
		m.offset, m.file, m.line = r.out.Len(), r.file, r.line
		r.marks = append(r.marks, m)
	}
}

// printed is what {{ v }} writes.
func printed(v py.Value) py.Value {
	switch v.(type) {
	case *py.Dict, *py.List, py.Tuple:
		return py.Spelling(py.ReprWith(v, yaml.QuoteInDict), v)
	}
	return v
}

func (r *renderer) assign(target expr, v py.Value, s *scope) {
	switch t := target.(type) {
	case name:
		s.set(t.name, v)
		delete(s.private, t.name)
	case tuple:
		for i, item := range py.Unpack(v, len(t.items)) {
			r.assign(t.items[i], item, s)
		}
	case getAttr:
		ns, ok := r.eval(t.of, s).(*namespace)
		if !ok {
			py.Raise("cannot set %s: %s is not a namespace", t.name, dotted(t.of))
		}
		ns.Set(t.name, v)
	}
}

// enter runs body as part of file, one level deeper.
func (r *renderer) enter(file string, body []statement, s *scope) {
	if r.depth++; r.depth > maxDepth {
		py.Raise("calls and includes nest deeper than the limit of %d levels", maxDepth)
	}
	outerFile, outerLine := r.file, r.line
	r.file = file
	r.run(body, s)
	r.file, r.line = outerFile, outerLine // not deferred: an error keeps its place
	r.depth--
}

// capture is enter, but returns the output instead of writing it.
func (r *renderer) capture(file string, body []statement, s *scope) *py.Text {
	outer := r.out
	r.out = &py.Builder{}
	r.enter(file, body, s)
	text := r.out.Text()
	r.out = outer
	return text
}

func (r *renderer) loop(f forStmt, s *scope) {
	source, line := py.Iterate(r.eval(f.over, s)), r.line
	l := &loop{next: func() (py.Value, bool) {
		for item := range py.Each(source) {
			r.line = line
			if r.spend(1); f.test == nil {
				return item, true
			}
			turn := &scope{parent: s}
			if r.assign(f.target, item, turn); py.Truth(r.eval(f.test, turn)) {
				return item, true
			}
		}
		return nil, false
	}}
	// Jinja runs else unless some turn reached the end of the body.
	finished := false
	for ; l.has(l.index); l.index++ {
		turn := &scope{parent: s}
		turn.set("loop", l)
		r.assign(f.target, l.items[l.index], turn)
		j := r.run(f.body, turn)
		if j == "break" {
			break
		}
		finished = finished || j == ""
	}
	if !finished {
		r.run(f.otherwise, &scope{parent: s})
	}
}

// loop is the variable of that name. It reads ahead only as far as it is asked about.
type loop struct {
	next  func() (py.Value, bool)
	items []py.Value
	index int
}

func (l *loop) has(i int) bool {
	for len(l.items) <= i {
		item, ok := l.next()
		if !ok {
			return false
		}
		l.items = append(l.items, item)
	}
	return i >= 0
}

func (l *loop) Attr(name string) (py.Value, bool) {
	if name == "length" || strings.HasPrefix(name, "revindex") {
		l.has(maxSteps)
	}
	switch name {
	case "first":
		return l.index == 0, true
	case "last":
		return !l.has(l.index + 1), true
	case "previtem", "nextitem":
		if i := l.index + map[string]int{"previtem": -1, "nextitem": 1}[name]; l.has(i) {
			return l.items[i], true
		}
	case "cycle":
		return py.Func(func(a py.Args) py.Value {
			if len(a.Pos) == 0 {
				py.Raise("loop.cycle needs values to cycle through")
			}
			return a.Pos[l.index%len(a.Pos)]
		}), true
	case "changed":
		py.Unsupported("loop.changed")
	}
	left := len(l.items) - l.index
	n, ok := map[string]int{
		"index": l.index + 1, "index0": l.index, "revindex": left, "revindex0": left - 1,
		"length": len(l.items), "depth": 1, "depth0": 0,
	}[name]
	return n, ok
}
