package exec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/natron/natron/internal/fair"
	"github.com/natron/natron/internal/testrig/sinktest"
	"github.com/natron/natron/sinks"
)

func newSink(t *testing.T) *sink {
	return &sink{dir: t.TempDir(), slots: fair.NewLimiter(1), grace: grace}
}

func do(ctx context.Context, s *sink, call sinks.Call) (map[string]any, error) {
	var err error
	if call.Args, err = prepare(call.Args); err != nil {
		return nil, err
	}
	release, err := s.Acquire(ctx, call)
	if err != nil {
		return nil, err
	}
	defer release()
	out, err := s.Do(ctx, call)
	result, _ := out.Result.(map[string]any)
	return result, err
}

// within bounds a call as the engine does.
func within(t *testing.T, timeout time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	return ctx
}

func script(text string) sinks.Call {
	return sinks.Call{Args: sinks.Args{"command": []any{"sh", "-c", text}}}
}

func TestFilledTextStaysText(t *testing.T) {
	const odd = "-n $(id) `id` ../ * 'a\"\n;"
	got, err := do(t.Context(), newSink(t), sinks.Call{Args: sinks.Args{
		"command": []any{"sh", "-c", `printf '%s|' "$1" "$2" "$NODE"; cat; printf oh >&2`, "--", sinktest.Fill("{}", odd), 3.0},
		"env":     map[string]any{"NODE": sinktest.Fill("{}", odd)},
		"stdin":   sinktest.Fill("{}", odd),
	}})
	if want := map[string]any{"code": 0, "stdout": odd + "|3.0|" + odd + "|" + odd, "stderr": "oh"}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEnvironmentIsMinimal(t *testing.T) {
	t.Setenv("SLACK_BOT_TOKEN", "hunter2")
	t.Setenv("NATRON_TOKEN", "hunter2")
	got, err := do(t.Context(), newSink(t), sinks.Call{
		Run: sinks.Run{ID: "r1", Key: "web\x001"}, Key: "k1",
		Args: sinks.Args{"command": []any{"env"}, "env": map[string]any{"TZ": "UTC", "N": 3}},
	})
	env := fmt.Sprint(got["stdout"])
	for _, want := range []string{"PATH=", "NATRON_RUN=r1\n", "NATRON_KEY=web\uFFFD1\n", "NATRON_IDEMPOTENCY_KEY=k1\n", "TZ=UTC\n", "N=3\n"} {
		if !strings.Contains(env, want) || strings.Contains(env, "hunter2") {
			t.Errorf("want %q and no secret in %q, %v", want, env, err)
		}
	}
}

func TestRelativePaths(t *testing.T) {
	s := newSink(t)
	if err := errors.Join(os.Mkdir(filepath.Join(s.dir, "app"), 0o700), os.Symlink("/bin/sh", filepath.Join(s.dir, "app", "sh"))); err != nil {
		t.Fatal(err)
	}
	got, err := do(t.Context(), s, sinks.Call{Args: sinks.Args{"command": []any{"./sh", "-c", "ls"}, "dir": "app"}})
	if got["stdout"] != "sh\n" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestFailures(t *testing.T) {
	for _, tc := range []struct {
		call sinks.Call
		code any
		want string
	}{
		{script("echo fine; echo 'bad password: hunter2' >&2; exit 3"), 3, "sh exited with code 3: bad password: ********"},
		{script("kill -9 $$"), 137, "signal 9"},
		{sinks.Call{Args: sinks.Args{"command": []any{"no-such-program"}}}, nil, "not found in $PATH"},
		{sinks.Call{Args: sinks.Args{"command": []any{"ls"}, "dir": "nowhere"}}, nil, "dir: stat"},
	} {
		if got, err := do(t.Context(), newSink(t), tc.call); got["code"] != tc.code || !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("got %v, %v; want %q", got, err, tc.want)
		}
	}
}

func TestOutputIsCapped(t *testing.T) {
	got, err := do(t.Context(), newSink(t), script("printf start; head -c 5000000 /dev/zero; printf end"))
	out := fmt.Sprint(got["stdout"])
	if err != nil || len(out) > 2*keep+100 || !strings.HasPrefix(out, "start") || !strings.HasSuffix(out, "end") ||
		!strings.Contains(out, fmt.Sprintf("[%d bytes left out", 5000008-2*keep)) {
		t.Errorf("got %d bytes, %v", len(out), err)
	}
}

func fifo(t *testing.T, s *sink) string {
	path := filepath.Join(s.dir, "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCancelEndsChildrenThatIgnoreSIGTERM(t *testing.T) {
	s := newSink(t)
	s.grace = 50 * time.Millisecond
	path := fifo(t, s)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error)
	go func() {
		_, err := do(ctx, s, script(`trap "" TERM; sleep 60 >fifo & wait`))
		done <- err
	}()
	// The FIFO opens once the child is there, and ends once it is gone.
	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()

	if _, err := do(within(t, 10*time.Millisecond), s, script("true")); !strings.Contains(fmt.Sprint(err), "never started") {
		t.Errorf("with no slot free: %v", err)
	}

	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	_ = pipe.SetReadDeadline(time.Now().Add(30 * time.Second)) // not every system has one for a FIFO
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the child lives on: %v", err)
	}
}

func TestTimeout(t *testing.T) {
	call := script("sleep 60")
	call.Timeout = 500 * time.Millisecond
	got, err := do(within(t, call.Timeout), newSink(t), call)
	if got["code"] != 143 || !strings.Contains(fmt.Sprint(err), "overran the step's timeout of 500ms") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBackgroundChildDoesNotHangTheStep(t *testing.T) {
	s := newSink(t)
	s.grace = 200 * time.Millisecond
	path := fifo(t, s)
	if got, err := do(t.Context(), s, script("cat fifo & exit 0")); err != nil || got["code"] != 0 {
		t.Errorf("got %v, %v", got, err)
	}
	// The child is still there to open the FIFO, and ends when that closes.
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Error(err)
	}
}
