package reclass

import (
	"os"
	"path/filepath"
	"slices"
)

// Folders returns the folders that the steps must be able to write in, as the
// inventory stands. For one that is yet to be made, it gives the nearest above.
func (inv *Inventory) Folders() []string {
	if inv.root == "" {
		return nil
	}
	folders := []string{nearestExisting(filepath.Join(inv.root, "nodes", generatedDir))}
	setsClusterParams := func(e entry) bool { return len(e.clusterParams) > 0 }
	if slices.ContainsFunc(inv.currentMapping().entries, setsClusterParams) {
		file := inv.overrides.file.path
		if target, err := filepath.EvalSymlinks(file); err == nil {
			file = target
		}
		folders = append(folders, nearestExisting(filepath.Dir(file)))
	}
	return slices.Compact(folders)
}

func nearestExisting(dir string) string {
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(dir); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}
