package jinja

import (
	"maps"
	"path"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

// A module is an imported file: what it set, and what it printed.
type module struct {
	scope *scope
	text  *py.Text
}

func (m *module) Text() *py.Text { return m.text }

func (m *module) Attr(name string) (py.Value, bool) {
	v, ok := m.scope.vars[name]
	return v, ok && !m.scope.private[name] && !strings.HasPrefix(name, "_")
}

// Resolve returns the path under salt:// that an import means, and the folder
// for the imports that follow. Salt looks for ./name not beside the file that
// says so, but beside the last file that was loaded by its full path; at first
// the folder is ".". The path is empty if it would leave salt://.
func Resolve(name, folder string) (file, nextFolder string) {
	if first, _, _ := strings.Cut(name, "/"); first == "." || first == ".." {
		file = path.Join(folder, name)
	} else {
		file, folder = path.Clean(name), path.Dir(name)
	}
	if file == ".." || strings.HasPrefix(file, "../") || path.IsAbs(file) {
		file = ""
	}
	return file, folder
}

// find returns the template of that name, or nil.
func (r *renderer) find(name string) *Template {
	if t, ok := r.templates[name]; ok || r.env.Load == nil {
		return t
	}
	if path.IsAbs(name) {
		py.Unsupported("an import by absolute path")
	}
	file, folder := Resolve(name, r.folder)
	if r.folder = folder; file == "" {
		return nil
	}
	t := r.env.Load(file)
	if r.templates == nil {
		r.templates, r.modules = map[string]*Template{}, map[*Template]*module{}
	}
	r.templates[name] = t
	return t
}

// snapshot copies the names in s, so that later changes do not show.
func (r *renderer) snapshot(s *scope) *scope {
	if s == nil {
		return nil
	}
	r.spend(len(s.vars))
	return &scope{parent: r.snapshot(s.parent), vars: maps.Clone(s.vars)}
}

func (r *renderer) module(from imported, s *scope) *module {
	name := py.MustString(r.eval(from.file, s))
	t := r.find(name)
	if t == nil {
		py.Raise("cannot import %s: no such file under salt://", name)
	}
	if from.withContext {
		return r.instance(t, r.snapshot(s))
	}
	return r.shared(t)
}

func (r *renderer) instance(t *Template, context *scope) *module {
	m := &module{scope: &scope{parent: context}}
	m.text = r.capture(t.file, t.body, m.scope)
	return m
}

// shared returns the module that all imports without context get.
func (r *renderer) shared(t *Template) *module {
	if r.modules[t] == nil {
		r.modules[t] = r.instance(t, nil)
	}
	return r.modules[t]
}

func (r *renderer) include(a includeStmt, s *scope) {
	file := r.eval(a.from.file, s)
	names, many := py.Sequence(file)
	if !many {
		names = []py.Value{file}
	}
	for _, name := range names {
		switch t := r.find(py.MustString(name)); {
		case t == nil:
			continue
		case a.from.withContext:
			r.enter(t.file, t.body, &scope{parent: s})
		default:
			r.mark(mark{})
			r.out.Add(r.weigh(r.shared(t).text))
		}
		return
	}
	if !a.ignoreMissing {
		py.Raise("cannot include %s: no such file under salt://", py.Str(file))
	}
}
