package reclass

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// With more than manyFolders under nodes/, they are checked for changes once in
// recheck, so that a folder for each node does not make every call a scan.
const (
	manyFolders = 100
	recheck     = time.Second
)

// manualNodes indexes the node files outside nodes/_generated. A lookup costs a
// stat of each folder; they are listed again only when one has changed.
type manualNodes struct {
	root string

	mu      sync.Mutex
	folders map[string]stamp
	files   map[string]string // by node name
	checked time.Time
}

// find returns the file that defines node by hand, or "".
func (m *manualNodes) find(node string) (string, error) {
	// Natron writes .yml only, and reclass would see this one as its double.
	if other := filepath.Join(m.root, generatedDir, node+".yaml"); exists(other) {
		return other, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.folders) > manyFolders && time.Since(m.checked) < recheck {
		return m.files[node], nil
	}
	if m.stale() {
		m.folders, m.files = map[string]stamp{}, map[string]string{}
		if err := m.scan(m.root, nil); err != nil {
			m.folders = nil
			return "", fmt.Errorf("look for a node defined by hand: %w", err)
		}
	}
	m.checked = time.Now()
	return m.files[node], nil
}

func (m *manualNodes) stale() bool {
	for dir, stamp := range m.folders {
		if info, _ := os.Stat(dir); !stamp.holds(info) {
			return true
		}
	}
	return len(m.folders) == 0
}

// scan walks as reclass does: through links, and not into hidden folders.
func (m *manualNodes) scan(dir string, above []fs.FileInfo) error {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if !info.IsDir() || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
		return nil
	}
	m.folders[dir] = newStamp(info)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		path, ext := filepath.Join(dir, e.Name()), filepath.Ext(e.Name())
		switch {
		case strings.HasPrefix(e.Name(), "."), dir == m.root && e.Name() == generatedDir:
		case !e.IsDir() && slices.Contains(extensions, ext):
			m.files[strings.TrimSuffix(e.Name(), ext)] = path
		case !e.Type().IsRegular():
			if err := m.scan(path, append(above, info)); err != nil {
				return err
			}
		}
	}
	return nil
}
