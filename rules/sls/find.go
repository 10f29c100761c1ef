package sls

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/salt/wire"
)

// mapExtensions pick the files of a folder. Those that end in .sls are likely reactor files.
var mapExtensions = []string{".conf", ".yaml", ".yml"}

// findMap reads the map from files, folders and globs. masterConfig may be empty.
func findMap(paths []string, masterConfig string) (*reactorMap, error) {
	m := &reactorMap{home: absolute(filepath.Dir(paths[0]))}
	for _, path := range paths {
		hadEntries := len(m.entries)
		hadWarnings := len(m.warnings)
		if err := m.find(path, masterConfig); err != nil {
			return nil, err
		}
		if len(m.entries) == hadEntries && len(m.warnings) == hadWarnings {
			m.warnings.Warnf(topOf(path), "the reactor map is empty here, or has only what came before")
		}
	}
	return m, nil
}

func (m *reactorMap) find(path, masterConfig string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil && glob.Prefix(path) != path:
		m.watched = append(m.watched, expand(filepath.Dir(absolute(path)))...)
		return m.readAny(expand(absolute(path)))
	case err == nil && info.IsDir():
		return m.readFolder(path)
	case err == nil && (filepath.Base(path) == "master" || absolute(path) == masterConfig):
		return m.readMasterConfig(path)
	}
	return m.read(path)
}

func (m *reactorMap) readFolder(folder string) error {
	m.watched = append(m.watched, folder)
	items, err := os.ReadDir(folder)
	if err != nil {
		return errorIn(folder, "cannot read the reactor map: %w", err)
	}
	var files []string
	for _, item := range items {
		isHidden := item.Name()[0] == '.'
		if !isHidden && slices.Contains(mapExtensions, filepath.Ext(item.Name())) {
			files = append(files, filepath.Join(folder, item.Name()))
		}
	}
	return m.readAny(files)
}

// readAny passes over the files that have no map, as most in master.d have not.
func (m *reactorMap) readAny(files []string) error {
	for _, file := range files {
		if !isFile(file) {
			continue
		}
		if err := m.read(file); err != nil && !errors.Is(err, errNoMap) {
			return err
		}
	}
	return nil
}

// readMasterConfig reads those of a config's files whose entries the master would use.
func (m *reactorMap) readMasterConfig(path string) error {
	config, err := wire.LoadConfig(path)
	if err != nil {
		return diagnostic.Wrap(topOf(path), err)
	}
	m.watched = append(m.watched, path, filepath.Join(filepath.Dir(path), "master.d"))
	var used []string
	for _, entry := range config.Reactor {
		used = append(used, entry.File)
	}
	if len(used) == 0 && config.Options["reactor"] == nil {
		return m.read(path) // it may be a pillar of that name
	}
	if !slices.Contains(used, config.Path) {
		m.warnIfReplaced(path)
	}
	return m.readAny(used)
}

func (m *reactorMap) warnIfReplaced(path string) {
	var main reactorMap
	if main.read(path) == nil && len(main.entries) > 0 {
		m.warnings.Warnf(main.entries[0].pos(), "Salt does not use this file's entries, as a file that it includes sets reactor too")
	}
}
