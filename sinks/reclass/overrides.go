package reclass

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/natron/natron/internal/lang/diagnostic"
)

// paramPath is where a class file keeps its parameters.
var paramPath = []string{"parameters", "_param"}

// overrides is the class file that holds the cluster's parameters.
type overrides struct {
	disk   *disk
	writer chan struct{} // queues this process's writers, so that one polls for the lock

	mu   sync.Mutex
	file watched
	doc  *document
	err  error
}

func newOverrides(path string, disk *disk) *overrides {
	return &overrides{disk: disk, writer: make(chan struct{}, 1), file: watched{path: path}}
}

// load returns the file as it is now. A missing file is an empty one.
func (o *overrides) load() (*document, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.file.refresh() {
		if err := o.file.err; err != nil && !errors.Is(err, fs.ErrNotExist) {
			o.doc = nil
			o.err = diagnostic.Errorf(topOf(o.file.path), "cannot read the cluster's parameters: %v", cause(err))
		} else {
			o.doc, o.err = parseOverrides(o.file.path, o.file.data)
		}
	}
	return o.doc, o.err
}

func parseOverrides(path string, source []byte) (*document, error) {
	doc, err := parse(path, source)
	if err != nil {
		return nil, err
	}
	for depth, name := range []string{"the file", "parameters", "parameters._param"} {
		if t := doc.root.get(paramPath[:depth]...); !t.isNull() && !t.isMap() {
			return nil, diagnostic.Errorf(t.at, "%s must be a map, to hold the cluster's parameters", name)
		}
	}
	return doc, nil
}

// params returns the map of the parameters on file.
func (o *overrides) params() (*tree, error) {
	doc, err := o.load()
	if err != nil {
		return nil, err
	}
	return doc.params(), nil
}

func (d *document) params() *tree { return mapOf(d.root.get(paramPath...).entries()) }

// missing returns those of params that the document lacks or has another value for.
func (d *document) missing(params []pair) []pair {
	return slices.DeleteFunc(slices.Clone(params), func(p pair) bool {
		old := d.params().get(p.name())
		return old != nil && old.String() == p.value.String()
	})
}

// set puts params on file, and returns all that are there then. If they already
// are, it takes no lock.
func (o *overrides) set(ctx context.Context, params []pair) (all *tree, changed bool, err error) {
	doc, err := o.load()
	if err == nil && len(doc.missing(params)) > 0 {
		err = o.exclusively(ctx, func(target string) (err error) {
			doc, changed, err = o.rewrite(target, params)
			return err
		})
	}
	if err != nil {
		return nil, false, err
	}
	return doc.params(), changed, nil
}

// exclusively locks the folder of the real file, which two inventories may share.
func (o *overrides) exclusively(ctx context.Context, do func(target string) error) error {
	return withSlot(ctx, o.writer, func() error {
		target, err := o.disk.target(o.file.path)
		if err != nil {
			return err
		}
		dir := filepath.Dir(target)
		locked := func() error { return do(target) }
		if sameDir(dir, o.disk.root) { // a second lock on it would wait for the first
			return withLock(ctx, dir, syscall.LOCK_EX, locked)
		}
		return o.disk.change(ctx, func() error { return withLock(ctx, dir, syscall.LOCK_EX, locked) })
	})
}

func sameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// rewrite must be called under the lock.
func (o *overrides) rewrite(target string, params []pair) (doc *document, changed bool, err error) {
	o.mu.Lock()
	o.file.stamp = stamp{} // another process's write must not hang on file times
	o.mu.Unlock()
	if doc, err = o.load(); err != nil {
		return nil, false, err
	}
	missing := doc.missing(params)
	if len(missing) == 0 {
		return doc, false, nil
	}
	for _, p := range missing {
		if doc, err = doc.withParam(p); err != nil {
			return nil, false, err
		}
	}
	if err := o.disk.replace(target, doc.source); err != nil {
		return nil, false, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.file.stamp = stamp{}
	o.file.data = doc.source
	o.file.err = nil
	o.doc = doc
	o.err = nil
	return doc, true, nil
}
