package yamlfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Find returns the YAML files below a folder, in order of name. With an error,
// it returns those found so far.
func Find(root string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		// Editors' lock files and Kubernetes' copies of a volume start with a dot.
		hidden := strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() {
			if hidden {
				return fs.SkipDir
			}
			return nil
		}
		if _, isYAML := Stem(path); isYAML && !hidden {
			files = append(files, filepath.Join(root, path))
		}
		return nil
	})
	return files, err
}

// IsTest reports whether path is named as a file of rule tests is.
func IsTest(path string) bool {
	stem, isYAML := Stem(path)
	return isYAML && strings.HasSuffix(stem, "_test")
}

// Stem returns name less its extension, and whether that is YAML's.
func Stem(name string) (string, bool) {
	ext := filepath.Ext(name)
	return strings.TrimSuffix(name, ext), strings.EqualFold(ext, ".yaml") || strings.EqualFold(ext, ".yml")
}
