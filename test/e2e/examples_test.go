package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
)

// Each README starts with this command, on a machine that has no Salt and no secrets.
func TestExamplesPlan(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"kubernetes": "confirm-registration provision-node", "salt-lab": "provision-node", "gitops": "deploy",
		"alerts": "mend-alert", "network": "interface-down provision-switch", "watchdog": "watch-state-run",
		"self-heal": "accept-key reboot restart-service", "nats": "record-deploy", "fleet": "gone",
	} {
		t.Run(name, func(t *testing.T) {
			cmd := natrontest.New(t, "").Command(t.Context(), "plan", "--json", "events.jsonl")
			cmd.Dir = filepath.Join("../../examples", name)
			out, err := cmd.Output()
			must(t, err)
			var matched []string
			for line := range strings.Lines(string(out)) {
				var plan struct {
					Rules []struct {
						Rule, Error string
						Matched     bool
					}
				}
				must(t, json.Unmarshal([]byte(line), &plan))
				for _, rule := range plan.Rules {
					if wantEqual(t, "the error of "+rule.Rule, rule.Error, ""); rule.Matched {
						matched = append(matched, rule.Rule)
					}
				}
			}
			slices.Sort(matched)
			wantEqual(t, "rules that match", strings.Join(slices.Compact(matched), " "), want)
		})
	}
}

func TestSaltLab(t *testing.T) {
	t.Parallel()
	venv := salttest.Newest(t).Dir
	lab := func(t *testing.T) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "../../examples/salt-lab/run")
		cmd.Env = append(os.Environ(), "SALT_VENV="+venv, "NATRON="+natrontest.Binary(t), "GORACE=atexit_sleep_ms=0")
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		return cmd
	}

	t.Run("to its end", func(t *testing.T) {
		out, err := lab(t).CombinedOutput()
		if err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
		wantText(t, string(out), "controller01_address: 192.0.2.11", "ctl01/etc/kubernetes-example/apiserver", "Provisioned cfg01 ctl01")
		wantLabGone(t, string(out))
	})

	t.Run("interrupted", func(t *testing.T) {
		cmd := lab(t)
		stdout, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		var out strings.Builder
		for lines := bufio.NewScanner(io.TeeReader(stdout, &out)); lines.Scan(); {
			if strings.Contains(lines.Text(), "Starting the minions") {
				must(t, cmd.Process.Signal(os.Interrupt))
			}
		}
		_ = cmd.Wait() // the exit code says how it ended
		wantEqual(t, "exit code", cmd.ProcessState.ExitCode(), 130)
		wantLabGone(t, out.String())
	})
}

func wantLabGone(t *testing.T, out string) {
	t.Helper()
	dir := regexp.MustCompile(`/tmp/natron-lab\.\w+`).FindString(out)
	if _, err := os.Stat(dir); dir == "" || err == nil {
		t.Fatalf("the folder %q was not removed:\n%s", dir, out)
	}
	salttest.Eventually(t, func() error {
		commands, _ := filepath.Glob("/proc/*/cmdline") // the pattern is valid
		for _, path := range commands {
			if words, _ := os.ReadFile(path); strings.Contains(string(words), dir) {
				return fmt.Errorf("a process is left: %q", words)
			}
		}
		return nil
	})
}
