package jinja

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

// This file finds, while a template is parsed, what rendering could not do.

// foreignNames are those that Salt gives a template and this package does not.
var foreignNames = strings.Fields(`opts grains proxy renderers tplpath tplfile tpldir tpldot
	show_full_context odict ifelse lipsum cycler joiner self`)

// literal returns the text of a string that is written out.
func literal(e expr) (string, bool) {
	c, _ := e.(constant)
	return py.AsString(c.value)
}

// dotted returns "a.b.c" for a.b.c, a['b.c'] and the like, else "".
func dotted(e expr) string {
	var of expr
	var last string
	switch e := e.(type) {
	case name:
		return e.name
	case getAttr:
		of, last = e.of, e.name
	case getItem:
		of = e.of
		last, _ = literal(e.key)
	}
	if last == "" {
		return ""
	}
	if first := dotted(of); first != "" {
		return first + "." + last
	}
	return ""
}

func (p *parser) noteName(t token) {
	p.read = append(p.read, t)
	if t.text == "salt" {
		p.saltUses = append(p.saltUses, t.line)
	}
}

func (p *parser) checkCall(c call) {
	if function, ok := strings.CutPrefix(dotted(c.of), "salt."); ok && !p.stored["salt"] {
		lookupSalt(function)
		if function == "pillar.get" && (len(c.args.pos) > 2 || slices.ContainsFunc(c.args.names, func(n string) bool { return n != "default" })) {
			py.Unsupported("salt['pillar.get'] with more than a key and a default")
		}
		p.saltUses = p.saltUses[:len(p.saltUses)-1]
	} else if method, ok := c.of.(getAttr); ok && py.LacksMethod(method.name) {
		py.Unsupported("the method %s", method.name)
	}
}

// checkNames runs last, as a name that the file itself sets may never be Salt's.
func (p *parser) checkNames() {
	for _, t := range p.read {
		if slices.Contains(foreignNames, t.text) && !p.stored[t.text] {
			p.line = t.line
			py.Unsupported("the variable %s", t.text)
		}
	}
	if len(p.saltUses) > 0 && !p.stored["salt"] {
		p.line = p.saltUses[0]
		py.Unsupported("salt other than to call a function by its name")
	}
}

// spareGroups adds an empty group to a pattern whose result is only compared
// with None, as all releases of Salt then agree. See needGroups.
func (p *parser) spareGroups(f applied) {
	if f.name != "regex_match" && f.name != "regex_search" || len(f.args.pos) == 0 {
		return
	}
	onlyTested := p.at("is", "none") || p.at("is", "not", "none") ||
		p.at("==", "None") || p.at("!=", "None") || p.at("==", "none") || p.at("!=", "none")
	if pattern, ok := literal(f.args.pos[0]); ok && onlyTested {
		f.args.pos[0] = constant{py.Literal(pattern + "()")}
	}
}

// checkApplied looks at the written-out arguments that name a pattern, a filter or a test.
func checkApplied(a applied) {
	args := a.args.pos
	if a.name == "selectattr" || a.name == "rejectattr" {
		args = args[min(1, len(args)):]
	}
	if len(args) == 0 {
		return
	}
	first, ok := literal(args[0])
	if !ok {
		return
	}
	inner := applied{name: first, args: arguments{pos: args[1:]}}
	switch a.name {
	case "match":
		py.CompileRegexp(first, "")
	case "regex_match", "regex_search":
		needGroups(py.CompileRegexp(first, ""))
	case "regex_replace":
		with := ""
		if len(args) > 1 {
			with, _ = literal(args[1])
		}
		py.CompileRegexp(first, "").Sub(with, "")
	case "strftime", "date_format":
		strftime([]py.Value{0, first})
	case "map":
		lookupFilter(first)
		checkApplied(inner)
	case "select", "reject", "selectattr", "rejectattr":
		lookupTest(first)
		checkApplied(inner)
	}
}
