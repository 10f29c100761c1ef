package jinja

import (
	"slices"

	"github.com/natron/natron/internal/salt/py"
)

func (r *renderer) eval(e expr, s *scope) py.Value {
	r.spend(1)
	switch e := e.(type) {
	case constant:
		return e.value
	case name:
		return r.lookup(e.name, s)
	case listExpr:
		return py.NewList(r.evalAll(e.items, s)...)
	case tuple:
		return py.Tuple(r.evalAll(e.items, s))
	case dictExpr:
		d := &py.Dict{}
		for i, key := range e.keys {
			d.Set(r.eval(key, s), r.eval(e.values[i], s))
		}
		return d
	case getAttr:
		return named(py.GetAttr(r.eval(e.of, s), e.name), e)
	case getItem:
		return named(py.GetItem(r.weighText(r.eval(e.of, s)), r.eval(e.key, s)), e)
	case sliceExpr:
		return py.Slice(r.weigh(r.eval(e.of, s)), r.eval(e.start, s), r.eval(e.stop, s), r.eval(e.step, s))
	case unary:
		return evalUnary(e.op, r.eval(e.of, s))
	case binary:
		return r.binary(e, s)
	case comparison:
		return r.comparison(e, s)
	case conditional:
		if py.Truth(r.eval(e.test, s)) {
			return r.eval(e.then, s)
		}
		if e.otherwise == nil {
			return &py.Undefined{Why: "an if expression was false and has no else", Lenient: true}
		}
		return r.eval(e.otherwise, s)
	case call:
		return r.call(e, s)
	case applied:
		return r.apply(e.name, e.do, r.eval(e.of, s), r.arguments(e.args, s))
	case *captured:
		return r.capture(r.file, e.body, &scope{parent: s})
	case imported:
		return r.module(e, s)
	}
	return r.closure(e.(*macro), s)
}

// weighText charges for a string, which is indexed by counting characters.
func (r *renderer) weighText(v py.Value) py.Value {
	if _, ok := py.AsString(v); ok {
		r.weigh(v)
	}
	return v
}

// named has a missing value say how the template spells it.
func named(v py.Value, e expr) py.Value {
	if _, missing := v.(*py.Undefined); missing && dotted(e) != "" {
		return py.Undefinedf("%s is undefined", dotted(e))
	}
	return v
}

func (r *renderer) evalAll(items []expr, s *scope) []py.Value {
	values := make([]py.Value, len(items))
	for i, item := range items {
		values[i] = r.eval(item, s)
	}
	return values
}

func (r *renderer) lookup(name string, s *scope) py.Value {
	for ; s != nil; s = s.parent {
		if v, ok := s.vars[name]; ok {
			return v
		}
	}
	if v, ok := r.env.Vars[name]; ok {
		return v
	}
	return r.global(name)
}

func evalUnary(op string, v py.Value) py.Value {
	switch op {
	case "not":
		return !py.Truth(v)
	case "+":
		v = py.Negate(v)
	}
	return py.Negate(v)
}

func (r *renderer) binary(e binary, s *scope) py.Value {
	left := r.eval(e.left, s)
	if e.op == "and" || e.op == "or" {
		if py.Truth(left) == (e.op == "or") {
			return left
		}
		return r.eval(e.right, s)
	}
	right := r.eval(e.right, s)
	if e.op == "~" {
		return r.weigh(py.Join(py.Literal(""), []py.Value{left, right}))
	}
	return r.weigh(py.Binary(e.op, left, right))
}

func (r *renderer) comparison(e comparison, s *scope) bool {
	left := r.eval(e.operands[0], s)
	for i, op := range e.ops {
		right := r.eval(e.operands[i+1], s)
		if _, hashed := right.(*py.Dict); !hashed || op != "in" && op != "not in" {
			r.weigh(right)
		}
		if !compare(op, left, right) {
			return false
		}
		left = right
	}
	return true
}

