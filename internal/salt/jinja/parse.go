package jinja

import (
	"slices"

	"github.com/natron/natron/internal/salt/py"
)

type parser struct {
	tokens []token
	line   int
	depth  int
	inLoop bool

	// What checkNames and Template.Imports need.
	read     []token
	stored   map[string]bool
	saltUses []int // the lines of uses of salt that are not yet known to be native
	imports  []Import
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.tokens[0]
	if p.line = t.line; t.kind != tokenEOF {
		p.tokens = p.tokens[1:]
	}
	return t
}

// at reports whether these names or signs come next.
func (p *parser) at(words ...string) bool {
	return len(p.tokens) > len(words) && slices.EqualFunc(p.tokens[:len(words)], words, func(t token, word string) bool {
		return t.text == word && (t.kind == tokenName || t.kind == tokenSign)
	})
}

func (p *parser) atOneOf(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return p.at(word) })
}

func (p *parser) accept(words ...string) bool {
	found := p.at(words...)
	for i := 0; found && i < len(words); i++ {
		p.next()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.unexpected(py.Quote(word))
	}
}

func (p *parser) name() string {
	if p.peek().kind != tokenName {
		p.unexpected("a name")
	}
	return p.next().text
}

func (p *parser) unexpected(want string) {
	py.Raise("expected %s, got %.40q", want, p.next().text)
}

// nest counts one more level, until the function it returns is called.
func (p *parser) nest() func() {
	depth := p.depth
	p.deepen()
	return func() { p.depth = depth }
}

func (p *parser) deepen() {
	if p.depth++; p.depth > maxDepth {
		py.Raise("the template nests deeper than the limit of %d levels", maxDepth)
	}
}

// body parses up to a tag that begins with one of ends, and returns that word.
func (p *parser) body(ends ...string) (body []statement, end string) {
	defer p.nest()()
	for opened := p.line; ; {
		t := p.next()
		var action any
		switch {
		case t.kind == tokenEOF && len(ends) == 0:
			return body, ""
		case t.kind == tokenEOF:
			p.line = opened
			py.Raise("this block has no %s", ends[len(ends)-1])
		case t.kind == tokenData:
			action = verbatim{t.text}
		case t.text == "{{":
			action = printStmt{p.tuple(p.expression)}
			p.expect("}}")
		case p.atOneOf(ends...):
			return body, p.next().text
		default:
			action = p.action(p.name())
			p.expect("%}")
		}
		body = append(body, statement{t.line, action})
	}
}

// block parses the end of an opening tag, and the body after it.
func (p *parser) block(ends ...string) ([]statement, string) {
	p.accept(":")
	p.expect("%}")
	return p.body(ends...)
}

// closedBlock parses a block that break and continue cannot leave.
func (p *parser) closedBlock(end string) []statement {
	defer func(inLoop bool) { p.inLoop = inLoop }(p.inLoop)
	p.inLoop = false
	body, _ := p.block(end)
	return body
}

func (p *parser) action(tag string) any {
	switch tag {
	case "if":
		return p.ifTag()
	case "for":
		return p.forTag()
	case "set":
		return p.setTag()
	case "with":
		return p.withTag()
	case "do":
		return doStmt{p.tuple(p.expression)}
	case "break", "continue":
		if !p.inLoop {
			py.Unsupported("%s that is not directly in a loop", tag)
		}
		return jump(tag)
	case "macro":
		m := &macro{name: p.store(p.name())}
		p.signature(m)
		return setStmt{target: name{m.name}, value: p.macroBody(m, "endmacro")}
	case "call":
		return p.callTag()
	case "filter":
		subject := &captured{}
		value := p.filters(p.filter(subject))
		subject.body = p.closedBlock("endfilter")
		return printStmt{value}
	case "include":
		from := p.file()
		ignoreMissing := p.accept("ignore", "missing")
		from.withContext = p.context() != "without"
		return includeStmt{from, ignoreMissing}
	case "import", "import_yaml", "import_json", "import_text":
		return p.importTag(tag)
	case "from":
		return p.fromTag()
	case "load_yaml", "load_json", "load_text":
		p.expect("as")
		return setStmt{target: p.target(), value: applied{do: filters[tag], of: &captured{p.closedBlock("endload")}}}
	case "extends", "block", "autoescape", "print", "profile":
		py.Unsupported("the tag %s", tag)
	}
	py.Raise("unexpected tag %s", tag)
	return nil
}
