// Package exec is the exec step: it runs a program on Natron's own host, from a
// list of arguments and never through a shell.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/fair"
	"github.com/natron/natron/sinks"
)

const (
	// commandsPerRule is how many commands of one rule run at once, if no other rule has any.
	commandsPerRule = 32
	// grace is how long a command has to heed SIGTERM, and how long its output is
	// awaited once it has exited.
	grace = 2 * time.Second
)

// inherited is all that a command gets of Natron's environment, which holds secrets.
var inherited = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"}

// New returns the exec step. Commands run in dir, and a step's own dir is relative to it.
// It is a sinks.Limited, and only Acquire bounds how many commands run at once.
func New(dir string) sinks.Sink {
	return &sink{dir: dir, slots: fair.NewLimiter(commandsPerRule), grace: grace}
}

type sink struct {
	dir   string
	slots *fair.Limiter
	grace time.Duration
}

func (*sink) Kind() sinks.Kind {
	return sinks.Kind{
		Name:   "exec",
		Result: []string{"code", "stdout", "stderr"},
		Doc:    "Run a program on Natron's host, without a shell; fails unless it exits with 0.",
		Keys: []sinks.Key{
			// String lets check refuse one with a better hint than a type error has.
			{Name: "command", Type: sinks.List | sinks.String, Required: true, Doc: "The program and its arguments, as a list."},
			{Name: "env", Type: sinks.Map, Doc: "Environment variables to add."},
			{Name: "stdin", Type: sinks.String, Doc: "Text for standard input."},
			{Name: "dir", Type: sinks.String, Doc: "The working directory; by default that of natron.yaml."},
		},
		Prepare: prepare,
		Check:   check,
	}
}

func (s *sink) Acquire(ctx context.Context, call sinks.Call) (release func(), err error) {
	release, err = s.slots.Acquire(ctx, call.Run.Rule)
	if err != nil {
		return nil, fmt.Errorf("the command never started, as too many others were running: %w", err)
	}
	return release, nil
}

func (s *sink) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	cmd, err := s.command(ctx, call)
	if err != nil {
		return sinks.Outcome{}, err
	}
	name := cmd.Args[0]

	var stdout, stderr output
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	// In a process group of its own, so that its children can be ended with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = s.grace
	stopped := false
	cmd.Cancel = func() error {
		stopped = true
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
	if err := cmd.Start(); err != nil {
		return sinks.Outcome{}, fmt.Errorf("start %s: %w", name, err)
	}
	err = cmd.Wait()
	if stopped {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails if none are left
	}
	if cmd.ProcessState == nil {
		return sinks.Outcome{}, fmt.Errorf("wait for %s: %w", name, err)
	}

	code := cmd.ProcessState.ExitCode()
	how := fmt.Sprintf("exited with code %d", code)
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		code = 128 + int(status.Signal()) // as a shell has it
		how = fmt.Sprintf("was ended by signal %d (%s)", status.Signal(), status.Signal())
	}
	out := sinks.Outcome{Result: map[string]any{"code": code, "stdout": stdout.String(), "stderr": stderr.String()}}
	switch {
	case stopped && errors.Is(ctx.Err(), context.DeadlineExceeded):
		how = fmt.Sprintf("overran the step's timeout of %s and was ended", duration.Format(call.Timeout))
	case stopped:
		return out, fmt.Errorf("%s was ended: %w", name, ctx.Err())
	case code == 0: // even if a child that it left behind still holds the pipes
		return out, nil
	}
	if words := cmp.Or(stderr.lastWords(), stdout.lastWords()); words != "" {
		how += ": " + words
	}
	return out, fmt.Errorf("%s %s", name, how)
}

func (s *sink) command(ctx context.Context, call sinks.Call) (*exec.Cmd, error) {
	list, _ := call.Args["command"].([]any)
	if len(list) == 0 {
		return nil, errNotList
	}
	argv := make([]string, len(list))
	for i, arg := range list {
		argv[i] = fmt.Sprint(arg)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = environment(call)
	if stdin := call.Args.String("stdin"); stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	cmd.Dir = call.Args.String("dir")
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(s.dir, cmd.Dir)
	}
	// Start would blame the program for a missing folder.
	if _, err := os.Stat(cmp.Or(cmd.Dir, ".") + "/"); err != nil {
		return nil, fmt.Errorf("dir: %w", err)
	}
	return cmd, nil
}

func environment(call sinks.Call) []string {
	var env []string
	for _, name := range inherited {
		if text, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+text)
		}
	}
	for _, pair := range []string{
		"NATRON_RUN=" + call.Run.ID,
		"NATRON_RUN_URL=" + call.Run.URL,
		"NATRON_RULE=" + call.Run.Rule,
		"NATRON_KEY=" + call.Run.Key,
		"NATRON_MINION=" + call.Run.Minion,
		"NATRON_TAG=" + call.Trigger.Tag,
		"NATRON_STEP=" + call.Step,
		"NATRON_IDEMPOTENCY_KEY=" + call.Key,
	} {
		env = append(env, strings.ReplaceAll(pair, "\x00", "\uFFFD"))
	}
	own, _ := call.Args["env"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		env = append(env, name+"="+fmt.Sprint(own[name])) // the last of a name wins
	}
	return env
}
