package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheWorkerIsOnUnlessTurnedOff(t *testing.T) {
	for text, want := range map[string]bool{
		"":                      true,
		"salt: {config: m}":     true,
		"salt: {worker: true}":  true,
		"salt: {worker: false}": false,
	} {
		path := filepath.Join(t.TempDir(), "natron.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(path)
		if err != nil || c.Salt.Worker != want {
			t.Errorf("%q gives %v, %v, want %v", text, c.Salt.Worker, err, want)
		}
	}
}
