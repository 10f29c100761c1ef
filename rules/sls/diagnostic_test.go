package sls

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/salt/wire"
)

// brief gives the position and severity of each diagnostic.
func brief(list diagnostic.List) []string {
	var lines []string
	for _, d := range list {
		d.Pos.File = filepath.Base(d.Pos.File)
		d.Message = "x"
		lines = append(lines, d.Error())
	}
	return lines
}

func TestDiagnosticsHavePositions(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "odd.sls", ping("a", "b")+"    - batch: 1\n")
	write(t, dir, "jinja.sls", "\n{% if %}")
	write(t, dir, "shape.sls", "\n\na: 1")
	f := open(t, Config{Map: write(t, dir, "map", "- ignored\n- t: [odd.sls, jinja.sls, shape.sls, absent.sls]")})
	want := []string{"map:1:3: warning: x", "odd.sls:4:5: warning: x", "jinja.sls:2:1: x", "shape.sls:3:1: x", "map:2:38: x"}
	if got := brief(diagnostic.Of(f)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}

	for text, want := range map[string]string{"a: 1": "map:1:1: x", "- t: [[a]]": "map:1:7: x", "\n\t- a": "map:2:1: x"} {
		_, err := Open(Config{Map: write(t, dir, "map", text)})
		if got := brief(diagnostic.From(err, diagnostic.Pos{})); !slices.Equal(got, []string{want}) {
			t.Errorf("%q: got %q from %v", text, got, err)
		}
	}
	if _, err := Open(Config{Map: filepath.Join(dir, "absent")}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestAnAttachedMasterConfigIsNotReadAgain(t *testing.T) {
	path := write(t, t.TempDir(), "master", "reactor:\n- t: /r.sls")
	loaded, err := wire.LoadConfig(path)
	if err := errors.Join(err, os.Remove(path)); err != nil {
		t.Fatal(err)
	}
	config := Config{Map: write(t, t.TempDir(), "map", "- t: /r.sls"), MasterConfig: path}
	wire.Attach(&config, loaded)
	conflicts := diagnostic.From(open(t, config).Conflicts(), diagnostic.Pos{})
	if got := brief(conflicts); !slices.Equal(got, []string{"map:1:6: x"}) {
		t.Errorf("got %q", got)
	}
}
