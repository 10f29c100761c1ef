package salttest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gopkg.in/yaml.v3"
)

// A node is what masters and minions have in common: a folder and a daemon.
type node struct {
	// Dir is the root_dir, which also holds the config, in etc.
	Dir  string
	Line Line

	t      testing.TB
	group  int           // the daemon's process group; 0 if it is stopped
	exited chan struct{} // closed when the daemon has ended
}

// lifeline ends the daemon's whole process group when standard input closes,
// which it does however the test binary ends.
const lifeline = `exec 3<&0; (trap '' TERM; read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-`

func (n *node) launch(program string, args ...string) {
	n.t.Helper()
	if n.group != 0 {
		n.t.Fatalf("%s in %s is already running", program, n.Dir)
	}
	log, err := os.OpenFile(filepath.Join(n.Dir, "output"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	n.must(err)
	defer log.Close()
	cmd := exec.Command("sh", append([]string{"-c", lifeline, "sh"}, n.commandLine(program, args)...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = n.Dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = cmd.StdinPipe() // Wait closes it
	n.must(err)
	n.must(cmd.Start())
	exited := make(chan struct{})
	n.group, n.exited = cmd.Process.Pid, exited
	go func() {
		_ = cmd.Wait() // a signal is how it ends
		close(exited)
	}()
}

// Stop asks the daemon to end, as a service manager would, and waits until it has.
func (n *node) Stop() {
	if n.group == 0 {
		return
	}
	_ = syscall.Kill(-n.group, syscall.SIGTERM) // it may have ended by itself
	select {
	case <-n.exited:
	case <-time.After(5 * time.Second):
	}
	n.Kill()
}

// Pause freezes the daemon, which keeps its memory but hears nothing until Resume.
func (n *node) Pause() { n.must(syscall.Kill(-n.group, syscall.SIGSTOP)) }

// Resume undoes Pause.
func (n *node) Resume() { n.must(syscall.Kill(-n.group, syscall.SIGCONT)) }

// Kill ends the daemon and its children at once.
func (n *node) Kill() {
	if n.group == 0 {
		return
	}
	_ = syscall.Kill(-n.group, syscall.SIGKILL) // it may have ended by itself
	<-n.exited
	n.group = 0
	// Salt would not start again while the pid on file is that of a child yet to be reaped.
	pidFiles, _ := filepath.Glob(filepath.Join(n.Dir, "var/run/*.pid")) // the pattern is valid
	for _, path := range pidFiles {
		_ = os.Remove(path) // the daemon may have
	}
}

func (n *node) cleanUp() {
	n.Kill()
	if output, _ := os.ReadFile(filepath.Join(n.Dir, "output")); n.t.Failed() && len(output) > 0 {
		n.t.Logf("Salt's last output in %s:\n%s", n.Dir, output[max(0, len(output)-3000):])
	}
}

// await is Eventually, but gives up if the daemon ends.
func (n *node) await(check func() error) {
	n.t.Helper()
	Eventually(n.t, func() error {
		select {
		case <-n.exited:
			n.t.Fatalf("Salt in %s ended while starting", n.Dir)
		default:
		}
		return check()
	})
}

func (n *node) commandLine(program string, args []string) []string {
	return append([]string{filepath.Join(n.Line.Dir, "bin", program), "-c", filepath.Join(n.Dir, "etc")}, args...)
}

// run returns a command's standard output, also if it fails.
func (n *node) run(program string, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	words := n.commandLine(program, args)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = n.Dir, &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out), err
}

// WriteFile writes a file under Dir, with its folders, and returns its path.
func (n *node) WriteFile(name, text string) string {
	n.t.Helper()
	path := filepath.Join(n.Dir, name)
	n.must(os.MkdirAll(filepath.Dir(path), 0o755))
	n.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

// writeConfig writes extra as it is, after those of the defaults that it does not set.
func (n *node) writeConfig(name string, defaults map[string]any, extra string) string {
	n.t.Helper()
	var set map[string]any
	n.must(yaml.Unmarshal([]byte(extra), &set))
	for key := range set {
		delete(defaults, key)
	}
	text, err := yaml.Marshal(defaults)
	n.must(err)
	return n.WriteFile(filepath.Join("etc", name), string(text)+extra+"\n")
}

func (n *node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}
