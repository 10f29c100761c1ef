package reclass

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lang/diagnostic"
)

// mappingPaths are where a class file, a pillar and a file of its own hold the mapping.
var mappingPaths = [][]string{
	{"parameters", "reclass", "storage", "class_mapping"},
	{"reclass", "storage", "class_mapping"},
	{"class_mapping"},
}

const noMapping = "no class_mapping at the top, under reclass.storage or under parameters.reclass.storage"

// A loader gathers every problem of a mapping while it builds it.
type loader struct {
	hasClass func(name string) bool
	params   *tree // the files' parameters._param
	found    diagnostic.List
}

func loadMapping(sources []*watched, hasClass func(string) bool) (*mapping, error) {
	l := loader{hasClass: hasClass}
	var merged *tree
	for _, source := range sources {
		merged = merge(merged, l.file(source))
	}
	if merged == nil && l.found.Errors() == nil {
		l.found.Errorf(topOf(sources[0].path), noMapping)
	}
	m := &mapping{}
	for _, p := range merged.entries() {
		m.entries = append(m.entries, l.entry(p))
	}
	m.warnings = l.found.Warnings()
	return m, l.found.Err()
}

// file returns the class_mapping of one file, or nil.
func (l *loader) file(source *watched) *tree {
	top := topOf(source.path)
	if source.err != nil {
		l.found.Errorf(top, "cannot read the class mapping: %v", cause(source.err))
		return nil
	}
	doc, err := parse(source.path, source.data)
	if err != nil {
		l.found = append(l.found, diagnostic.From(err, top)...)
		return nil
	}
	l.found = append(l.found, doc.warnings...)
	params := doc.root.get(paramPath...)
	l.params = merge(l.params, params)
	for _, path := range mappingPaths {
		if found := doc.root.get(path...); found.isMap() {
			return found
		} else if found != nil {
			l.found.Errorf(found.at, "class_mapping must be a map of named entries; write {} for none")
			return nil
		}
	}
	if params == nil {
		l.found.Errorf(top, noMapping)
	} else {
		l.found.Warnf(top, "%s; only the file's parameters._param are used", noMapping)
	}
	return nil
}

// merge lays over on base as reclass lays a class on an earlier one: maps merge,
// lists add up, and anything else, or a key written as ~key, replaces.
func merge(base, over *tree) *tree {
	switch {
	case over == nil:
		return base
	case over.kind == yaml.SequenceNode && base != nil && base.kind == over.kind:
		return &tree{at: over.at, kind: over.kind, items: slices.Concat(base.items, over.items)}
	case !over.isMap():
		return over
	}
	out := &tree{at: over.at, kind: over.kind, pairs: slices.Clone(base.entries())}
	place := make(map[string]int, len(out.pairs))
	for i, p := range out.pairs {
		place[p.name()] = i
	}
	for _, p := range over.pairs {
		name, replaces := strings.CutPrefix(p.name(), "~")
		if replaces {
			p.key = &tree{at: p.key.at, kind: yaml.ScalarNode, scalar: stringScalar(name)}
		}
		i, known := place[name]
		switch {
		case !known:
			out.pairs = append(out.pairs, pair{p.key, merge(nil, p.value)})
		case replaces:
			out.pairs[i].value = merge(nil, p.value)
		default:
			out.pairs[i].value = merge(out.pairs[i].value, p.value)
		}
	}
	return out
}
