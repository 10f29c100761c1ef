// Package watch tells when files have changed and come to rest.
package watch

import (
	"cmp"
	"context"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// An editor or a checkout takes several steps, and must not be caught between them.
const (
	quiet   = 250 * time.Millisecond
	maxWait = 3 * time.Second
)

// sourceExtensions are those of rules, reactor maps and reactor files.
var sourceExtensions = []string{".yaml", ".yml", ".conf", ".sls", ".jinja"}

// A Watcher watches files, and folders with all below them. In a folder, it sees files
// come and go, but sees writes only to sources. It is for one goroutine.
type Watcher struct {
	fs    *fsnotify.Watcher
	paths []string
	skip  string
}

// New returns a Watcher that pays no attention to what is under the folder skip.
func New(skip string) (*Watcher, error) {
	w, err := fsnotify.NewWatcher()
	return &Watcher{fs: w, skip: absolute(skip)}, err
}

// Close ends the watching.
func (w *Watcher) Close() { _ = w.fs.Close() }

// Set replaces what is watched. Paths need not exist. It returns the first that
// cannot be watched, and watches the rest.
func (w *Watcher) Set(paths []string) error {
	for _, dir := range w.fs.WatchList() {
		_ = w.fs.Remove(dir) // it may be gone already
	}
	w.paths = nil

	var firstErr error
	for _, path := range paths {
		path = absolute(path)
		w.paths = append(w.paths, path)
		for dir := range w.foldersFor(path) {
			firstErr = cmp.Or(firstErr, w.add(dir))
		}
	}
	return firstErr
}

func (w *Watcher) add(dir string) error {
	err := w.fs.Add(dir)
	if err == nil || os.IsNotExist(err) {
		return nil
	}
	return &fs.PathError{Op: "watch", Path: dir, Err: err}
}

// foldersFor yields the folders in which a change to path shows. Each is yielded
// before it is read, so that no folder made meanwhile is missed.
func (w *Watcher) foldersFor(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(filepath.Dir(path)) { // a file that is replaced keeps no watch of its own
			return
		}
		_ = fs.WalkDir(os.DirFS(path), ".", func(below string, entry fs.DirEntry, _ error) error {
			if entry == nil || !entry.IsDir() {
				return nil
			}
			dir := filepath.Join(path, below)
			hidden := below != "." && strings.HasPrefix(entry.Name(), ".")
			if hidden || dir == w.skip {
				return fs.SkipDir
			}
			if !yield(dir) {
				return fs.SkipAll
			}
			return nil
		})
	}
}

// Wait returns once something has changed and come to rest, or prompt has
// fired. It returns false if ctx ends first.
func (w *Watcher) Wait(ctx context.Context, prompt <-chan os.Signal) bool {
	var rested, overdue <-chan time.Time
	for {
		select {
		case event := <-w.fs.Events:
			if event.Op == fsnotify.Chmod || !w.concerns(event) {
				continue
			}
		case <-w.fs.Errors: //nolint:errcheck // events were lost, so anything may have changed
		case <-prompt:
			return true
		case <-rested:
			return true
		case <-overdue:
			return true
		case <-ctx.Done():
			return false
		}
		rested = time.After(quiet)
		if overdue == nil {
			overdue = time.After(maxWait)
		}
	}
}

func (w *Watcher) concerns(event fsnotify.Event) bool {
	for _, path := range w.paths {
		// Kubernetes swaps a volume's files by renaming ..data.
		if event.Name == path || event.Name == filepath.Join(filepath.Dir(path), "..data") {
			return true
		}
		isBelow := strings.HasPrefix(event.Name, path+string(filepath.Separator))
		if isBelow && event.Name != w.skip && concernsFolder(event) {
			return true
		}
	}
	return false
}

// concernsFolder leaves out writes to files that may be logs. Each reload is logged, so it would cause the next.
func concernsFolder(event fsnotify.Event) bool {
	extension := strings.ToLower(filepath.Ext(event.Name))
	if event.Op == fsnotify.Write {
		return slices.Contains(sourceExtensions, extension)
	}
	return extension != ".log" && extension != ".swp"
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
