package service

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/natron/natron/internal/service/config"
)

func TestInitFindsAMaster(t *testing.T) {
	master := filepath.Join(t.TempDir(), "master")
	for _, want := range []string{"", master} {
		dir := t.TempDir()
		if _, err := WriteStarter(dir, master); err != nil {
			t.Fatal(err)
		}
		if cfg, err := config.Load(filepath.Join(dir, "natron.yaml")); err != nil || cfg.Salt.Config != want {
			t.Errorf("got salt.config %q (%v), want %q", cfg.Salt.Config, err, want)
		}
		if err := os.WriteFile(master, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
