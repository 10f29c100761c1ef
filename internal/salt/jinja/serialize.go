package jinja

import (
	"strings"

	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/yaml"
)

var serializers = map[string]filter{
	"json":        passUndefined(fixed("sort_keys indent", toJSON, true, nil)),
	"tojson":      passUndefined(fixed("indent sort_keys ensure_ascii", toHTMLSafeJSON, nil, false, true)),
	"yaml":        passUndefined(fixed("flow_style", toYAML, true)),
	"load_json":   passUndefined(plain(func(v py.Value) py.Value { return py.LoadJSON([]byte(loaded(v).S)) })),
	"load_yaml":   passUndefined(plain(loadYAML)),
	"load_text":   passUndefined(plain(loadText)),
	"yaml_dquote": plain(func(v py.Value) string { return yaml.DoubleQuoted(py.Str(v)) }),
	"yaml_squote": plain(func(v py.Value) string { return yaml.SingleQuoted(py.Str(v)) }),
	"yaml_encode": plain(func(v py.Value) string {
		if s, ok := py.AsString(v); ok {
			return yaml.DoubleQuoted(s)
		}
		if py.Iterable(v) {
			py.Raise("yaml_encode takes a scalar, not a %s", py.TypeName(v))
		}
		return yaml.Scalar(v)
	}),
	"dict_to_sls_yaml_params": passUndefined(fixed("flow_style", func(p []py.Value) py.Value {
		params := py.NewList()
		for _, pair := range pairs(p[0]) {
			d := &py.Dict{}
			d.Set(pair.(py.Tuple)[0], pair.(py.Tuple)[1])
			params.Items = append(params.Items, d)
		}
		return toYAML([]py.Value{params, p[1]})
	}, false)),
}

// passUndefined makes f's result undefined if anything in its value is.
func passUndefined(f filter) filter {
	return func(r *renderer, v py.Value, a py.Args) py.Value {
		if u := undefinedIn(v, &py.Walk{}); u != nil {
			return u
		}
		return f(r, v, a)
	}
}

func undefinedIn(v py.Value, w *py.Walk) *py.Undefined {
	w.Enter()
	defer w.Leave()
	switch v := v.(type) {
	case *py.Undefined:
		if !v.Lenient {
			return v
		}
	case *py.Dict:
		for _, item := range v.All() {
			if u := undefinedIn(item, w); u != nil {
				return u
			}
		}
	}
	items, _ := py.Sequence(v)
	for _, item := range items {
		if u := undefinedIn(item, w); u != nil {
			return u
		}
	}
	return nil
}

func toJSON(p []py.Value) py.Value {
	return py.AsMarkup(py.Spelling(py.DumpJSON(p[0], py.JSONStyle{SortKeys: py.Truth(p[1]), Indent: p[2]}), p[0]))
}

var htmlSafe = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)

func toHTMLSafeJSON(p []py.Value) py.Value {
	style := py.JSONStyle{Indent: p[1], SortKeys: py.Truth(p[2]), ASCII: py.Truth(p[3])}
	return py.Spelling(htmlSafe.Replace(py.DumpJSON(p[0], style)), p[0])
}

func toYAML(p []py.Value) py.Value {
	layout := yaml.Block
	if p[1] == nil {
		layout = yaml.FlowLeaves
	} else if py.TypeName(p[1]) != "bool" {
		py.Unsupported("a flow_style that is not True, False or None")
	} else if py.Truth(p[1]) {
		layout = yaml.Flow
	}
	return py.AsMarkup(py.Spelling(yaml.Dump(p[0], layout), p[0]))
}

func loadText(v py.Value) py.Value {
	if m, ok := v.(*module); ok {
		return m.text
	}
	return v
}

func loaded(v py.Value) *py.Text {
	v = loadText(v)
	py.MustString(v)
	return py.ToText(v)
}

func loadYAML(v py.Value) py.Value {
	if py.IsMarkup(v) {
		py.Unsupported("load_yaml on the result of a json, yaml, safe or escape filter")
	}
	text := loaded(v)
	if len(text.Holes) == 1 && text.Holes[0].End-text.Holes[0].Start == len(text.S) {
		// The author asks for the event's text to be parsed, and has no YAML around it to guard.
		return yaml.LoadForeign(text.S)
	}
	return yaml.Load(text).Value
}
