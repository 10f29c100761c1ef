// Package reaction turns the data of a rendered reactor file into the calls
// that Salt's reactor would make, in its order.
package reaction

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/sinks"
)

// A Locator returns the position of the reaction with this id.
type Locator func(id string) diagnostic.Pos

// A Set gathers the reactions of one or more files. The zero value is empty.
type Set struct {
	chunks  []chunk
	skipped []error
}

// A chunk is what Salt calls low data: one call, with all its keys side by side.
type chunk struct {
	id        string
	pos       diagnostic.Pos
	keys      *py.Dict
	nameOrder int // its position under `names`, from 1
}

func (c chunk) get(key string) py.Value {
	v, _ := c.keys.Get(key)
	return v
}

// Add takes the data of one file. As in Salt, a file of the wrong shape gives nothing.
func (s *Set) Add(data py.Value, locate Locator) error {
	if !py.Truth(data) {
		return nil
	}
	ids, ok := data.(*py.Dict)
	if !ok {
		return diagnostic.Errorf(locate(""), "expected a mapping of ids to reactions, got a %s", py.TypeName(data))
	}
	var file Set
	for key, body := range ids.All() {
		id := py.Str(key)
		if err := py.Try(func() { file.declare(key, body, locate(id)) }); err != nil {
			return diagnostic.Wrap(locate(id), fmt.Errorf("%s: %w", id, err))
		}
	}
	s.chunks, s.skipped = append(s.chunks, file.chunks...), append(s.skipped, file.skipped...)
	return nil
}

func (s *Set) skip(c chunk, why string) {
	s.skipped = append(s.skipped, diagnostic.Errorf(c.pos, "%s: %s", c.id, why))
}

// declare adds the calls under one id.
func (s *Set) declare(key, body py.Value, pos diagnostic.Pos) {
	id, ok := py.AsString(key)
	if !ok {
		py.Raise("an id must be text; put it in quotes")
	}
	calls, ok := body.(*py.Dict)
	if short, text := py.AsString(body); text && strings.Contains(short, ".") {
		calls = &py.Dict{}
		calls.Set(short, py.NewList())
	} else if !ok {
		py.Raise("expected a call such as local.test.ping, got %.60s", py.Repr(body))
	}
	base := chunk{id: id, pos: pos}
	if strings.HasPrefix(id, "__") {
		s.skip(base, "Salt ignores an id that begins with __")
		return
	}
	names := py.Items(calls)
	py.Sort(names, func(name py.Value) py.Value { return py.MustString(name) }, 1)
	seen := map[string]bool{}
	for _, name := range names {
		call := py.Str(name)
		if strings.HasPrefix(call, "__") {
			continue
		}
		items, ok := py.GetItem(calls, name).(*py.List)
		if !ok {
			py.Raise("%s needs a list of parameters; with none, leave out the colon", call)
		}
		client, fun, _ := strings.Cut(call, ".")
		if seen[client] {
			s.skip(base, "Salt ignores "+call+", as an id can have only one call for each client")
			continue
		}
		seen[client] = true
		s.expand(base, client, fun, items.Items)
	}
}

// expand adds one call, or one for each of its `names`.
func (s *Set) expand(c chunk, client, fun string, items []py.Value) {
	c.keys = &py.Dict{}
	c.keys.Set("state", client)
	c.keys.Set("name", c.id)
	var names []py.Value
	for _, item := range items {
		if word, ok := py.AsString(item); ok {
			if fun != "" || strings.Contains(strings.TrimSpace(word), " ") {
				py.Raise("%s is not a parameter; is a colon missing?", py.Quote(word))
			}
			fun = word
		}
		if params, ok := item.(*py.Dict); ok {
			checkRequisite(params)
			c.keys.Update(py.Args{Named: params})
		}
		if more, ok := c.keys.Pop("names"); ok {
			names = append(names, py.Items(more)...)
		}
	}
	if fun == "" && (client == "require" || client == "watch") {
		return
	} else if fun == "" {
		py.Raise("%s names no function", client)
	}
	if len(names) == 0 {
		s.add(c, fun)
	}
	seen := map[string]bool{}
	for _, name := range names {
		if text := py.Repr(name); !seen[text] {
			seen[text] = true
			c.nameOrder++
			s.add(c.named(name), fun)
		}
	}
}

func (s *Set) add(c chunk, fun string) {
	c.keys.Set("fun", fun)
	py.ToData(c.keys) // raises now if aliases have made the data too big to walk
	s.chunks = append(s.chunks, c)
}

// named returns c for one item of `names`: a name, or {name: [parameters]}.
func (c chunk) named(item py.Value) chunk {
	shared := c.keys
	c.keys = &py.Dict{}
	c.keys.Update(py.Args{Named: shared})
	c.keys.Set("name", item)
	if d, ok := item.(*py.Dict); ok {
		for name, params := range d.All() {
			c.keys.Set("name", name)
			for param := range py.Each(params) {
				c.keys.Update(py.Args{Pos: []py.Value{param}})
			}
			break
		}
	}
	return c
}

// checkRequisite refuses what Salt refuses, though it then ignores the requisite.
func checkRequisite(params *py.Dict) {
	if params.Len() == 0 {
		py.Raise("a parameter is an empty mapping")
	}
	first := py.Str(py.Items(params)[0])
	if !slices.Contains([]string{"require", "watch", "prereq", "onchanges"}, first) {
		return
	}
	list, ok := py.GetItem(params, first).(*py.List)
	if !ok || params.Len() > 1 {
		py.Raise("%s needs a list", first)
	}
	for _, item := range list.Items {
		if d, ok := item.(*py.Dict); ok && d.Len() > 0 && strings.Contains(py.Str(py.Items(d)[0]), ".") {
			py.Raise("the type of a requisite cannot have a dot, as %s has", py.Str(py.Items(d)[0]))
		}
	}
}

// Steps returns the calls in Salt's order, and why any were left out. As in
// Salt, one call with bad parameters does not stop the others.
func (s *Set) Steps() (steps []sinks.Step, skipped []error) {
	for _, c := range s.sorted() {
		if err := py.Try(func() { steps = append(steps, c.step()) }); err != nil {
			s.skip(c, err.Error())
		}
	}
	return steps, s.skipped
}
