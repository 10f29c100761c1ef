package jinja

import (
	"slices"

	"github.com/natron/natron/internal/salt/py"
)

var constants = map[string]py.Value{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

// tuple parses one item, or several with commas between them.
func (p *parser) tuple(item func() expr) expr {
	first := item()
	if !p.at(",") {
		return first
	}
	items := []expr{first}
	for p.accept(",") && !p.atOneOf("}}", "%}", ")") {
		items = append(items, item())
	}
	return tuple{items}
}

func (p *parser) expression() expr {
	defer p.nest()()
	e := p.or()
	for p.accept("if") {
		p.deepen()
		c := conditional{then: e, test: p.or()}
		if p.accept("else") {
			c.otherwise = p.expression()
		}
		e = c
	}
	return e
}

// chain parses operands with any of ops between them, which bind to the left.
func (p *parser) chain(operand func() expr, ops ...string) expr {
	defer func(depth int) { p.depth = depth }(p.depth)
	e := operand()
	for p.atOneOf(ops...) {
		p.deepen()
		op := p.next().text
		e = binary{op, e, operand()}
	}
	return e
}

func (p *parser) or() expr      { return p.chain(p.and, "or") }
func (p *parser) and() expr     { return p.chain(p.not, "and") }
func (p *parser) sum() expr     { return p.chain(p.concat, "+", "-") }
func (p *parser) concat() expr  { return p.chain(p.product, "~") }
func (p *parser) product() expr { return p.chain(p.power, "*", "/", "//", "%") }
func (p *parser) power() expr   { return p.chain(p.filtered, "**") }

func (p *parser) not() expr {
	if p.accept("not") {
		defer p.nest()()
		return unary{"not", p.not()}
	}
	c := comparison{operands: []expr{p.sum()}}
	for {
		switch {
		case p.atOneOf("==", "!=", "<", "<=", ">", ">=", "in"):
			c.ops = append(c.ops, p.next().text)
		case p.accept("not", "in"):
			c.ops = append(c.ops, "not in")
		case len(c.ops) == 0:
			return c.operands[0]
		default:
			return c
		}
		c.operands = append(c.operands, p.sum())
	}
}

func (p *parser) filtered() expr {
	defer p.nest()()
	for e := p.signed(); ; p.deepen() {
		switch {
		case p.accept("|"):
			e = p.filter(e)
		case p.accept("is"):
			e = p.test(e)
		case p.at("("):
			e = call{e, p.arguments()}
		default:
			return e
		}
	}
}

func (p *parser) signed() expr {
	defer p.nest()()
	if p.atOneOf("-", "+") {
		op := p.next().text
		return unary{op, p.signed()}
	}
	return p.postfix(p.primary())
}

func (p *parser) primary() expr {
	t := p.peek()
	switch {
	case t.kind == tokenName:
		if v, ok := constants[p.next().text]; ok {
			return constant{v}
		}
		p.noteName(t)
		return name{t.text}
	case t.kind == tokenNumber:
		return constant{p.next().number}
	case t.kind == tokenString:
		var joined py.Builder
		for p.peek().kind == tokenString {
			joined.Write(p.next().text)
		}
		return constant{joined.Text()}
	case p.accept("(", ")"):
		return tuple{}
	case p.accept("("):
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case p.accept("["):
		var l listExpr
		p.commas("]", func() { l.items = append(l.items, p.expression()) })
		return l
	case p.accept("{"):
		var d dictExpr
		p.commas("}", func() {
			d.keys = append(d.keys, p.expression())
			p.expect(":")
			d.values = append(d.values, p.expression())
		})
		return d
	}
	p.unexpected("an expression")
	return nil
}

// commas parses items up to and including end.
func (p *parser) commas(end string, item func()) {
	for !p.accept(end) {
		if item(); !p.at(end) {
			p.expect(",")
		}
	}
}

func (p *parser) postfix(e expr) expr {
	for ; ; p.deepen() {
		switch {
		case p.accept("."):
			if _, ok := p.peek().number.(int); ok {
				e = getItem{e, constant{p.next().number}}
			} else {
				e = getAttr{e, p.name()}
			}
		case p.accept("["):
			e = p.subscript(e)
		case p.at("("):
			c := call{e, p.arguments()}
			p.checkCall(c)
			e = c
		default:
			return e
		}
	}
}

func (p *parser) subscript(of expr) expr {
	bound := func() expr {
		if p.atOneOf(":", "]", ",") {
			return constant{}
		}
		return p.expression()
	}
	if p.atOneOf("]", ",") {
		py.Unsupported("an empty index")
	}
	start := bound()
	var e expr = getItem{of, start}
	if p.accept(":") {
		s := sliceExpr{of, start, bound(), constant{}}
		if p.accept(":") {
			s.step = bound()
		}
		e = s
	}
	if p.at(",") {
		py.Unsupported("a tuple as an index")
	}
	p.expect("]")
	return e
}

// arguments parses the arguments in brackets that come next, if any do.
func (p *parser) arguments() (a arguments) {
	if !p.accept("(") {
		return a
	}
	p.commas(")", func() {
		switch {
		case a.twoStar != nil:
			py.Raise("an argument follows **")
		case p.accept("**"):
			a.twoStar = p.expression()
		case a.star == nil && p.accept("*"):
			a.star = p.expression()
		case p.peek().kind == tokenName && p.at(p.peek().text, "="):
			key := p.name()
			if p.next(); slices.Contains(a.names, key) {
				py.Raise("the argument %s is repeated", key)
			}
			a.names, a.named = append(a.names, key), append(a.named, p.expression())
		case a.star != nil || len(a.named) > 0:
			py.Raise("a positional argument follows a keyword argument")
		default:
			a.pos = append(a.pos, p.expression())
		}
	})
	return a
}

func (p *parser) filters(e expr) expr {
	defer p.nest()()
	for ; p.accept("|"); p.deepen() {
		e = p.filter(e)
	}
	return e
}

func (p *parser) filter(of expr) expr {
	f := applied{of: of, name: p.name()}
	f.do, f.args = lookupFilter(f.name), p.arguments()
	p.spareGroups(f)
	checkApplied(f)
	return f
}

func (p *parser) test(of expr) expr {
	negated := p.accept("not")
	t := applied{of: of, name: p.name()}
	t.do = lookupTest(t.name)
	switch next := p.peek().kind; {
	case p.at("("):
		t.args = p.arguments()
	case p.at("is"):
		py.Raise("tests cannot be chained with is")
	case p.atOneOf("else", "or", "and"):
	case next == tokenName || next == tokenString || next == tokenNumber || p.atOneOf("[", "{"):
		t.args.pos = []expr{p.postfix(p.primary())}
	}
	checkApplied(t)
	if negated {
		return unary{"not", t}
	}
	return t
}
