package reclass

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/diagnostic"
)

// A mapping is a checked class_mapping. It does not change once loaded.
type mapping struct {
	entries  []entry
	warnings diagnostic.List
}

type entry struct {
	conditions    []condition // all must hold
	classes       []template
	nodeParams    []param
	clusterParams []param
}

type condition struct {
	left, right template
	compare     func(left, right string) bool
}

var operators = map[string]func(left, right string) bool{
	"equals":     func(left, right string) bool { return left == right },
	"startswith": strings.HasPrefix,
}

// A param has a fixed value or, if that is nil, a template.
type param struct {
	pair
	template template
}

// A classification is what a mapping gives one node.
type classification struct {
	classes       []string
	nodeParams    []pair
	clusterParams []pair
}

func (e entry) matches(data map[string]any) bool {
	for _, c := range e.conditions {
		left, hasLeft := c.left.compared(data)
		right, hasRight := c.right.compared(data)
		if !hasLeft || !hasRight || !c.compare(left, right) {
			return false
		}
	}
	return true
}

// matching returns the entries that apply to a node.
func (m *mapping) matching(data map[string]any) (entries []entry) {
	for _, e := range m.entries {
		if e.matches(data) {
			entries = append(entries, e)
		}
	}
	return entries
}

// fillNode sets the classes and, if there are any, the node's parameters.
func (c *classification) fillNode(entries []entry, data map[string]any) (err error) {
	var params []param
	for _, e := range entries {
		for _, t := range e.classes {
			class, err := t.class(data)
			if err != nil {
				return err
			}
			if !slices.Contains(c.classes, class) {
				c.classes = append(c.classes, class)
			}
		}
		params = append(params, e.nodeParams...)
	}
	if len(c.classes) > 0 {
		c.nodeParams, err = fillParams(params, data)
	}
	return err
}

func (c *classification) fillCluster(entries []entry, data map[string]any) (err error) {
	var params []param
	for _, e := range entries {
		params = append(params, e.clusterParams...)
	}
	c.clusterParams, err = fillParams(params, data)
	return err
}

// fillParams fills in the last param of each name, and sorts them by name.
func fillParams(params []param, data map[string]any) ([]pair, error) {
	slices.SortStableFunc(params, func(a, b param) int { return strings.Compare(a.name(), b.name()) })
	var pairs []pair
	for i, p := range params {
		if i+1 < len(params) && params[i+1].name() == p.name() {
			continue
		}
		if p.value == nil {
			text, err := p.template.param(data)
			if err != nil {
				return nil, err
			}
			p.value = textOf(text)
		}
		pairs = append(pairs, p.pair)
	}
	return pairs, nil
}
