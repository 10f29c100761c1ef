package sls

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/reaction"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// renderThere has the master render f, which could not be done here because of why.
func (v view) renderThere(set *reaction.Set, f *file, event sinks.Event, why error) error {
	data, err := value.DecodeOrdered(event.Data)
	if err != nil {
		return fmt.Errorf("read the event: %w", err)
	}
	rendered, err := v.askRenderer(f, event.Tag, data)
	if err != nil {
		return err
	}
	known := inspection{view: v.offline()}
	known.reactorFile(f)
	if known.via == "" {
		v.config.Logger.Warn("the master rendered a reactor file for this event", "tag", event.Tag, "reason", why)
		if err := v.checkLineBreaks(f, event.Tag, data, rendered); err != nil {
			return err
		}
	}
	return set.Add(rendered, func(string) diagnostic.Pos { return topOf(f.name) })
}

func (v view) askRenderer(f *file, tag string, data any) (rendered py.Value, err error) {
	result, err := v.call("slsutil.renderer", map[string]any{"path": f.name, "default_renderer": v.settings.renderer, "tag": tag, "data": data})
	if err == nil {
		err = py.Try(func() { rendered = py.LoadJSON(result) })
	}
	if message, ok := rendered.(string); ok && strings.TrimSpace(message) != "" {
		err = fmt.Errorf("it gave text instead of reactions: %.200s", message)
	}
	if err != nil {
		return nil, errorIn(f.name, "render on the master: %w", err)
	}
	return rendered, nil
}

var lineBreaks = strings.NewReplacer("\n", " ", "\r", " ", "\u0085", " ", "\u2028", " ", "\u2029", " ")

// checkLineBreaks guards a file that is known as native. An event can push such
// a file to the master, where a line break in its text could add a reaction. So
// the master renders it again without line breaks, and the two must agree.
func (v view) checkLineBreaks(f *file, tag string, data any, rendered py.Value) error {
	changed := false
	flatten := func(s string) string {
		flat := lineBreaks.Replace(s)
		changed = changed || flat != s
		return flat
	}
	tag = flatten(tag)
	data = value.RewriteText(data, flatten)
	if !changed {
		return nil
	}
	flat, err := v.askRenderer(f, tag, data)
	if err == nil && !slices.Equal(outline(rendered), outline(flat)) {
		err = errorIn(f.name, "a line break in the event changes the reactions or their keys")
	}
	return err
}

// outline lists the path of every key and item in v.
func outline(v py.Value) []string {
	paths := map[string]bool{}
	var visit func(path string, v py.Value)
	visit = func(path string, v py.Value) {
		paths[path] = true
		d, _ := v.(*py.Dict)
		for key, item := range d.All() {
			visit(path+"\n"+lineBreaks.Replace(py.Str(key)), item)
		}
		items, _ := py.Sequence(v)
		for i, item := range items {
			visit(fmt.Sprint(path, "\n", i), item)
		}
	}
	visit("", v)
	return slices.Sorted(maps.Keys(paths))
}
