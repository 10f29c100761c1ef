package sls

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/wire"
	saltyaml "github.com/natron/natron/internal/salt/yaml"
)

// A mapKey is a place where a map may sit in a file.
type mapKey struct {
	path []string
	// isFormula says that salt-formula reads it, which lets an item have several tags.
	isFormula bool
}

// mapKeys are those of a master's config and of a pillar. A reclass class has
// them under parameters. Where a file has several, all count, as in salt-formula.
var mapKeys = []mapKey{
	{path: []string{"reactor"}},
	{path: []string{"salt", "master", "reactor"}},
	{path: []string{"salt", "reactor"}, isFormula: true},
	{path: []string{"salt", "reactors"}, isFormula: true},
	{path: []string{"salt", "master", "reactors"}, isFormula: true},
}

var errNoMap = errors.New("no reactor map here: expected a list, the key reactor, or reactor or reactors under salt or salt:master")

// A reactorMap is the entries of one or more files.
type reactorMap struct {
	// home is the folder from which an Entry's relative Ref starts.
	home     string
	entries  []Entry
	warnings diagnostic.List
	files    []string // those that have been read
	folders  []string // those of the files that have a map
	watched  []string // the folders in which more files may appear
}

// A mapFile is a file of the map, while it is read.
type mapFile struct {
	*reactorMap
	name string
	// base is the file from whose folder relative entries start: this one, or the one that points to it.
	base string
}

func (f mapFile) at(n *yaml.Node) diagnostic.Pos {
	return diagnostic.Pos{File: f.name, Line: n.Line, Col: n.Column}
}

// read adds the map in one file, unless it has been read before.
func (m *reactorMap) read(file string) error {
	if slices.ContainsFunc(m.files, func(earlier string) bool { return absolute(earlier) == absolute(file) }) {
		return nil
	}
	return mapFile{reactorMap: m, name: file, base: file}.read()
}

func (f mapFile) read() error {
	f.files = append(f.files, f.name)
	text, err := readFile(f.name)
	if err != nil {
		return errorIn(f.name, "cannot read the reactor map: %w", err)
	}
	root, err := saltyaml.Parse(text)
	if e, ok := errors.AsType[*py.Error](err); ok {
		e.File = f.name
		return withPosition(e)
	}
	if root.Kind != yaml.MappingNode {
		return f.add(root, mapKey{})
	}
	found := false
	for _, key := range mapKeys {
		for _, path := range [][]string{key.path, append([]string{"parameters"}, key.path...)} {
			n, err := f.locate(root, path)
			if err == nil && n != nil && key.holdsMap(n, path) {
				found = true
				err = f.add(n, key)
			}
			if err != nil {
				return err
			}
		}
	}
	if !found {
		return diagnostic.Wrap(f.at(root), errNoMap)
	}
	return nil
}

// holdsMap tells a map from other things of the same name: a reclass parameter
// called reactor, and the paths under salt:reactor in Natron's own config.
func (k mapKey) holdsMap(n *yaml.Node, path []string) bool {
	if len(k.path) == 1 {
		return len(path) == 1
	}
	isPath := func(item *yaml.Node) bool { return unalias(item).Kind == yaml.ScalarNode && !isEmpty(unalias(item)) }
	hasPaths := isPath(n) || n.Kind == yaml.SequenceNode && len(n.Content) > 0 && isPath(n.Content[0])
	return !k.isFormula || !hasPaths
}

// locate returns the value at path, or nil.
func (f mapFile) locate(n *yaml.Node, path []string) (*yaml.Node, error) {
	for _, key := range path {
		if n == nil || n.Kind != yaml.MappingNode {
			return nil, nil
		}
		var found *yaml.Node
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Value != key {
				continue
			}
			if found != nil {
				return nil, diagnostic.Errorf(f.at(pair[0]), "the key %s is repeated; join the two", key)
			}
			found = unalias(pair[1])
		}
		n = found
	}
	return n, nil
}

func (f mapFile) add(n *yaml.Node, key mapKey) error {
	f.folders = append(f.folders, filepath.Dir(f.base))
	switch {
	case n.Kind == yaml.MappingNode:
		return f.addTags(n)
	case n.Kind == yaml.SequenceNode:
		return f.addItems(n, key)
	case isEmpty(n):
		return nil
	}
	list := beside(f.name, n.Value) // Salt lets the option name a file that holds the list
	if f.name != f.base || list == f.name {
		return diagnostic.Errorf(f.at(n), "expected a list of tags with their files")
	}
	return mapFile{reactorMap: f.reactorMap, name: list, base: f.base}.read()
}

