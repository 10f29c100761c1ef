package watch

import (
	"path/filepath"
	"testing"

	"github.com/fsnotify/fsnotify"
)

func TestWhichChangesCount(t *testing.T) {
	dir := t.TempDir()
	w, err := New(filepath.Join(dir, "data"))
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if err := w.Set([]string{dir, filepath.Join(dir, "imported.json")}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		op   fsnotify.Op
		name string
		want bool
	}{
		{fsnotify.Write, "rules/a.yaml", true},
		{fsnotify.Write, "start.sls", true},
		{fsnotify.Write, "imported.json", true},
		{fsnotify.Create, "folder", true},
		{fsnotify.Remove, "named-in-the-map", true},
		{fsnotify.Write, "nohup.out", false},
		{fsnotify.Write, "natron.log.1", false},
		{fsnotify.Write, "logs/current", false},
		{fsnotify.Write, "log.json", false},
		{fsnotify.Create, "natron.log", false},
		{fsnotify.Create, "data", false},
		{fsnotify.Write, "../beside.yaml", false},
	} {
		event := fsnotify.Event{Op: c.op, Name: filepath.Join(dir, c.name)}
		if got := w.concerns(event); got != c.want {
			t.Errorf("%v of %s: got %v, want %v", c.op, c.name, got, c.want)
		}
	}
}
