// Package demo plays the kubernetes example's recorded events through a running
// reactor, and tells what happens. It also makes up a fleet, with a past, for the console.
package demo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natron/natron/examples"
	"github.com/natron/natron/internal/service/datadir"
)

// marker is the file by which a folder is known to be a demo's.
const marker = ".natron-demo"

const config = `# Written by "natron demo", which starts this folder afresh each time.
admin:
  listen: 127.0.0.1:0
bus:
  retain: 30d
reclass:
  inventory: reclass
  class_mapping: [reclass/classes/cluster/lab/mapping.yml]
`

// Prepare writes the example into dir, which must be new, empty or an earlier
// demo's, and returns the path of its config.
func Prepare(dir string) (string, error) {
	if err := claim(dir); err != nil {
		return "", err
	}
	// The lock keeps this from pulling the files from under a demo that still serves.
	data := datadir.Dir(filepath.Join(dir, "data"))
	unlock, err := data.Lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, path := range []string{data.Path("bus"), data.Path("index"), in("reclass"), in("rules"), in("events.jsonl")} {
		if err := os.RemoveAll(path); err != nil {
			return "", err
		}
	}
	files, err := fs.Sub(examples.Kubernetes, "kubernetes")
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		return "", fmt.Errorf("write the example: %w", err)
	}
	return in("natron.yaml"), os.WriteFile(in("natron.yaml"), []byte(config), 0o644)
}

func claim(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if _, err := os.Lstat(filepath.Join(dir, marker)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s holds files that are not a demo's, such as %s: give --dir a new or empty folder", dir, entries[0].Name())
	}
	return os.WriteFile(filepath.Join(dir, marker), nil, 0o644)
}
