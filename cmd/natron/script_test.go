package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/natron/natron/internal/service/datadir"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"natron": main}) }

// Beside testscript's own commands, scripts have:
//
//	serve [FLAG…]          start the service in $WORK, logging to serve.log, and wait until it is ready
//	halt TERM|KILL         end it
//	hangup                 send it SIGHUP
//	awaitlog TEXT [COUNT]  wait until serve.log holds TEXT, COUNT times
//	waitfor TEXT COMMAND…  run a command until it prints TEXT
//	exits CODE COMMAND…    run a command that must exit with CODE
//	capture NAME           set $NAME to the first word that the last command printed
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("TZ", "UTC")
			env.Values[serviceKey{}] = new(scriptService)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve": startCommand, "halt": haltCommand, "awaitlog": awaitLogCommand, "exits": exitsCommand,
			"waitfor": waitForCommand,
			"hangup": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Check(serviceOf(ts).Process.Signal(syscall.SIGHUP))
			},
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.Fields(ts.ReadFile("stdout"))[0])
			},
		},
	})
}

type (
	serviceKey    struct{}
	scriptService struct{ *exec.Cmd }
)

func serviceOf(ts *testscript.TestScript) *scriptService {
	return ts.Value(serviceKey{}).(*scriptService)
}

func startCommand(ts *testscript.TestScript, _ bool, args []string) {
	log, err := os.Create(ts.MkAbs("serve.log"))
	ts.Check(err)
	defer log.Close()
	cmd := exec.Command("natron", append([]string{"serve"}, args...)...)
	cmd.Dir, cmd.Stderr = ts.MkAbs("."), log
	cmd.Env = []string{"PATH=" + ts.Getenv("PATH"), "GORACE=" + ts.Getenv("GORACE"), "API_TOKEN=" + ts.Getenv("API_TOKEN")}
	ts.Check(cmd.Start())
	serviceOf(ts).Cmd = cmd
	ts.Defer(func() {
		_ = cmd.Process.Kill() // it may have been halted
		_ = cmd.Wait()
	})
	awaitLogCommand(ts, false, []string{"natron is running"})
	url, err := datadir.Dir(ts.MkAbs("data")).URL()
	ts.Check(err)
	ts.Setenv("URL", url)
	eventually(ts, func() error {
		resp, err := http.Get(url + "/readyz")
		if err == nil {
			if resp.Body.Close(); resp.StatusCode != http.StatusOK {
				err = errors.New(resp.Status)
			}
		}
		return err
	})
}

func haltCommand(ts *testscript.TestScript, _ bool, args []string) {
	cmd := serviceOf(ts)
	ts.Check(cmd.Process.Signal(map[string]os.Signal{"TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}[args[0]]))
	if err := cmd.Wait(); args[0] == "TERM" && err != nil {
		ts.Fatalf("%v\n%s", err, ts.ReadFile("serve.log"))
	}
}

func awaitLogCommand(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(append(args, "1")[1])
	ts.Check(err)
	eventually(ts, func() error {
		if log := ts.ReadFile("serve.log"); strings.Count(log, args[0]) < count {
			return fmt.Errorf("the log lacks %q:\n%s", args[0], log)
		}
		return nil
	})
}

func waitForCommand(ts *testscript.TestScript, _ bool, args []string) {
	eventually(ts, func() error {
		err := ts.Exec(args[1], args[2:]...)
		if out := ts.ReadFile("stdout"); err == nil && !strings.Contains(out, args[0]) {
			err = fmt.Errorf("the output lacks %q:\n%s", args[0], out)
		}
		return err
	})
}

func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	exit, _ := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...))
	if exit == nil || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", exit, args[0])
	}
}

// eventually polls, since another process cannot signal the script.
func eventually(ts *testscript.TestScript, check func() error) {
	giveUp := time.After(2 * time.Minute)
	for err := check(); err != nil; err = check() {
		select {
		case <-giveUp:
			ts.Fatalf("%v", err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
