package ruleset

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/value"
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
	// Reserved has the tag prefixes of the webhook endpoints.
	Reserved event.Reserved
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
	kinds    map[string]sinks.Kind
	problems diagnostic.List
	rules    []*Rule
	// results has the fields of "result" and each "steps.<id>" in the rule being read.
	results map[string][]string
}

func newLoader(opts Options) *loader {
	l := &loader{opts: opts, kinds: builtinKinds()}
	for _, sink := range opts.Sinks {
		if kind := sink.Kind(); kind.Name != KindRender {
			l.kinds[kind.Name] = kind
		}
	}
	return l
}

func (l *loader) find(root string) []string {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}
	}
	var files []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		// Editors' lock files and Kubernetes' copies of a volume start with a dot.
		hidden := strings.HasPrefix(entry.Name(), ".")
		stem, isYAML := yamlfile.Stem(entry.Name())
		if hidden && entry.IsDir() {
			return fs.SkipDir
		} else if !hidden && !entry.IsDir() && isYAML && !strings.HasSuffix(stem, "_test") {
			files = append(files, filepath.Join(root, path))
		}
		return nil
	})
	if err != nil {
		l.problems.Errorf(diagnostic.Pos{File: root}, "cannot read the folder: %v", err)
	}
	return files
}

func (l *loader) documents(docs []yamlfile.Node) {
	for _, doc := range docs {
		if doc.IsList() {
			doc.Errorf(`a rule file starts with "rules:", and the list goes below that`)
			continue
		}
		for _, n := range doc.Fields("rules")["rules"].Items() {
			l.rules = append(l.rules, l.rule(n))
		}
	}
}

func (l *loader) finish() (*Set, error) {
	for _, script := range l.opts.Scripts {
		// Nobody chose a script's name, so it gives way.
		for slices.ContainsFunc(l.rules, func(r *Rule) bool { return r.Name == script.Name }) {
			script.Name += ".sls"
		}
		r := l.script(saved{Name: script.Name, Ref: script.Ref, File: script.File, Line: script.Line})
		r.On, r.ignores = []string{script.Tag}, script.Ignores
		l.rules = append(l.rules, r)
	}
	set := &Set{rules: l.rules, opts: l.opts}
	named := map[string]*Rule{}
	for i, r := range l.rules {
		if first := named[r.Name]; first != nil && r.Name != "" {
			l.problems.Errorf(diagnostic.Pos{File: r.File, Line: r.Line}, "a rule named %q is already at %s:%d", r.Name, first.File, first.Line)
		}
		r.position, named[r.Name] = i, r
		for _, pattern := range r.On {
			set.byTag.Put(pattern, append(set.byTag.Get(pattern), r))
		}
	}
	set.diagnostics = l.problems.Sorted()
	return set, set.diagnostics.Err()
}

// saved is all that is needed to load one rule again. It is stored.
type saved struct {
	Name string          `json:"name"`
	YAML string          `json:"yaml,omitempty"`
	Vars json.RawMessage `json:"vars,omitempty"`
	Ref  string          `json:"ref,omitempty"` // of a Script, in place of YAML
	File string          `json:"file"`
	Line int             `json:"line"`
}

func (r *Rule) identify(s saved) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", s.Name, s.YAML, s.Vars, s.Ref))
	r.saved, r.Name, r.File, r.Line, r.Hash = s, s.Name, s.File, s.Line, hex.EncodeToString(sum[:8])
}

// Save returns the rule as JSON that Set.Restore reads. It holds no secret.
func (r *Rule) Save() json.RawMessage {
	text, _ := json.Marshal(r.saved) // strings and valid JSON always encode
	return text
}

// Restore loads a saved rule, so that a run can finish as it began after the
// rule's file has changed. It uses the sinks and secrets of s.
func (s *Set) Restore(text json.RawMessage) (*Rule, error) {
	var was saved
	if err := json.Unmarshal(text, &was); err != nil {
		return nil, fmt.Errorf("saved rule: %w", err)
	}
	l := newLoader(s.opts)
	if was.Ref != "" {
		return l.script(was), nil
	}
	vars, _ := value.Decode(was.Vars) // absent if the rule uses none
	l.opts.Vars, _ = vars.(map[string]any)
	docs := yamlfile.Parse("saved rule "+was.Name, []byte(was.YAML), &l.problems)
	if len(docs) != 1 {
		return nil, errors.Join(fmt.Errorf("saved rule %s is damaged", was.Name), l.problems.Sorted().Err())
	}
	r := l.rule(docs[0])
	r.identify(was)
	return r, l.problems.Sorted().Err()
}

// names returns the sorted keys of m, and never nil.
func names[V any](m map[string]V) []string {
	return append([]string{}, slices.Sorted(maps.Keys(m))...)
}