func compare(op string, a, b py.Value) bool {
	switch op {
	case "==", "!=":
		return py.Equal(a, b) == (op == "==")
	case "in", "not in":
		return py.Contains(b, a) == (op == "in")
	}
	order := py.Compare(a, b)
	return order < 0 && op[0] == '<' || order > 0 && op[0] == '>' || order == 0 && len(op) == 2
}

func (r *renderer) arguments(a arguments, s *scope) py.Args {
	args := py.Args{Pos: r.evalAll(a.pos, s)}
	if a.star != nil {
		args.Pos = append(args.Pos, py.Items(r.weigh(r.eval(a.star, s)))...)
	}
	if len(a.names) > 0 || a.twoStar != nil {
		args.Named = &py.Dict{}
	}
	for i, key := range a.names {
		args.Named.Set(py.Literal(key), r.eval(a.named[i], s))
	}
	if a.twoStar != nil {
		more, ok := r.weigh(r.eval(a.twoStar, s)).(*py.Dict)
		if !ok {
			py.Raise("** needs a dict")
		}
		for key, v := range more.All() {
			if _, repeated := args.Named.Get(py.MustString(key)); repeated {
				py.Raise("the argument %s is repeated", py.Str(key))
			}
			args.Named.Set(key, v)
		}
	}
	return args
}

// quickMethods take the same time whatever the size of their receiver.
var quickMethods = []string{"get", "setdefault", "update", "append", "extend", "startswith", "endswith"}

func (r *renderer) call(e call, s *scope) py.Value {
	var callee py.Value
	method, isMethod := e.of.(getAttr)
	if isMethod && !slices.Contains(quickMethods, method.name) {
		callee = named(py.GetAttr(r.weigh(r.eval(method.of, s)), method.name), method)
	} else {
		callee = r.eval(e.of, s)
	}
	f, ok := callee.(py.Func)
	if !ok {
		py.Defined(callee)
		py.Raise("a %s cannot be called", py.TypeName(callee))
	}
	args := r.arguments(e.args, s)
	if method.name == "get" {
		return f(args)
	}
	for _, arg := range args.Pos {
		r.weigh(arg)
	}
	return r.weigh(f(args))
}

// closure returns the function that a macro defines in scope s.
func (r *renderer) closure(m *macro, s *scope) py.Func {
	file := r.file
	return func(a py.Args) py.Value {
		inner, named := &scope{parent: s}, &py.Dict{}
		named.Update(py.Args{Named: a.Named})
		var absent []int
		for i, param := range m.params {
			if i < len(a.Pos) {
				inner.set(param, a.Pos[i])
			} else if v, ok := named.Pop(param); ok {
				inner.set(param, v)
			} else {
				inner.set(param, py.Undefinedf("the argument %s of %s is missing", param, m.name))
				absent = append(absent, i)
			}
		}
		for _, i := range absent {
			if at := i - len(m.params) + len(m.defaults); at >= 0 {
				inner.set(m.params[i], r.eval(m.defaults[at], inner))
			}
		}
		m.bindRest(a.Pos[min(len(a.Pos), len(m.params)):], named, inner)
		return r.capture(file, m.body, inner)
	}
}

// bindRest gives a macro the arguments that no parameter took, if it reads them.
func (m *macro) bindRest(pos py.Tuple, named *py.Dict, s *scope) {
	if m.uses["caller"] {
		caller, ok := named.Pop("caller")
		if !ok {
			caller = py.Undefinedf("%s has no caller", m.name)
		}
		s.set("caller", caller)
	}
	if m.uses["kwargs"] {
		s.set("kwargs", named)
	} else if named.Len() > 0 {
		py.Raise("%s takes no argument %s", m.name, py.Str(py.Items(named)[0]))
	}
	if m.uses["varargs"] {
		s.set("varargs", pos)
	} else if len(pos) > 0 {
		py.Raise("%s takes at most %d arguments", m.name, len(m.params))
	}
}
