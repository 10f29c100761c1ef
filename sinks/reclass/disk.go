package reclass

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/natron/natron/internal/retry"
)

const maxWriters = 16 // enough for the filesystem to share its syncs

// lockRetry polls for a lock, since a blocking flock cannot be cancelled.
var lockRetry = retry.Policy{Pause: 5 * time.Millisecond}

// A disk changes an inventory's files atomically and durably.
//
// Locks are flock(2) on folders: they leave no file in a git checkout, and end
// with their process. Every change shares the lock on the inventory's own folder,
// so `flock INVENTORY git pull` holds all of them off.
type disk struct {
	root    string
	log     *slog.Logger
	writers chan struct{}
	making  sync.Mutex // new files take after their folder, so none may see it half made
}

func newDisk(root string, log *slog.Logger) *disk {
	return &disk{root: root, log: log, writers: make(chan struct{}, maxWriters)}
}

// change calls do under the inventory's shared lock.
func (d *disk) change(ctx context.Context, do func() error) error {
	return withSlot(ctx, d.writers, func() error { return withLock(ctx, d.root, syscall.LOCK_SH, do) })
}

func withSlot(ctx context.Context, slots chan struct{}, do func() error) error {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
		return do()
	case <-ctx.Done():
		return fmt.Errorf("wait for other writes to the inventory: %w", ctx.Err())
	}
}

// withLock calls do while it holds a lock on dir. how is LOCK_SH or LOCK_EX.
func withLock(ctx context.Context, dir string, how int, do func() error) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	for range lockRetry.Attempts(ctx) {
		err := syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB)
		if err == nil {
			// Closing alone leaves the lock with any child that is being started.
			defer func() { _ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) }()
			return do()
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("lock %s: %w", dir, err)
		}
	}
	return fmt.Errorf("wait for another process to unlock %s: %w", dir, ctx.Err())
}

// target makes path's folder, and returns the file that a write should replace:
// path itself, or what it links to.
func (d *disk) target(path string) (string, error) {
	d.making.Lock()
	err := d.makeDir(filepath.Dir(path))
	d.making.Unlock()
	if err != nil {
		return "", err
	}
	if info, _ := os.Lstat(path); info == nil || info.Mode()&fs.ModeSymlink == 0 {
		return path, nil
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", fmt.Errorf("follow the link %s: %w", path, err)
	}
	return target, nil
}

// makeDir makes dir and its parents, each with the owner and mode of the one above.
func (d *disk) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := d.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	parent, err := os.Stat(filepath.Dir(dir))
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, parent.Mode().Perm()); errors.Is(err, fs.ErrExist) {
		return nil // another process was first
	} else if err != nil {
		return err
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := d.takeAfter(f, parent, parent.Mode()); err != nil {
		return err
	}
	return syncDir(filepath.Dir(dir))
}

// replace writes a file, which keeps its owner and mode or takes its folder's.
func (d *disk) replace(path string, data []byte) error {
	dir := filepath.Dir(path)
	mask := fs.ModePerm
	model, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		model, err = os.Stat(dir)
		mask = 0o664
	}
	if err != nil {
		return err
	}
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir))
	if err != nil {
		return fmt.Errorf("write %s: %w", path, cause(err))
	}
	defer func() { _ = f.Cleanup() }()
	_, err = f.Write(data)
	err = errors.Join(err, d.takeAfter(f.File, model, model.Mode()&mask))
	if err == nil {
		err = f.CloseAtomicallyReplace()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, cause(err))
	}
	return syncDir(dir)
}

// takeAfter gives f the owner of model. Only root can give a file away; anyone
// else passes on the group if they can, which is how they got to write here.
func (d *disk) takeAfter(f *os.File, model fs.FileInfo, mode fs.FileMode) error {
	owner := model.Sys().(*syscall.Stat_t)
	if err := f.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
		d.log.Warn("cannot keep the owner of an inventory file; run Natron as that user or as root",
			"folder", filepath.Dir(f.Name()), "uid", owner.Uid, "gid", owner.Gid, "error", cause(err))
		_ = f.Chown(-1, int(owner.Gid))
	}
	return f.Chmod(mode)
}

// remove deletes a file, and reports whether there was one.
func (d *disk) remove(ctx context.Context, path string) (removed bool, err error) {
	err = d.change(ctx, func() error {
		if err := os.Remove(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		removed = true
		return syncDir(filepath.Dir(path))
	})
	return removed, err
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
