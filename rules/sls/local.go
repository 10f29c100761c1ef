package sls

import (
	"cmp"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/diagnostic"
)

const (
	scheme = "salt://"
	anyEnv = "__env__" // in file_roots, stands for every environment that is not listed
)

// splitAddress returns the path and the environment of a salt:// address.
func splitAddress(ref string) (name, env string) {
	name, query, _ := strings.Cut(strings.TrimPrefix(ref, scheme), "?")
	values, _ := url.ParseQuery(query) // what is malformed names no environment
	return strings.TrimLeft(name, "/"), cmp.Or(values.Get("saltenv"), "base")
}

func address(name, env string) string {
	if env == "base" {
		return scheme + name
	}
	return scheme + name + "?saltenv=" + env
}

// localPath is absolute, as the master may be asked to open it.
func (f *Files) localPath(ref string) string {
	if filepath.IsAbs(ref) {
		return filepath.Clean(ref)
	}
	return filepath.Join(f.home, ref)
}

func absolute(path string) string {
	abs, _ := filepath.Abs(path) // fails only if the working folder is gone
	return cmp.Or(abs, path)
}

// inRoots looks for a file as the master's file server would. It returns a local
// path, or else the backend that must be asked first, or neither.
func (f *Files) inRoots(name, env string) (path, backend string) {
	if !filepath.IsLocal(name) {
		return "", ""
	}
	roots, listed := f.salt.FileRoots[env]
	if !listed {
		roots = f.salt.FileRoots[anyEnv]
	}
	for _, backend := range f.salt.FileserverBackend {
		if backend != "roots" {
			return "", backend
		}
		for _, root := range roots {
			for _, folder := range expand(absolute(strings.ReplaceAll(root, anyEnv, env))) {
				if path := filepath.Join(folder, name); isFile(path) {
					return path, ""
				}
			}
		}
	}
	return "", ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() || os.IsPermission(err)
}

// expand is Python's glob.glob for an absolute pattern, in which a wildcard
// does not match a leading dot. A path with no wildcard is returned unchecked.
func expand(pattern string) []string {
	if glob.Prefix(pattern) == pattern {
		return []string{pattern}
	}
	var paths []string
	last := filepath.Base(pattern)
	for _, folder := range expand(filepath.Dir(pattern)) {
		items, _ := os.ReadDir(folder) // as in Python, what cannot be listed has no matches
		for _, item := range items {
			if name := item.Name(); glob.Match(last, name) && (name[0] != '.' || last[0] == '.') {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
	}
	return paths
}

// localFiles returns the paths that a path or a glob in the map stands for.
func (f *Files) localFiles(ref string) []string {
	return slices.DeleteFunc(expand(f.localPath(ref)), func(path string) bool { return !isFile(path) })
}

// A localCopy is a parsed file, and what the disk said of it then.
type localCopy struct {
	*file
	info fs.FileInfo
	// isOld is false while the file is so new that another write could leave the same time on it.
	isOld bool
}

func (c *localCopy) isCurrent(now fs.FileInfo) bool {
	return c.isOld && os.SameFile(c.info, now) && c.info.Size() == now.Size() && c.info.ModTime().Equal(now.ModTime())
}

// readLocal costs one stat while the file stays the same.
func (f *Files) readLocal(path string) (*file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, diagnostic.Wrap(topOf(path), err)
	}
	cached, _ := f.local.Load(path)
	old, _ := cached.(*localCopy)
	if old != nil && old.isCurrent(info) {
		return old.file, nil
	}
	now := &localCopy{info: info, isOld: time.Since(info.ModTime()).Abs() > 2*time.Second}
	text, err := readFile(path)
	if err != nil {
		return nil, diagnostic.Wrap(topOf(path), err)
	}
	if old != nil && old.text == text {
		now.file = old.file
	} else {
		now.file = f.settings.parse(path, text)
	}
	f.local.Store(path, now)
	return now.file, nil
}
