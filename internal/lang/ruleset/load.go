package ruleset

import (
	"cmp"
	"maps"
	"os"
	"slices"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/sinks"
)

// Options are what rules may refer to.
type Options struct {
	// Sinks give the kinds of step, beside those that belong to the language.
	Sinks   []sinks.Sink
	Vars    map[string]any
	Secrets map[string]string
	// Scripts become rules too, after those of the files.
	Scripts []Script
	// ScriptOptions are the items of salt.reactor_options.
	ScriptOptions []yamlfile.Node
	// Reserved has the tag prefixes of the webhook endpoints.
	Reserved event.Reserved

	grains *grainSource
}

// A Script is an entry of a Salt reactor map. It becomes a rule whose only step,
// of kind render, works out the real steps.
type Script struct {
	Name, Tag, Ref string
	// File and Line say where the entry stands.
	File string
	Line int
	// Ignores, if set, picks events that the rule must not see.
	Ignores func(event.Event) bool
}

// Load reads rule files, and the *.yaml and *.yml files below folders, less the
// tests. The error has a line for each mistake, as file:line:col: message; the
// Set that comes with an error is good only for its Warnings.
func Load(paths []string, opts Options) (*Set, error) {
	l := newLoader(opts)
	var files []string
	for _, path := range paths {
		files = append(files, l.find(path)...)
	}
	for i, file := range files {
		if !slices.Contains(files[:i], file) {
			l.documents(yamlfile.Read(file, &l.problems))
		}
	}
	return l.finish()
}

// Parse is Load for the text of one file.
func Parse(name string, src []byte, opts Options) (*Set, error) {
	l := newLoader(opts)
	l.documents(yamlfile.Parse(name, src, &l.problems))
	return l.finish()
}

type loader struct {
	opts     Options
	secrets  *Secrets
	kinds    map[string]sinks.Kind
	problems diagnostic.List
	rules    []*Rule
	flows    map[string]*Flow
	misnamed []*Flow // cannot be called, and are read only for their mistakes
	// unread has the rules of all files. They are read once every flow is known.
	unread      []yamlfile.Node
	targetsKind sinks.Kind
	questions   []writtenQuestion

	reading
}

func newLoader(opts Options) *loader {
	opts.grains = cmp.Or(opts.grains, new(grainSource))
	l := &loader{
		opts:    opts,
		secrets: NewSecrets(opts.Secrets),
		kinds:   builtinKinds(),
		flows:   map[string]*Flow{},
		reading: newReading(""),
	}
	for _, sink := range opts.Sinks {
		switch kind := sink.Kind(); kind.Name {
		case KindRender: // only a Script may render
		case KindTargets:
			l.targetsKind = kind
		default:
			l.kinds[kind.Name] = kind
		}
	}
	return l
}

// find returns the rule files below root, or root itself if it is no folder.
func (l *loader) find(root string) []string {
	info, err := os.Stat(root)
	if err != nil || !info.IsDir() {
		return []string{root} // reading it reports the error
	}
	files, err := yamlfile.Find(root)
	if err != nil {
		l.problems.Errorf(diagnostic.Pos{File: root}, "cannot read the folder: %v", err)
	}
	return slices.DeleteFunc(files, yamlfile.IsTest)
}

func (l *loader) documents(docs []yamlfile.Node) {
	for _, doc := range docs {
		if doc.IsList() {
			doc.Errorf(`a rule file starts with "rules:", and the list goes below that`)
			continue
		}
		fields := doc.Fields("rules", "flows")
		l.unread = append(l.unread, fields["rules"].Items()...)
		for _, n := range fields["flows"].Items() {
			l.declareFlow(n)
		}
	}
}

func (l *loader) finish() (*Set, error) {
	l.readFlows()
	for _, n := range l.unread {
		l.rules = append(l.rules, l.rule(n))
	}
	l.addScripts()
	l.checkNamesDiffer()

	set := &Set{
		rules:       l.rules,
		byName:      map[string]*Rule{},
		flows:       l.flows,
		opts:        l.opts,
		secrets:     l.secrets,
		diagnostics: l.problems.Sorted(),
		questions:   l.questions,
	}
	for i, r := range l.rules {
		r.position = i
		set.byName[r.Name] = r
		for _, pattern := range r.On {
			listeners := set.byTag.Get(pattern)
			set.byTag.Put(pattern, append(listeners, r))
		}
	}
	return set, set.diagnostics.Err()
}

func (l *loader) checkNamesDiffer() {
	byName := map[string]*Rule{}
	for _, r := range l.rules {
		earlier := byName[r.Name]
		if earlier != nil && r.Name != "" {
			pos := diagnostic.Pos{File: r.File, Line: r.Line}
			l.problems.Errorf(pos, "a rule named %q is already at %s:%d", r.Name, earlier.File, earlier.Line)
		}
		byName[r.Name] = r
	}
}

// names returns the sorted keys of m, and never nil.
func names[V any](m map[string]V) []string {
	return append([]string{}, slices.Sorted(maps.Keys(m))...)
}
