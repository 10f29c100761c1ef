package reclass

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lang/diagnostic"
)

// A tree is a YAML value as PyYAML, and so reclass, reads it: aliases and merge
// keys are expanded, and scalars follow YAML 1.1. A nil tree is null.
type tree struct {
	at     diagnostic.Pos
	kind   yaml.Kind
	scalar scalar
	items  []*tree
	pairs  []pair
}

type pair struct{ key, value *tree }

func (p pair) name() string { return p.key.scalar.text }

func textOf(s string) *tree    { return &tree{kind: yaml.ScalarNode, scalar: stringScalar(s)} }
func mapOf(pairs []pair) *tree { return &tree{kind: yaml.MappingNode, pairs: pairs} }

func (t *tree) isNull() bool   { return t == nil || t.kind == yaml.ScalarNode && t.scalar.data == nil }
func (t *tree) isScalar() bool { return !t.isNull() && t.kind == yaml.ScalarNode }
func (t *tree) isMap() bool    { return t != nil && t.kind == yaml.MappingNode }

// entries returns the pairs of a map, and none for anything else.
func (t *tree) entries() []pair {
	if t == nil {
		return nil
	}
	return t.pairs
}

// get follows keys down from t. It returns nil if one is missing.
func (t *tree) get(path ...string) *tree {
	for _, key := range path {
		i := indexOf(t.entries(), key)
		if i < 0 {
			return nil
		}
		t = t.pairs[i].value
	}
	return t
}

func indexOf(pairs []pair, name string) int {
	return slices.IndexFunc(pairs, func(p pair) bool { return p.name() == name })
}

// with returns a copy of t in which the map at path holds p.
func (t *tree) with(path []string, p pair) *tree {
	if len(path) > 0 {
		p = pair{textOf(path[0]), t.get(path[0]).with(path[1:], p)}
	}
	pairs := slices.Clone(t.entries())
	if i := indexOf(pairs, p.name()); i >= 0 {
		pairs[i].value = p.value
		return mapOf(pairs)
	}
	return mapOf(append(pairs, p))
}

// data returns t as event data.
func (t *tree) data() any {
	switch t.kind {
	case yaml.SequenceNode:
		list := make([]any, len(t.items))
		for i, item := range t.items {
			list[i] = item.data()
		}
		return list
	case yaml.MappingNode:
		m := make(map[string]any, len(t.pairs))
		for _, p := range t.pairs {
			m[p.name()] = p.value.data()
		}
		return m
	}
	return t.scalar.data
}

// String writes t as one line of YAML. Equal values give equal text.
func (t *tree) String() string {
	var parts []string
	switch t.kind {
	case yaml.SequenceNode:
		for _, item := range t.items {
			parts = append(parts, item.String())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case yaml.MappingNode:
		for _, p := range t.pairs {
			parts = append(parts, p.String())
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return t.scalar.yaml
}

func (p pair) String() string { return p.key.String() + ": " + p.value.String() }
