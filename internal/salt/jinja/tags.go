package jinja

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

func (p *parser) ifTag() ifStmt {
	s := ifStmt{test: p.tuple(p.or)}
	var end string
	switch s.then, end = p.block("elif", "else", "endif"); end {
	case "elif":
		line := p.line
		s.otherwise = []statement{{line, p.ifTag()}}
	case "else":
		s.otherwise, _ = p.block("endif")
	}
	return s
}

func (p *parser) forTag() forStmt {
	s := forStmt{target: p.target()}
	p.expect("in")
	s.over = p.tuple(p.or)
	if p.accept("if") {
		s.test = p.expression()
	}
	if p.at("recursive") {
		py.Unsupported("a recursive loop")
	}
	outer, end := p.inLoop, ""
	p.inLoop = true
	s.body, end = p.block("else", "endfor")
	p.inLoop = outer
	if end == "else" {
		s.otherwise = p.closedBlock("endfor")
	}
	return s
}

// target parses a name, or a tuple of targets, to assign to.
func (p *parser) target() expr {
	defer p.nest()()
	return p.tuple(func() expr {
		if !p.accept("(") {
			return name{p.store(p.name())}
		}
		inner := p.target()
		p.expect(")")
		return inner
	})
}

func (p *parser) store(variable string) string {
	if _, ok := constants[variable]; ok {
		py.Raise("cannot assign to %s", variable)
	}
	p.stored[variable] = true
	return variable
}

func (p *parser) setTag() (s setStmt) {
	if len(p.tokens) > 1 && p.tokens[1].text == "." {
		of := name{p.name()}
		p.expect(".")
		s.target = getAttr{of, p.name()}
	} else {
		s.target = p.target()
	}
	if p.accept("=") {
		s.value = p.tuple(p.expression)
		return s
	}
	subject := &captured{}
	s.value = p.filters(subject)
	subject.body = p.closedBlock("endset")
	return s
}

func (p *parser) withTag() (s withStmt) {
	for !p.at("%}") {
		if len(s.targets) > 0 {
			p.expect(",")
		}
		s.targets = append(s.targets, p.target())
		p.expect("=")
		s.values = append(s.values, p.expression())
	}
	s.body, _ = p.block("endwith")
	return s
}

func (p *parser) signature(m *macro) {
	p.expect("(")
	for !p.accept(")") {
		if len(m.params) > 0 {
			p.expect(",")
		}
		m.params = append(m.params, p.store(p.name()))
		if p.accept("=") {
			m.defaults = append(m.defaults, p.expression())
		} else if len(m.defaults) > 0 {
			py.Raise("a parameter with no default follows one that has one")
		}
	}
}

func (p *parser) macroBody(m *macro, end string) *macro {
	before := len(p.read)
	m.body, m.uses = p.closedBlock(end), map[string]bool{}
	for _, t := range p.read[before:] {
		if slices.Contains([]string{"caller", "varargs", "kwargs"}, t.text) && !slices.Contains(m.params, t.text) {
			m.uses[t.text] = true
		}
	}
	return m
}

func (p *parser) callTag() printStmt {
	m := &macro{name: "caller"}
	if p.at("(") {
		p.signature(m)
	}
	c, ok := p.expression().(call)
	if !ok {
		py.Raise("call needs a macro and its arguments")
	}
	c.args.names = append(c.args.names, "caller")
	c.args.named = append(c.args.named, p.macroBody(m, "endcall"))
	return printStmt{c}
}

func (p *parser) file() imported {
	file := p.expression()
	if path, ok := literal(file); ok {
		p.imports = append(p.imports, Import{path, p.line})
	}
	return imported{file: file}
}

// context takes "with context" or "without context", and returns the first word.
func (p *parser) context() string {
	for _, word := range []string{"with", "without"} {
		if p.accept(word, "context") {
			return word
		}
	}
	return ""
}

func (p *parser) importTag(tag string) setStmt {
	from := p.file()
	p.expect("as")
	target := name{p.store(p.name())}
	from.withContext = p.context() == "with"
	if format, ok := strings.CutPrefix(tag, "import_"); ok {
		return setStmt{target: target, value: applied{do: filters["load_"+format], of: from}}
	}
	return setStmt{target: target, value: from, private: true}
}

func (p *parser) fromTag() fromStmt {
	s := fromStmt{from: p.file()}
	p.expect("import")
	for more := true; more && !p.at("with", "context") && !p.at("without", "context"); more = p.accept(",") {
		original := p.name()
		if strings.HasPrefix(original, "_") {
			py.Raise("%s cannot be imported, as it begins with _", original)
		}
		alias := original
		if p.accept("as") {
			alias = p.name()
		}
		s.names, s.aliases = append(s.names, original), append(s.aliases, p.store(alias))
	}
	s.from.withContext = p.context() == "with"
	return s
}
