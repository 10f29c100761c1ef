package rules

import (
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// Options are what rules may refer to.
type Options struct {
	// Sinks give the kinds of step, beside emit, wait, sleep and approve.
	Sinks   []sinks.Sink
	Vars    map[string]any
	Secrets map[string]string
	// Scripts become rules too, after those of the files.
	Scripts []Script
	// Reserved is the bus's option of that name. A rule that emits such a tag gets a warning.
	Reserved []string

	optionsHandle
}

type optionsHandle = ruleset.OptionsHandle

// A Script is an entry of a Salt reactor map. It becomes a rule whose only step,
// of kind render, works out the real steps.
type Script struct {
	Name, Tag, Ref string
	// File and Line say where the entry stands.
	File string
	Line int
	// Ignores, if set, picks events that the rule must not see. It gets a bus.Event.
	Ignores func(event.Event) bool
}

// Load reads rule files, and the *.yaml and *.yml files below folders, less the
// tests. The error has a line for each mistake, as file:line:col: message; the
// Set that comes with an error is good only for its Warnings.
func Load(paths []string, opts Options) (*Set, error) {
	loaded, err := ruleset.Load(paths, opts.internal())
	return newSet(loaded), err
}

// Parse is Load for the text of one file.
func Parse(name string, src []byte, opts Options) (*Set, error) {
	loaded, err := ruleset.Parse(name, src, opts.internal())
	return newSet(loaded), err
}

func (o Options) internal() ruleset.Options {
	opts := ruleset.Options{Sinks: o.Sinks, Vars: o.Vars, Secrets: o.Secrets, Reserved: o.Reserved}
	opts.ScriptOptions = ruleset.ScriptOptionsOf(o.optionsHandle)
	for _, script := range o.Scripts {
		opts.Scripts = append(opts.Scripts, ruleset.Script(script))
	}
	return opts
}
