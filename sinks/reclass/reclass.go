// Package reclass provides the classify and declassify steps, which keep a
// reclass inventory up to date from what nodes report about themselves. They
// read the class_mapping of salt-formula-reclass and write the files that it
// would: one per node under nodes/_generated, and classes/cluster/overrides.yml.
package reclass

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/natron/natron/internal/lang/diagnostic"
)

// Config says where the inventory and its class mapping are.
type Config struct {
	// Inventory is the folder that holds nodes/ and classes/. If it is empty, the
	// steps exist but are unavailable.
	Inventory string
	// ClassMapping lists the files that hold a class_mapping. They merge in order.
	ClassMapping []string
	// Logger defaults to one that discards.
	Logger *slog.Logger
}

// An Inventory is a reclass inventory on disk. It is safe for concurrent use,
// also by several processes, and holds nothing that needs closing.
type Inventory struct {
	diagnosticHandle
	root      string
	log       *slog.Logger
	disk      *disk
	overrides *overrides
	manual    *manualNodes

	mu      sync.Mutex
	sources []*watched
	mapping *mapping // the last good one
}

type diagnosticHandle = diagnostic.Handle

// Open reads the class mapping, and writes nothing. Its error joins every
// problem found, each as "file:line:col: message".
func Open(cfg Config) (*Inventory, error) {
	inv := &Inventory{root: cfg.Inventory, log: cfg.Logger, mapping: &mapping{}}
	inv.diagnosticHandle = diagnostic.NewHandle(inv.diagnose)
	if inv.log == nil {
		inv.log = slog.New(slog.DiscardHandler)
	}
	if inv.root == "" {
		return inv, nil
	}
	inv.disk = newDisk(inv.root, inv.log)
	inv.overrides = newOverrides(filepath.Join(inv.root, "classes", "cluster", "overrides.yml"), inv.disk)
	inv.manual = &manualNodes{root: filepath.Join(inv.root, "nodes")}
	for _, path := range cfg.ClassMapping {
		inv.sources = append(inv.sources, &watched{path: path})
	}
	_, mappingErr := inv.reload()
	if err := errors.Join(checkRoot(inv.root), mappingErr); err != nil {
		return nil, err
	}
	return inv, nil
}

func checkRoot(root string) error {
	info, err := os.Stat(root)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder", root)
	}
	if err != nil {
		return fmt.Errorf("reclass inventory: %w; name the folder that holds nodes/ and classes/", err)
	}
	return nil
}

// Warnings lists what is odd in the inventory and the mapping in use, each as
// "file:line:col: warning: message".
func (inv *Inventory) Warnings() []string { return inv.diagnose().Strings() }

func (inv *Inventory) diagnose() diagnostic.List {
	if inv.root == "" {
		return nil
	}
	warnings := slices.Clone(inv.currentMapping().warnings)
	// Not an error of Open: mending the file needs no restart, and other rules can run.
	_, err := inv.overrides.params()
	if broken, ok := errors.AsType[diagnostic.Diagnostic](err); ok {
		warnings.Warnf(broken.Pos, "%s; classify fails until this is mended", broken.Message)
	}
	return warnings
}

// currentMapping returns the mapping as it is on disk, or else the last good one.
func (inv *Inventory) currentMapping() *mapping {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	switch changed, err := inv.reload(); {
	case err != nil:
		inv.log.Error("class mapping has errors; keeping the last good one", "error", err)
	case changed:
		inv.log.Info("class mapping reloaded", "entries", len(inv.mapping.entries))
		for _, warning := range inv.mapping.warnings {
			inv.log.Warn(warning.Error())
		}
	}
	return inv.mapping
}

// reload loads the mapping if a file of it has changed, so each bad edit is
// reported once.
func (inv *Inventory) reload() (changed bool, err error) {
	for _, source := range inv.sources {
		changed = source.refresh() || changed
	}
	if !changed {
		return false, nil
	}
	m, err := loadMapping(inv.sources, inv.hasClass)
	if err == nil {
		inv.mapping = m
	}
	return true, err
}
