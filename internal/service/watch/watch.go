// Package watch tells when files have changed and come to rest.
package watch

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// An editor or a checkout takes several steps, and must not be caught between them.
const (
	quiet   = 250 * time.Millisecond
	maxWait = 3 * time.Second
)

// A Watcher watches files, and folders with all below them. It is for one goroutine.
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
func (w *Watcher) Set(paths []string) (err error) {
	for _, dir := range w.fs.WatchList() {
		_ = w.fs.Remove(dir) // it may be gone already
	}
	w.paths = nil
	add := func(dir string) {
		if problem := w.fs.Add(dir); err == nil && problem != nil && !os.IsNotExist(problem) {
			err = &fs.PathError{Op: "watch", Path: dir, Err: problem}
		}
	}
	for _, path := range paths {
		path = absolute(path)
		w.paths = append(w.paths, path)
		add(filepath.Dir(path)) // a file that is replaced keeps no watch of its own
		_ = fs.WalkDir(os.DirFS(path), ".", func(below string, entry fs.DirEntry, _ error) error {
			dir := filepath.Join(path, below)
			if entry == nil || !entry.IsDir() {
				return nil
			}
			if dir == w.skip || below != "." && strings.HasPrefix(entry.Name(), ".") {
				return fs.SkipDir
			}
			add(dir)
			return nil
		})
	}
	return err
}

// Wait returns once something has changed and come to rest, or prompt has
// fired. It returns false if ctx ends first.
func (w *Watcher) Wait(ctx context.Context, prompt <-chan os.Signal) bool {
	var rested, overdue <-chan time.Time
	for {
		select {
		case event := <-w.fs.Events:
			if event.Op == fsnotify.Chmod || !w.concerns(event.Name) {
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
		if rested = time.After(quiet); overdue == nil {
			overdue = time.After(maxWait)
		}
	}
}

func (w *Watcher) concerns(name string) bool {
	for _, path := range w.paths {
		// Kubernetes swaps a volume's files by renaming ..data.
		if name == path || name == filepath.Join(filepath.Dir(path), "..data") {
			return true
		}
		if strings.HasPrefix(name, path+string(filepath.Separator)) {
			ext := filepath.Ext(name)
			return name != w.skip && ext != ".log" && ext != ".swp"
		}
	}
	return false
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
