// Package natrontest runs the real natron binary for end-to-end tests, as a user
// would: from a folder with a config, and through its commands.
//
//	func TestMain(m *testing.M) { natrontest.Main(m) }
//
//	n := natrontest.New(t, "vars: {site: ams}")
//	n.Write("rules/a.yaml", "rules: …")
//	n.Start()
//	n.MustRun("send", "app/deployed", "--wait")
package natrontest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience is how long to wait for anything, on a busy machine.
const Patience = 3 * time.Minute

var buildDir string

// Main runs a package's tests, and then removes the binary that they built.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "natron-bin"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

var build = sync.OnceValue(func() error {
	args := []string{"build", "-o", buildDir}
	if RaceEnabled() {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "github.com/natron/natron/cmd/natron")...).CombinedOutput(); err != nil {
		return fmt.Errorf("build natron: %w\n%s", err, out)
	}
	return dependOnSources()
})

// Binary builds natron once, with the race detector if the test has it, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	if buildDir == "" {
		t.Fatal("call natrontest.Main from TestMain")
	}
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(buildDir, "natron")
}

// A Natron is a project folder, and the service that may be running in it. Its
// methods fail the test that made it.
type Natron struct {
	Dir string
	Env []string // added to the environment of the service and of commands
	// Program, if set, is the binary to run in place of the one built from this tree.
	Program string
	// StagingDir is the service's --staging-dir. New makes one in memory, as the packaged unit does.
	StagingDir string

	t       testing.TB
	process *exec.Cmd
	exited  chan struct{}
}

// New makes a folder whose natron.yaml holds config. Unless that has an admin
// key, the service listens on a free loopback port.
func New(t testing.TB, config string) *Natron {
	t.Helper()
	n := &Natron{Dir: t.TempDir(), StagingDir: FolderInMemory(t), t: t}
	if !strings.Contains("\n"+config, "\nadmin:") {
		config += "\nadmin: {listen: \"127.0.0.1:0\"}\n"
	}
	n.Write("natron.yaml", config)
	t.Cleanup(func() {
		n.Kill()
		log := n.Log()
		if strings.Contains(log, "WARNING: DATA RACE") || strings.Contains(log, "\npanic: ") {
			t.Error("the service raced or panicked")
		}
		if t.Failed() && log != "" {
			t.Logf("the end of the service's log:\n%s", log[max(len(log)-16<<10, 0):])
		}
	})
	return n
}

// Write writes a file under Dir, with its folders, and returns its path.
func (n *Natron) Write(name, text string) string {
	n.t.Helper()
	path := filepath.Join(n.Dir, name)
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(text), 0o644)
	}
	if err != nil {
		n.t.Fatal(err)
	}
	return path
}

// Command returns a natron command that runs in Dir.
func (n *Natron) Command(ctx context.Context, args ...string) *exec.Cmd {
	program := n.Program
	if program == "" {
		program = Binary(n.t)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = n.Dir
	cmd.Env = slices.Concat(os.Environ(), []string{"NATRON_CONFIG=", "NATRON_URL=", "NATRON_TOKEN=", "GORACE=atexit_sleep_ms=0"}, n.Env)
	dieWithParent(cmd)
	return cmd
}

// Run runs a command, and returns what it printed on both streams and its exit code.
func (n *Natron) Run(args ...string) (output string, code int) {
	n.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	cmd := n.Command(ctx, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		n.t.Fatalf("natron %q: %v\n%s", args, err, out)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// MustRun is Run for a command that must succeed.
func (n *Natron) MustRun(args ...string) string {
	n.t.Helper()
	out, code := n.Run(args...)
	if code != 0 {
		n.t.Fatalf("natron %q exited with %d:\n%s", args, code, out)
	}
	return out
}

// Launch starts `natron serve`, and waits until it listens. It may not be ready yet.
func (n *Natron) Launch(flags ...string) {
	n.t.Helper()
	const banner = "natron is running"
	starts := strings.Count(n.Log(), banner)
	n.Spawn(flags...)
	n.Eventually(func() error {
		if strings.Count(n.Log(), banner) == starts {
			return fmt.Errorf("the service has not started")
		}
		return nil
	})
}

// Spawn starts `natron serve`, and waits for nothing.
func (n *Natron) Spawn(flags ...string) {
	n.t.Helper()
	log, err := os.OpenFile(filepath.Join(n.Dir, "serve.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		n.t.Fatal(err)
	}
	defer log.Close()
	args := append([]string{"serve"}, flags...)
	if n.StagingDir != "" && n.Program == "" { // an earlier release may lack the flag
		args = append(args, "--staging-dir", n.StagingDir)
	}
	process := n.Command(context.Background(), args...)
	exited := make(chan struct{})
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		n.t.Fatal(err)
	}
	n.process, n.exited = process, exited
	go func() {
		defer close(exited)
		_ = process.Wait() // Stop looks at the exit code
	}()
}

// Start is Launch, and waits until /readyz says that the service is ready.
func (n *Natron) Start(flags ...string) {
	n.t.Helper()
	n.Launch(flags...)
	n.Eventually(n.Ready)
}

// PID returns the service's process id.
func (n *Natron) PID() int { return n.process.Process.Pid }

// Signal sends the service a signal.
func (n *Natron) Signal(sig syscall.Signal) { _ = n.process.Process.Signal(sig) }

// Kill ends the service as kill -9 does.
func (n *Natron) Kill() {
	if n.process != nil {
		n.Signal(syscall.SIGKILL)
		<-n.exited
		n.process, n.exited = nil, nil
	}
}

// Stop ends the service with SIGTERM, which must make it exit with 0.
func (n *Natron) Stop() {
	n.t.Helper()
	n.Signal(syscall.SIGTERM)
	select {
	case <-n.exited:
	case <-time.After(Patience):
		n.t.Fatal("the service did not stop")
	}
	if code := n.process.ProcessState.ExitCode(); code != 0 {
		n.t.Errorf("the service exited with %d", code)
	}
	n.process, n.exited = nil, nil
}

// Log returns all that the service has logged, over all its starts.
func (n *Natron) Log() string {
	log, _ := os.ReadFile(filepath.Join(n.Dir, "serve.log")) // there is none before the first start
	return string(bytes.ToValidUTF8(log, nil))
}