func (f mapFile) addItems(list *yaml.Node, key mapKey) error {
	for _, item := range list.Content {
		item = unalias(item)
		hasOneTag := len(item.Content) == 2
		if item.Kind != yaml.MappingNode || !hasOneTag && !key.isFormula {
			f.warnings.Warnf(f.at(item), "Salt ignores this item, as it is not one tag with its files")
			continue
		}
		if err := f.addTags(item); err != nil {
			return err
		}
	}
	return nil
}

func (f mapFile) addTags(tags *yaml.Node) error {
	for pair := range slices.Chunk(tags.Content, 2) {
		tag := unalias(pair[0])
		refs := []*yaml.Node{unalias(pair[1])}
		if tag.Kind != yaml.ScalarNode || tag.Tag == "!!merge" {
			return diagnostic.Errorf(f.at(tag), "expected a tag")
		}
		if refs[0].Kind == yaml.SequenceNode {
			refs = refs[0].Content
		}
		for _, ref := range refs {
			if err := f.addEntry(tag, unalias(ref)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f mapFile) addEntry(tag, ref *yaml.Node) error {
	entry := Entry{Tag: tag.Value, Ref: f.resolve(ref.Value), File: f.name, Line: ref.Line, Col: ref.Column}
	same := func(e Entry) bool { return e.Tag == entry.Tag && e.Ref == entry.Ref }
	switch {
	case ref.Kind != yaml.ScalarNode:
		return diagnostic.Errorf(f.at(ref), "expected a path, a glob or a salt:// address")
	case isEmpty(ref):
		f.warnings.Warnf(f.at(tag), "%s has no file", tag.Value)
	case slices.ContainsFunc(f.entries, same):
		f.warnings.Warnf(f.at(ref), "%s is listed twice for this tag, and runs once", ref.Value)
	default:
		f.entries = append(f.entries, entry)
	}
	return nil
}

// resolve makes a relative path absolute, unless it starts from home.
func (f mapFile) resolve(ref string) string {
	if strings.HasPrefix(ref, scheme) || absolute(filepath.Dir(f.base)) == f.home {
		return ref
	}
	return absolute(beside(f.base, ref))
}

func isEmpty(n *yaml.Node) bool { return n.Value == "" || n.Tag == "!!null" }

func unalias(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

// beside resolves name from the folder of file.
func beside(file, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file), name)
}

var notInName = regexp.MustCompile(`[^\w.-]+`)

// nameEntries names each entry after its file. Later ones of the same name get a
// suffix from their own tag and file, so that other edits do not rename them.
func nameEntries(entries []Entry) {
	taken := map[string]bool{}
	for i, e := range entries {
		file := e.Ref
		if strings.HasPrefix(file, scheme) {
			file, _ = splitAddress(file)
		}
		name := strings.TrimSuffix(path.Base(file), path.Ext(file))
		if name == "init" || name == "*" {
			name = path.Base(path.Dir(file))
		}
		name = cmp.Or(strings.Trim(notInName.ReplaceAllString(name, "-"), "-._"), "reactor")
		for taken[name] {
			name = fmt.Sprintf("%s-%.3x", name, sha256.Sum256([]byte(e.Tag+"\n"+e.Ref)))
		}
		entries[i].Name = name
		taken[name] = true
	}
}

// findConflicts marks the entries that the master's own reactor has too.
func (f *Files) findConflicts() {
	conflicts := map[int]diagnostic.Diagnostic{} // by index in f.entries
	for _, own := range f.salt.Reactor {
		for _, theirs := range masterEntries(own) {
			for i, e := range f.entries {
				if e.Tag == theirs.Tag && f.identity(e.Ref) == f.identity(theirs.Ref) {
					conflicts[i] = diagnostic.Errorf(e.pos(), "the master also runs %s for %s, so both would fire: "+
						"move the reactor map out of %s and restart the master", e.Ref, e.Tag, own.File)
				}
			}
		}
	}
	for _, i := range slices.Sorted(maps.Keys(conflicts)) {
		f.entries[i].Conflict = conflicts[i].Text()
		f.conflicts = append(f.conflicts, conflicts[i])
	}
}

// masterEntries reads one item of the master's option, leaving out what the master could not use.
func masterEntries(own wire.ReactorEntry) []Entry {
	var m reactorMap
	if file, isPath := own.Value.(string); isPath {
		_ = m.read(beside(own.File, file))
		return m.entries
	}
	var tags yaml.Node
	if tags.Encode(own.Value) == nil && tags.Kind == yaml.MappingNode {
		_ = mapFile{reactorMap: &m, name: own.File, base: own.File}.addTags(&tags)
	}
	return m.entries
}

// identity is the same for all the ways to write one file.
func (f *Files) identity(ref string) string {
	if !strings.HasPrefix(ref, scheme) {
		return f.localPath(ref)
	}
	name, env := splitAddress(ref)
	if local, _ := f.inRoots(name, env); local != "" {
		return local
	}
	return address(name, env)
}
