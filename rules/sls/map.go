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
	saltyaml "github.com/natron/natron/internal/salt/yaml"
)

// mapPaths are where a map may sit: in a master's config, a pillar, or a reclass class.
var mapPaths = [][]string{{"reactor"}, {"salt", "master", "reactor"}, {"parameters", "salt", "master", "reactor"}}

type reactorMap struct {
	files    []string // the last is the one being read
	entries  []Entry
	warnings diagnostic.List
}

func (m *reactorMap) file() string { return m.files[len(m.files)-1] }

func (m *reactorMap) at(n *yaml.Node) diagnostic.Pos {
	return diagnostic.Pos{File: m.file(), Line: n.Line, Col: n.Column}
}

func (m *reactorMap) read(file string) error {
	m.files = append(m.files, file)
	text, err := readFile(file)
	if err != nil {
		return errorIn(file, "cannot read the reactor map: %w", err)
	}
	root, err := saltyaml.Parse(text)
	if e, ok := errors.AsType[*py.Error](err); ok {
		e.File = file
		return withPosition(e)
	}
	if root.Kind == yaml.MappingNode {
		if root, err = m.locate(root); err != nil {
			return err
		}
	}
	switch {
	case root.Kind == yaml.MappingNode:
		return m.addTags(root)
	case root.Kind == yaml.SequenceNode:
		for _, item := range root.Content {
			if item = unalias(item); item.Kind != yaml.MappingNode || len(item.Content) != 2 {
				m.warnings.Warnf(m.at(item), "Salt ignores this item, as it is not one tag with its files")
			} else if err := m.addTags(item); err != nil {
				return err
			}
		}
	case isEmpty(root):
		m.warnings.Warnf(m.at(root), "the reactor map is empty")
	case len(m.files) > 1:
		return diagnostic.Errorf(m.at(root), "expected a list of tags with their files")
	default: // Salt lets the option name a file that holds the list
		return m.read(beside(file, root.Value))
	}
	return nil
}

func (m *reactorMap) locate(root *yaml.Node) (*yaml.Node, error) {
	for _, keys := range mapPaths {
		n := root
		for _, key := range keys {
			var found *yaml.Node
			for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
				if n.Content[i].Value != key {
					continue
				}
				if found != nil {
					return nil, diagnostic.Errorf(m.at(n.Content[i]), "the key %s is repeated; join the two", key)
				}
				found = unalias(n.Content[i+1])
			}
			n = found
		}
		if n != nil {
			return n, nil
		}
	}
	return nil, diagnostic.Errorf(m.at(root), "no reactor map here: expected a list, the key reactor, or salt:master:reactor")
}

func (m *reactorMap) addTags(tags *yaml.Node) error {
	for pair := range slices.Chunk(tags.Content, 2) {
		tag, refs := unalias(pair[0]), []*yaml.Node{unalias(pair[1])}
		if tag.Kind != yaml.ScalarNode || tag.Tag == "!!merge" {
			return diagnostic.Errorf(m.at(tag), "expected a tag")
		}
		if refs[0].Kind == yaml.SequenceNode {
			refs = refs[0].Content
		}
		for _, ref := range refs {
			ref = unalias(ref)
			same := func(e Entry) bool { return e.Tag == tag.Value && e.Ref == ref.Value }
			switch {
			case ref.Kind != yaml.ScalarNode:
				return diagnostic.Errorf(m.at(ref), "expected a path, a glob or a salt:// address")
			case isEmpty(ref):
				m.warnings.Warnf(m.at(tag), "%s has no file", tag.Value)
			case slices.ContainsFunc(m.entries, same):
				m.warnings.Warnf(m.at(ref), "%s is listed twice for this tag, and runs once", ref.Value)
			default:
				m.entries = append(m.entries, Entry{Tag: tag.Value, Ref: ref.Value, File: m.file(), Line: ref.Line, Col: ref.Column})
			}
		}
	}
	return nil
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
		entries[i].Name, taken[name] = name, true
	}
}

// findConflicts marks the entries that the master's own reactor has too.
func (f *Files) findConflicts() {
	conflicts := map[int]diagnostic.Diagnostic{} // by index in f.entries
	for _, own := range f.salt.Reactor {
		for _, theirs := range masterEntries(own.Value) {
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
func masterEntries(item any) []Entry {
	m := reactorMap{}
	var tags yaml.Node
	if file, ok := item.(string); ok {
		_ = m.read(file)
	} else if m.files = []string{""}; tags.Encode(item) == nil && tags.Kind == yaml.MappingNode {
		_ = m.addTags(&tags)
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
