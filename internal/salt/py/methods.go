package py

import (
	"slices"
	"strings"
)

// missing lists, by type, the attributes that Python has and this package lacks.
var missing = map[string][]string{
	"str": strings.Fields(`casefold encode expandtabs format_map isidentifier isprintable istitle
		maketrans swapcase translate`),
	"dict":        {"fromkeys", "popitem"},
	"int":         strings.Fields(numberAttrs),
	"bool":        strings.Fields(numberAttrs),
	"float":       strings.Fields("as_integer_ratio conjugate fromhex hex imag is_integer real"),
	"range":       {"count", "index", "start", "step", "stop"},
	"generator":   {"close", "send", "throw"},
	"dict_keys":   {"isdisjoint", "mapping"},
	"dict_items":  {"isdisjoint", "mapping"},
	"dict_values": {"mapping"},
}

const numberAttrs = "as_integer_ratio bit_count bit_length conjugate denominator from_bytes imag is_integer numerator real to_bytes"

// LacksMethod reports whether a call of the method name needs the real Python,
// whatever it is called on.
func LacksMethod(name string) bool {
	for _, kind := range []string{"str", "dict", "int", "float", "dict_keys"} {
		if slices.Contains(missing[kind], name) {
			return true
		}
	}
	return false
}

// Attr is getattr(v, name).
func Attr(v Value, name string) (Value, bool) {
	var method Func
	switch v := v.(type) {
	case *Undefined:
		Defined(v)
	case Object:
		return v.Attr(name)
	case string, *Text:
		method = stringMethod(v, name)
	case *List:
		method = listMethod(v, name)
	case Tuple:
		method = searchMethod(v, name)
	case *Dict:
		method = dictMethod(v, name)
	}
	if method == nil && slices.Contains(missing[TypeName(v)], name) {
		Unsupported("%s.%s", TypeName(v), name)
	}
	return method, method != nil
}

func dictMethod(d *Dict, name string) Func {
	view := func(items func() []Value) Func {
		return func(a Args) Value {
			a.Take(0)
			return &View{"dict_" + name, items}
		}
	}
	switch name {
	case "keys":
		return view(func() []Value { return slices.Clone(d.keys) })
	case "values":
		return view(func() []Value { return slices.Clone(d.values) })
	case "items":
		return view(d.Pairs)
	case "get", "setdefault":
		return func(a Args) Value {
			p := a.Take(1, nil)
			if v, ok := d.Get(p[0]); ok {
				return v
			}
			if name == "setdefault" {
				d.Set(p[0], p[1])
			}
			return p[1]
		}
	case "pop":
		return func(a Args) Value {
			p := a.Take(1, nil)
			if v, ok := d.Pop(p[0]); ok {
				return v
			}
			if len(a.Pos) == 1 {
				Raise("the dict has no key %s", Repr(p[0]))
			}
			return p[1]
		}
	case "update":
		return func(a Args) Value { d.Update(a); return nil }
	case "clear":
		return func(a Args) Value { a.Take(0); *d = Dict{}; return nil }
	case "copy":
		return func(a Args) Value {
			a.Take(0)
			out := &Dict{}
			out.Update(Args{Named: d})
			return out
		}
	}
	return nil
}

func listMethod(l *List, name string) Func {
	change := func(required int, do func(p []Value)) Func {
		return func(a Args) Value {
			do(a.Take(required))
			checkItems(len(l.Items))
			return nil
		}
	}
	switch name {
	case "append":
		return change(1, func(p []Value) { l.Items = append(l.Items, p[0]) })
	case "extend":
		return change(1, func(p []Value) { l.Items = append(l.Items, Items(p[0])...) })
	case "insert":
		return change(2, func(p []Value) {
			i := MustInt(p[0])
			if i < 0 {
				i = max(i+len(l.Items), 0)
			}
			l.Items = slices.Insert(l.Items, min(i, len(l.Items)), p[1])
		})
	case "remove":
		return change(1, func(p []Value) {
			i := indexOf(l.Items, p[0])
			l.Items = slices.Delete(l.Items, i, i+1)
		})
	case "reverse":
		return change(0, func([]Value) { slices.Reverse(l.Items) })
	case "clear":
		return change(0, func([]Value) { l.Items = nil })
	case "copy":
		return func(a Args) Value { a.Take(0); return &List{slices.Clone(l.Items)} }
	case "sort":
		return func(a Args) Value {
			Args{Pos: a.Pos}.Take(0)
			Sort(l.Items, Identity, Direction(a.Bind("reverse", false)[0]))
			return nil
		}
	case "pop":
		return func(a Args) Value {
			i := MustInt(a.Take(0, -1)[0])
			v, ok := at(l.Items, i)
			if !ok {
				Raise("the list has no item %d to pop", i)
			}
			i = (i + len(l.Items)) % len(l.Items)
			l.Items = slices.Delete(l.Items, i, i+1)
			return v
		}
	}
	return searchMethod(l, name)
}

// searchMethod returns the methods that lists and tuples share.
func searchMethod(v Value, name string) Func {
	switch name {
	case "index":
		return func(a Args) Value {
			if len(a.Pos) > 1 {
				Unsupported("list.index with bounds")
			}
			return indexOf(Items(v), a.Take(1)[0])
		}
	case "count":
		return func(a Args) Value {
			want, n, w := a.Take(1)[0], 0, &Walk{}
			for item := range Each(v) {
				if equal(item, want, w) {
					n++
				}
			}
			return n
		}
	}
	return nil
}

func indexOf(items []Value, want Value) int {
	var w Walk
	i := slices.IndexFunc(items, func(v Value) bool { return equal(v, want, &w) })
	if i < 0 {
		Raise("%s is not in the list", Repr(want))
	}
	return i
}

// GetAttr is v.name in a template: an attribute, else an item, else undefined.
func GetAttr(v Value, name string) Value {
	if found, ok := Attr(v, name); ok {
		return found
	}
	if found, ok := Item(v, name); ok {
		return found
	}
	return Undefinedf("the %s has no %s", TypeName(v), Quote(name))
}

// GetItem is v[key] in a template: an item, else an attribute, else undefined.
func GetItem(v, key Value) Value {
	if found, ok := Item(v, key); ok {
		return found
	}
	if name, ok := AsString(key); ok {
		if found, ok := Attr(v, name); ok {
			return found
		}
	}
	return Undefinedf("the %s has no %s", TypeName(v), Repr(key))
}

// PathKey reads one part of a path such as a.0.b, where digits make an index.
func PathKey(part string) Value {
	if every(isDigit)(part) {
		n, _ := ParseInt(part, 10)
		return n
	}
	return part
}
