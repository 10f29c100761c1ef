package sls

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// fetchTimeout is how long a run waits for a newer copy before it uses the one at hand.
const fetchTimeout = 30 * time.Second

// A remoteCopy is what the master last said of one salt:// address.
type remoteCopy struct {
	answer  atomic.Pointer[answer] // nil until there is one
	turn    chan struct{}          // held while asking, so that a burst of events asks once
	checked time.Time              // guarded by turn
}

// An answer with no file says that there is none.
type answer struct{ file *file }

// A caller runs an execution function on the master.
type caller func(fun string, kwarg map[string]any) (json.RawMessage, error)

// A view finds files: with the master's help, or, if call is nil, without.
type view struct {
	*Files
	call caller
	done <-chan struct{}
}

// offline returns a view that never uses the master.
func (f *Files) offline() view { return view{Files: f} }

// online returns a view that uses the master, if there is one, until ctx ends.
func (f *Files) online(ctx context.Context) view {
	if f.config.Master == nil {
		return f.offline()
	}
	call := func(fun string, kwarg map[string]any) (json.RawMessage, error) {
		ctx := ctx
		if fun == getFile {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, fetchTimeout)
			defer cancel()
		}
		kwarg[wire.OwnCall] = true
		result, err := f.config.Master.Run(ctx, "salt.cmd", []any{fun}, kwarg)
		if errors.Is(err, wire.ErrUnreachable) {
			err = sinks.Unreachable(err)
		}
		return result, err
	}
	return view{Files: f, call: call, done: ctx.Done()}
}

const getFile = "cp.get_file_str"

// served returns the file at a salt:// path, or nil if there is none.
func (v view) served(name, env string) (*file, error) {
	switch path, backend := v.inRoots(name, env); {
	case path != "":
		return v.readLocal(path)
	case backend != "":
		return v.remote(address(name, env), backend)
	}
	return nil, nil
}

func (v view) remote(address, backend string) (*file, error) {
	entry, ok := v.fetched.Load(address)
	if !ok {
		saved := &remoteCopy{turn: make(chan struct{}, 1)}
		if text, err := readFile(v.copyPath(address)); err == nil {
			saved.answer.Store(&answer{v.settings.parse(address, text)})
		}
		entry, _ = v.fetched.LoadOrStore(address, saved)
	}
	c := entry.(*remoteCopy)
	if v.call != nil {
		if err := v.renew(c, address); err != nil {
			return nil, errorIn(address, "fetch from the master: %w", err)
		}
	}
	last := c.answer.Load()
	if last == nil {
		return nil, errorIn(address, "%w to fetch it from %s", ErrNeedsMaster, backend)
	}
	return last.file, nil
}

// renew asks the master again if the copy is old. It fails only if there is no copy to fall back on.
func (v view) renew(c *remoteCopy, address string) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-v.done:
		return sinks.Unreachable(context.Canceled)
	}
	if time.Since(c.checked) < v.refresh {
		return nil
	}
	result, err := v.call(getFile, map[string]any{"path": address})
	var text any // false if there is no such file
	if err == nil {
		err = json.Unmarshal(result, &text)
	}
	last := c.answer.Load()
	if err != nil && last == nil {
		return err
	}
	s, exists := text.(string)
	switch {
	case err != nil:
		v.config.Logger.Warn("using the last copy of a reactor file", "file", address, "error", err)
	case checkText(s) != nil:
		return checkText(s)
	case !exists:
		c.answer.Store(&answer{})
		v.keep(address, os.Remove)
	case last == nil || last.file == nil || last.file.text != s:
		c.answer.Store(&answer{v.settings.parse(address, s)})
		v.keep(address, func(path string) error {
			return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), renameio.WriteFile(path, []byte(s), 0o600))
		})
	}
	c.checked = time.Now()
	return nil
}

// copyPath is where the copy of address is kept, or "" if none is.
func (f *Files) copyPath(address string) string {
	if f.config.CacheDir == "" {
		return ""
	}
	return filepath.Join(f.config.CacheDir, fmt.Sprintf("%.16x.sls", sha256.Sum256([]byte(address))))
}

// keep changes the copy on disk. A failure costs only the copy, so the run goes on.
func (f *Files) keep(address string, change func(path string) error) {
	if path := f.copyPath(address); path != "" {
		if err := change(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.config.Logger.Warn("cannot keep a copy of a reactor file", "file", address, "error", err)
		}
	}
}
