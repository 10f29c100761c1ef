package sls

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/salt/jinja"
	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/reaction"
	"github.com/natron/natron/internal/salt/yaml"
	"github.com/natron/natron/sinks"
)

const kindRender = "render"

var errMissing = errors.New("no such reactor file")

type sink struct {
	files     *Files
	isOffline bool
}

// WithoutMaster returns a sink that fails with ErrNeedsMaster where s would ask the master.
func (s sink) WithoutMaster() sinks.Sink {
	s.isOffline = true
	return s
}

func (sink) Kind() sinks.Kind {
	return sinks.Kind{
		Name: kindRender,
		Doc:  "Renders a Salt reactor file for the event, and carries out its reactions.",
		Keys: []sinks.Key{
			{Name: "file", Doc: "A path, a glob or a salt:// address.", Type: sinks.String, Required: true},
			{Name: "follow", Doc: "Whether each reaction waits for its result.", Type: sinks.Bool},
		},
	}
}

// Do gives steps like those of any rule, which take no turns with other files'.
func (s sink) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	outcome, err := s.reactions(ctx, call)
	for i := range outcome.Then {
		outcome.Then[i].Order = ""
	}
	return outcome, err
}

// reactions fails if anything is wrong. The reactions that can run still do, as in Salt.
func (s sink) reactions(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	v := s.files.offline()
	if !s.isOffline {
		v = s.files.online(ctx)
	}
	files, problems := v.open(call.Args.String("file"))
	var set reaction.Set
	for _, f := range files {
		if err := v.render(&set, f, call.Trigger); err != nil {
			problems = append(problems, err)
		}
	}
	steps, skipped := set.Steps()
	problem := errors.Join(append(problems, skipped...)...)
	if _, later := errors.AsType[*sinks.UnreachableError](problem); later || errors.Is(problem, ErrNeedsMaster) {
		return sinks.Outcome{}, problem
	}
	return sinks.Outcome{Then: steps}, problem
}

// open returns the files that a map entry stands for, and what is wrong with any others.
func (v view) open(ref string) (files []*file, problems []error) {
	add := func(f *file, err error) {
		if err != nil {
			problems = append(problems, err)
		} else if f != nil {
			files = append(files, f)
		}
	}
	if strings.HasPrefix(ref, scheme) {
		add(v.served(splitAddress(ref)))
	} else {
		for _, path := range v.localFiles(ref) {
			add(v.readLocal(path))
		}
	}
	if files == nil && problems == nil {
		add(nil, fmt.Errorf("%w: %s", errMissing, ref))
	}
	return files, problems
}

// render adds the reactions of one file to set.
func (v view) render(set *reaction.Set, f *file, event sinks.Event) error {
	vars := map[string]py.Value{"tag": event.Tag, "data": &py.Dict{}}
	if len(event.Data) > 0 {
		if err := py.Try(func() { vars["data"] = py.LoadJSON(event.Data) }); err != nil {
			return fmt.Errorf("read the event: %w", err)
		}
	}
	err := v.renderHere(set, f, vars)
	if !py.IsUnsupported(err) {
		return err
	}
	if v.call == nil {
		return fmt.Errorf("%w, so it %w", err, ErrNeedsMaster)
	}
	return v.renderThere(set, f, event, err)
}

func (v view) renderHere(set *reaction.Set, f *file, vars map[string]py.Value) error {
	template, err := v.settings.pipeline(f)
	if err != nil {
		return err
	}
	out := jinja.Output{Text: py.Literal(f.text)}
	if template != nil {
		if out, err = v.runTemplate(template, f.name, vars); err != nil {
			return err
		}
	}
	sources := out.Sources()
	source := func(line int) (string, int) {
		if name, line := sources(line); name != "" {
			return name, line
		}
		return f.name, max(line, 1)
	}
	var doc yaml.Document
	if e, ok := errors.AsType[*py.Error](py.Try(func() { doc = yaml.Load(out.Text) })); ok {
		e.File, e.Line = source(e.Line)
		return e
	}
	return set.Add(doc.Value, func(id string) diagnostic.Pos {
		name, line := source(doc.Lines[id])
		return diagnostic.Pos{File: name, Line: line, Col: 1}
	})
}

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "warning": slog.LevelWarn, "error": slog.LevelError, "critical": slog.LevelError}

func (v view) runTemplate(t *jinja.Template, name string, vars map[string]py.Value) (jinja.Output, error) {
	var loadErr error // kept whole, as it may be one to retry
	out, err := t.Render(jinja.Env{
		Vars: vars,
		Load: func(path string) *jinja.Template {
			f, err := v.served(path, "base") // even if the reactor file is from another environment
			if f != nil {
				err = f.err
			}
			loadErr = err
			if err != nil {
				py.Raise("%v", err)
			}
			if f == nil {
				return nil
			}
			return f.template
		},
		Log: func(level, message string) {
			v.config.Logger.Log(context.Background(), logLevels[level], "reactor file says", "file", name, "message", message)
		},
	})
	if loadErr != nil {
		err = loadErr
	}
	return out, err
}
