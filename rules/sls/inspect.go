package sls

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/salt/jinja"
	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/reaction"
	"github.com/natron/natron/sinks"
)

// An inspection finds out what can be known of an entry without an event.
type inspection struct {
	view

	via         string // see Entry.Via
	found       diagnostic.List
	paths       []string // the local files that it read
	unreachable error
	folder      string // see jinja.Resolve
	seen        []string
}

func (v view) inspect(entry Entry) *inspection {
	i := &inspection{view: v}
	files, errs := i.open(entry.Ref)
	for _, err := range errs {
		if errors.Is(err, errMissing) {
			err = diagnostic.Wrap(entry.pos(), err)
		}
		i.note(err)
	}
	for _, f := range files {
		i.reactorFile(f)
	}
	return i
}

func (i *inspection) note(err error) {
	if _, ok := errors.AsType[*sinks.UnreachableError](err); ok {
		i.unreachable = err
	}
	if py.IsUnsupported(err) || errors.Is(err, ErrNeedsMaster) {
		i.via = cmp.Or(i.via, err.Error())
		return
	}
	i.found = append(i.found, diagnostic.From(withPosition(err), diagnostic.Pos{})...)
}

func (i *inspection) read(f *file) {
	if !strings.HasPrefix(f.name, scheme) {
		i.paths = append(i.paths, f.name)
	}
}

func (i *inspection) reactorFile(f *file) {
	i.read(f)
	template, err := i.settings.pipeline(f)
	firstLine, _, _ := strings.Cut(f.text, "\n")
	if !strings.HasPrefix(firstLine, "#!") || strings.Contains(firstLine, "yaml") {
		i.found = append(i.found, reaction.Lint(f.name, f.text)...)
	}
	switch {
	case err != nil:
		i.note(err)
	case template == nil || !hasJinja(f.text):
		// Every event gives the same, so the whole file can be checked now.
		var set reaction.Set
		i.note(i.renderHere(&set, f, nil))
		if steps, skipped := set.Steps(); len(steps) == 0 {
			for _, err := range skipped {
				i.note(err)
			}
		}
	default:
		i.folder = "."
		i.seen = nil
		i.imports(f)
	}
}

func hasJinja(text string) bool { return strings.Contains(text, "{{") || strings.Contains(text, "{%") }

func (i *inspection) imports(from *file) {
	for _, imported := range from.template.Imports() {
		if slices.Contains(i.seen, imported.Name) {
			continue
		}
		i.seen = append(i.seen, imported.Name)
		if path.IsAbs(imported.Name) {
			i.note(&py.Error{Msg: "uses an import by absolute path", Unsupported: true, File: from.name, Line: imported.Line})
			continue
		}
		var name string
		name, i.folder = jinja.Resolve(imported.Name, i.folder)
		switch f, err := i.served(name, "base"); {
		case err != nil:
			i.note(err)
		case f == nil: // it may be optional, or in a branch that is never taken
			pos := diagnostic.Pos{File: from.name, Line: imported.Line, Col: 1}
			i.found.Warnf(pos, "there is no %s%s", scheme, cmp.Or(name, imported.Name))
		case f.err != nil:
			i.read(f)
			i.note(f.err)
		default:
			i.read(f)
			i.imports(f)
		}
	}
}
