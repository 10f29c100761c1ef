package main

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestEveryExamplePassesItsTests(t *testing.T) {
	configs, _ := filepath.Glob("../../examples/*/natron.yaml")
	if len(configs) == 0 {
		t.Fatal("found no examples")
	}
	for _, config := range configs {
		cmd := exec.CommandContext(t.Context(), "natron", "test")
		cmd.Dir = filepath.Dir(config)
		cmd.Env = append(cmd.Environ(), "NATRON_CONFIG=", "GORACE=atexit_sleep_ms=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("natron test in %s: %v\n%s", cmd.Dir, err, out)
		}
	}
}
