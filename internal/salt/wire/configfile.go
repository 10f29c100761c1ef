package wire

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

func readLayer(path string) (layer, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return layer{}, fmt.Errorf("read Salt's master config: %w", err)
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return layer{}, fmt.Errorf("%s: %w", path, err)
	}
	l := layer{options: map[string]any{}}
	if len(root.Content) == 0 || root.Content[0].Tag == "!!null" {
		return l, nil
	}
	if top := root.Content[0]; top.Kind != yaml.MappingNode {
		return layer{}, fmt.Errorf("%s:%d: a master config must be a mapping of options", path, top.Line)
	}
	readAsSalt(&root)
	if err := root.Decode(&l.options); err != nil {
		return layer{}, fmt.Errorf("%s: %w", path, err)
	}
	for _, entry := range items(l.options["reactor"]) {
		l.reactor = append(l.reactor, ReactorEntry{path, entry})
	}
	return l, nil
}

var (
	oldBool      = regexp.MustCompile(`^(?:([Yy]es|YES|[Oo]n|ON)|[Nn]o|NO|[Oo]ff|OFF)$`)
	leadingZeros = regexp.MustCompile(`^0+([0-9]+)$`)
)

// readAsSalt edits a document so that yaml.v3 decodes it as Salt would, and so
// that the last of a repeated key wins: masters in use have such files.
func readAsSalt(n *yaml.Node) {
	switch {
	case n.Kind == yaml.MappingNode:
		var kept []*yaml.Node
		seen := map[string]bool{}
		for i := len(n.Content) - 2; i >= 0; i -= 2 {
			key, val := n.Content[i], n.Content[i+1]
			readAsSalt(val)
			if seen[key.Value] {
				continue
			}
			seen[key.Value] = true
			if key.Kind == yaml.ScalarNode && key.Tag != "!!merge" {
				key.Tag = "!!str"
			}
			kept = append(kept, val, key)
		}
		slices.Reverse(kept)
		n.Content = kept
	case n.Kind != yaml.ScalarNode:
		for _, child := range n.Content {
			readAsSalt(child)
		}
	case n.Style != 0:
	case n.Tag == "!!timestamp":
		n.Tag = "!!str"
	case oldBool.MatchString(n.Value):
		isTrue := oldBool.FindStringSubmatch(n.Value)[1] != ""
		n.Tag = "!!bool"
		n.Value = fmt.Sprint(isTrue)
	case leadingZeros.MatchString(n.Value):
		n.Tag = ""
		n.Value = leadingZeros.ReplaceAllString(n.Value, "$1")
	}
}

// expand lists an include's files as Python's glob does: a wildcard passes over
// hidden files, such as an editor's.
func expand(pattern, dir string) ([]string, error) {
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		pattern = filepath.Join(home, rest)
	} else if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(dir, pattern)
	}
	// Glob takes a folder that it may not read for an empty one.
	if _, err := os.ReadDir(filepath.Dir(pattern)); errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	files, err := filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^"))
	return slices.DeleteFunc(files, func(file string) bool {
		info, err := os.Stat(file)
		hidden := filepath.Base(file)[0] == '.' && filepath.Base(pattern)[0] != '.'
		isFolder := err == nil && info.IsDir()
		return hidden || isFolder || errors.Is(err, fs.ErrNotExist)
	}), err
}
