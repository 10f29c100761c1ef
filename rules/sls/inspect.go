package sls

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/jinja"
	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/reaction"
	"github.com/natron/natron/sinks"
)

// An inspection finds out what can be known of an entry without an event.
type inspection struct {
	view
	entry *Entry

	paths       []string // the local files that it read
	unreachable error
	folder      string // see jinja.Resolve
	seen        []string
}

func (i *inspection) run() {
	files, errs := i.open(i.entry.Ref)
	for _, err := range errs {
		if errors.Is(err, errMissing) {
			err = fmt.Errorf("%s:%d:%d: %w", i.entry.File, i.entry.Line, i.entry.Col, err)
		}
		i.note(err)
	}
	for _, f := range files {
		i.reactorFile(f)
	}
}

func (i *inspection) note(err error) {
	if _, ok := errors.AsType[*sinks.UnreachableError](err); ok {
		i.unreachable = err
	}
	if py.IsUnsupported(err) || errors.Is(err, ErrNeedsMaster) {
		i.entry.Via = cmp.Or(i.entry.Via, err.Error())
	} else if err != nil {
		i.entry.Errors = append(i.entry.Errors, err.Error())
	}
}

func (i *inspection) read(f *file) {
	if !strings.HasPrefix(f.name, scheme) {
		i.paths = append(i.paths, f.name)
	}
}

func (i *inspection) reactorFile(f *file) {
	i.read(f)
	template, err := i.settings.pipeline(f)
	if !strings.HasPrefix(f.text, "#!") || strings.Contains(strings.SplitN(f.text, "\n", 2)[0], "yaml") {
		i.entry.Warnings = append(i.entry.Warnings, reaction.Lint(f.name, f.text)...)
	}
	switch {
	case err != nil:
		i.note(err)
	case template == nil || !strings.Contains(f.text, "{{") && !strings.Contains(f.text, "{%"):
		// Every event gives the same, so the whole file can be checked now.
		var set reaction.Set
		i.note(i.renderHere(&set, f, nil))
		if steps, skipped := set.Steps(); len(steps) == 0 {
			for _, err := range skipped {
				i.note(err)
			}
		}
	default:
		i.folder, i.seen = ".", nil
		i.imports(f)
	}
}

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
			i.entry.Warnings = append(i.entry.Warnings, fmt.Sprintf("%s:%d:1: there is no %s%s", from.name, imported.Line, scheme, cmp.Or(name, imported.Name)))
		case f.err != nil:
			i.read(f)
			i.note(f.err)
		default:
			i.read(f)
			i.imports(f)
		}
	}
}
