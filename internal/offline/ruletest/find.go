package ruletest

import (
	"io/fs"
	"os"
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
		below, err := yamlfile.Find(root)
		if err != nil {
			return nil, &fs.PathError{Op: "find tests in", Path: root, Err: err}
		}
		for _, path := range below {
			if yamlfile.IsTest(path) {
				files = append(files, path)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// Named is Find for paths that a user gave. A file among them that has no tests
// beside it is taken to hold tests, whatever its name.
func Named(paths []string) (files []string, err error) {
	for _, path := range paths {
		found, err := Find([]string{path})
		if err != nil {
			return nil, err
		}
		_, isYAML := yamlfile.Stem(path)
		standsAlone := isYAML && found == nil
		if standsAlone || yamlfile.IsTest(path) {
			found = []string{path}
		}
		files = append(files, found...)
	}
	return files, nil
}
