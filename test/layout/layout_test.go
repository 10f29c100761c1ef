// Package layout has no code, only tests of which package may import which.
package layout

import (
	"errors"
	"go/build"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module     = "github.com/natron/natron/"
	moduleRoot = "../.."
	nats       = "github.com/nats-io/..."
)

// A graph has the imports of each package of the module, less those of its tests.
// The module's own packages go by their folders.
type graph map[string][]string

func readGraph(t *testing.T) graph {
	t.Helper()
	g := graph{}
	err := filepath.WalkDir(moduleRoot, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if slices.Contains([]string{".git", "testdata", "dist"}, entry.Name()) {
			return fs.SkipDir
		}
		pkg, err := build.ImportDir(dir, 0)
		if _, empty := errors.AsType[*build.NoGoError](err); empty {
			return nil
		}
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(filepath.ToSlash(dir), moduleRoot+"/")
		for _, imported := range pkg.Imports {
			g[name] = append(g[name], strings.TrimPrefix(imported, module))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// fits reports whether a pattern names pkg. As for the go command, a/... is a and all below it.
func fits(pattern, pkg string) bool {
	root, isTree := strings.CutSuffix(pattern, "/...")
	return pkg == root || isTree && strings.HasPrefix(pkg, root+"/")
}

// packages returns those that a pattern names. There must be some, or else a
// package that has moved would escape its rule.
func (g graph) packages(t *testing.T, pattern string) []string {
	t.Helper()
	var found []string
	for _, pkg := range slices.Sorted(maps.Keys(g)) {
		if fits(pattern, pkg) {
			found = append(found, pkg)
		}
	}
	if len(found) == 0 {
		t.Fatalf("there is no package %s", pattern)
	}
	return found
}

// chain returns imports that lead from pkg to a package that pattern names, or nil.
func (g graph) chain(pkg, pattern string, visited map[string]bool) []string {
	if fits(pattern, pkg) {
		return []string{pkg}
	}
	if visited[pkg] {
		return nil
	}
	visited[pkg] = true
	for _, imported := range g[pkg] {
		if rest := g.chain(imported, pattern, visited); rest != nil {
			return append([]string{pkg}, rest...)
		}
	}
	return nil
}

func TestDirectImports(t *testing.T) {
	g := readGraph(t)
	storage := []string{"bus/...", "embedded", "internal/store", nats}
	for _, rule := range []struct {
		pkg    string
		barred []string
		why    string
	}{
		{"cmd/natron", append([]string{"sinks/...", "rules/sls", "internal/salt/..."}, storage...), "internal/service does the wiring"},
		{"internal/ui/api", append([]string{"internal/ui/console", "internal/ui/chat/..."}, storage...), "a door goes through internal/control"},
		{"internal/ui/console", append([]string{"internal/ui/api", "internal/ui/chat/..."}, storage...), "a door goes through internal/control"},
		{"internal/ui/chat/...", append([]string{"internal/ui/api", "internal/ui/console", "sinks/..."}, storage...), "a door goes through internal/control"},
		{"internal/control", []string{"internal/ui/...", "net/http"}, "control knows nothing of its doors"},
	} {
		for _, pkg := range g.packages(t, rule.pkg) {
			for _, imported := range g[pkg] {
				if slices.ContainsFunc(rule.barred, func(pattern string) bool { return fits(pattern, imported) }) {
					t.Errorf("%s imports %s, but %s", pkg, imported, rule.why)
				}
			}
		}
	}
}

func TestWhatOnlyNeedsEventsDoesWithoutNATS(t *testing.T) {
	g := readGraph(t)
	if g.chain("reactor", nats, map[string]bool{}) == nil {
		t.Fatal("found no way from the reactor to NATS, so this test cannot see one")
	}
	for _, pattern := range []string{"rules", "internal/event", "internal/engine/...", "internal/salt/wire"} {
		for _, pkg := range g.packages(t, pattern) {
			if chain := g.chain(pkg, nats, map[string]bool{}); chain != nil {
				t.Errorf("%s depends on NATS: %s", pkg, strings.Join(chain, " → "))
			}
		}
	}
}
