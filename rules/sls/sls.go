// Package sls runs Salt's own reactor files, unchanged.
//
// Each entry of a reactor map becomes a rule with one step, render. That step
// renders the entry's file for the event, and hands back the file's reactions
// as the steps to carry out next.
//
// Files are rendered natively wherever the result is certain to be Salt's, and
// by the master otherwise.
//
// To run them, Open the map, make a rules.Script of each of its Entries, and put
// DetachedSink among the sinks. The example shows how.
package sls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// ErrNeedsMaster reports a file that only the master can fetch or render, when
// Config.Master is nil.
var ErrNeedsMaster = errors.New("needs the Salt master")

// A Master runs Salt runners.
type Master interface {
	// Run blocks until the runner returns, and may be called from many goroutines.
	Run(ctx context.Context, fun string, arg []any, kwarg map[string]any) (json.RawMessage, error)
}

// Config says where reactor files are.
type Config struct {
	// Map is a file with the reactor map, a folder of such files, or a glob. A
	// master's config is read with what it includes. Relative entries start from
	// the folder of the file that has them.
	Map string
	// MasterConfig is the path of the master's config. If it is empty, salt://
	// means the map's folder, and then /srv/salt.
	MasterConfig string
	// Master fetches and renders what cannot be done here. If it is nil, nothing
	// touches the master.
	Master Master
	// CacheDir, if set, keeps copies of fetched files for when the master is down.
	CacheDir string
	// Logger may be nil.
	Logger *slog.Logger

	configHandle //nolint:unused // package wire calls its methods
}

type (
	configHandle     = wire.Handle //nolint:unused // package wire calls its methods
	diagnosticHandle = diagnostic.Handle
)

// An Entry is one tag and one file of the map. Its messages have the form
// "file:line:col: message".
type Entry struct {
	// Name is unique in the map, and fit to name a rule.
	Name string
	// Tag is a glob, and Ref the path, glob or salt:// address as written.
	// A relative path from a folder other than the first map's is made absolute.
	Tag, Ref string
	// File, Line and Col are where the entry is written.
	File      string
	Line, Col int

	// Via says why the file goes through the master. It is empty if it does not.
	Via string
	// Conflict is set if the master's own reactor still runs this entry, so that
	// both would fire. It says what to change.
	Conflict string
	// Errors say why the entry's runs will fail. They do not affect other entries.
	Errors   []string
	Warnings []string
}

func (e Entry) pos() diagnostic.Pos {
	return diagnostic.Pos{File: e.File, Line: e.Line, Col: e.Col}
}

// Files are the reactor files of one map. They are read again when they change;
// the map and the master's config are not. Files is safe for concurrent use.
type Files struct {
	diagnosticHandle
	config    Config
	salt      *wire.Config
	settings  settings
	entries   []Entry
	warnings  diagnostic.List
	conflicts diagnostic.List
	maps      []string // the map's files, and the folders that may get more
	home      string   // see reactorMap

	refresh time.Duration // how long a fetched copy counts as current
	local   sync.Map      // path to *localCopy
	fetched sync.Map      // salt:// address to *remoteCopy
}

// Open reads the map. It does not call the master, and a missing or broken
// reactor file is not an error; see Entries.
func Open(config Config) (*Files, error) { return OpenAll(config, nil) }

// OpenAll is Open for a map that goes on in more places, each of which is like Config.Map.
func OpenAll(config Config, more []string) (*Files, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	salt, err := config.saltConfig()
	if err != nil {
		return nil, fmt.Errorf("read the master's config: %w", err)
	}
	m, err := findMap(append([]string{config.Map}, more...), salt.Path)
	if err != nil {
		return nil, err
	}
	if salt.Path == "" && wire.ConfigOf(config) == nil {
		salt.FileRoots[anyEnv] = append(slices.Compact(m.folders), "/srv/salt")
	}
	f := &Files{
		config:   config,
		salt:     salt,
		settings: readSettings(salt.Options),
		entries:  m.entries,
		warnings: m.warnings,
		maps:     slices.Concat(m.files, m.watched),
		home:     m.home,
		refresh:  10 * time.Second,
	}
	f.diagnosticHandle = diagnostic.NewHandle(f.diagnose)
	nameEntries(f.entries)
	f.findConflicts()
	return f, nil
}

// saltConfig returns the master's config, or what serves for it if there is no master.
func (c Config) saltConfig() (*wire.Config, error) {
	if loaded := wire.ConfigOf(c); loaded != nil {
		return loaded, nil
	}
	if c.MasterConfig != "" {
		return wire.LoadConfig(c.MasterConfig)
	}
	return &wire.Config{
		FileRoots:         map[string][]string{},
		FileserverBackend: []string{"roots"},
	}, nil
}

// Entries returns the map's entries in order, with their files as they are now.
// It does not call the master.
func (f *Files) Entries() []Entry {
	entries := slices.Clone(f.entries)
	for i := range entries {
		inspected := f.offline().inspect(entries[i])
		entries[i].Via = inspected.via
		entries[i].Errors = texts(inspected.found.Errors())
		entries[i].Warnings = texts(inspected.found.Warnings())
	}
	return entries
}

// Warnings returns those about the map itself, such as items that Salt ignores.
func (f *Files) Warnings() []string { return texts(f.warnings) }

// Conflicts joins the Conflict of every entry that has one. It is nil if none has.
func (f *Files) Conflicts() error { return f.conflicts.Err() }

// diagnose returns the warnings about the map, then the warnings and mistakes of each entry.
func (f *Files) diagnose() diagnostic.List {
	all := slices.Clone(f.warnings)
	for _, e := range f.entries {
		all = append(all, f.offline().inspect(e).found...)
	}
	return all
}

// texts gives diagnostics in the form of an Entry's messages.
func texts(list diagnostic.List) []string {
	var lines []string
	for _, d := range list {
		lines = append(lines, d.Text())
	}
	return lines
}

// Fetch gets every file that only the master has, so that Entries can judge it
// and a copy is at hand. It takes about a second for each.
func (f *Files) Fetch(ctx context.Context) error {
	for _, e := range f.entries {
		if err := f.online(ctx).inspect(e).unreachable; err != nil {
			return err
		}
	}
	return nil
}

// Watched returns the local files and folders whose change may change what Open
// or Entries gives. Some may not exist.
func (f *Files) Watched() []string {
	paths := slices.Clone(f.maps)
	for _, e := range f.entries {
		paths = append(paths, f.offline().inspect(e).paths...)
		if !strings.HasPrefix(e.Ref, scheme) {
			folders, _ := filepath.Glob(filepath.Dir(f.localPath(e.Ref))) // a bad pattern matches nothing
			paths = append(paths, folders...)
		}
	}
	if f.salt.Path != "" {
		paths = append(paths, f.salt.Path, filepath.Join(filepath.Dir(f.salt.Path), "master.d"))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// DetachedSink returns the step render, whose key file is an entry's Ref. As in
// Salt, its reactions start jobs and runners without waiting for their results.
// Reactions that share an id are numbered: restart, restart#2.
func (f *Files) DetachedSink() sinks.Sink { return detachedSink{sink{files: f}} }

// Sink returns a step render whose reactions each wait for their result, and may
// share an id.
//
// Deprecated: Use DetachedSink, which runs reactor files as Salt does.
func (f *Files) Sink() sinks.Sink { return sink{files: f} }
