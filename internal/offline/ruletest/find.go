package ruletest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/yamlfile"
)

// Find returns the test files among paths, below its folders and beside its rule files.
func Find(paths []string) (files []string, err error) {
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			stem, _ := yamlfile.Stem(root)
			stem = strings.TrimSuffix(stem, "_test")
			for _, beside := range []string{stem + "_test.yaml", stem + "_test.yml"} {
				if _, err := os.Stat(beside); err == nil {
					files = append(files, beside)
				}
			}
			continue
		}
		err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || path == "." {
				return err
			}
			hidden := strings.HasPrefix(entry.Name(), ".")
			if hidden && entry.IsDir() {
				return fs.SkipDir
			} else if !hidden && !entry.IsDir() && isTestFile(path) {
				files = append(files, filepath.Join(root, path))
			}
			return nil
		})
		if err != nil {
			return nil, &fs.PathError{Op: "find tests in", Path: root, Err: err}
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

func isTestFile(path string) bool {
	stem, isYAML := yamlfile.Stem(path)
	return isYAML && strings.HasSuffix(stem, "_test")
}

// Named is Find for paths that a user gave. A file among them that has no tests
// beside it is taken to hold tests, whatever its name.
func Named(paths []string) (files []string, err error) {
	for _, path := range paths {
		found, err := Find([]string{path})
		if err != nil {
			return nil, err
		}
		if _, isYAML := yamlfile.Stem(path); isTestFile(path) || found == nil && isYAML {
			found = []string{path}
		}
		files = append(files, found...)
	}
	return files, nil
}
