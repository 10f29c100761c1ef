package worker

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
)

// A lab is a real master with the runners of testdata/probe.py, and both ways to call them.
type lab struct {
	master *salttest.Master
	config *wire.Config
	port   *wire.Client
	worker *Worker

	mu     sync.Mutex
	events map[string][]wire.Event // of runners, by jid
}

const extensions = "var/cache/salt/master/extmods"

func newLab(t *testing.T, line salttest.Line, extra string) *lab {
	t.Helper()
	l := &lab{master: salttest.NewMaster(t, line, extra), events: map[string][]wire.Event{}}
	probe, err := os.ReadFile("testdata/probe.py")
	must(t, err)
	l.master.WriteState("_runners/probe.py", string(probe))
	l.master.WriteFile(extensions+"/runners/probe.py", string(probe))
	l.master.Start()
	l.config, err = wire.LoadConfig(l.master.Config)
	must(t, err)
	l.port = wire.NewClient(l.config)
	t.Cleanup(l.port.Close)
	l.worker = l.newWorker(t)
	l.listen(t)
	return l
}

// newWorker gives what a Natron that has just started has.
func (l *lab) newWorker(t *testing.T) *Worker {
	w := New(l.config)
	w.Enable(slog.New(slog.DiscardHandler))
	t.Cleanup(w.Close)
	return w
}

// listen notes the events of runners until the master or the test ends.
func (l *lab) listen(t *testing.T) {
	t.Helper()
	salttest.Eventually(t, func() error { return l.port.Ping(t.Context()) })
	conn, err := l.config.Pub.Dial(t.Context())
	must(t, err)
	go func() {
		frames := wire.NewFrameReader(conn)
		for body, err := frames.Next(); err == nil; body, err = frames.Next() {
			e, _ := wire.DecodeEvent(body)
			if rest, isRunners := strings.CutPrefix(e.Tag, "salt/run/"); isRunners {
				jid, _, _ := strings.Cut(rest, "/")
				l.mu.Lock()
				l.events[jid] = append(l.events[jid], e)
				l.mu.Unlock()
			}
		}
	}()
}

func (l *lab) eventsOf(jid string) []wire.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.events[jid]
}

// awaitReturn gives a runner's return event.
func (l *lab) awaitReturn(t *testing.T, jid string) (ret wire.Event) {
	t.Helper()
	salttest.Eventually(t, func() error {
		for _, ret = range l.eventsOf(jid) {
			if strings.HasSuffix(ret.Tag, "/ret") {
				return nil
			}
		}
		return fmt.Errorf("runner %s has not returned", jid)
	})
	return ret
}

func call(fun string, arg ...any) wire.Call { return wire.Call{Fun: fun, Arg: arg} }

// launch tries again while a busy machine keeps the worker from starting in time.
func launch(t *testing.T, w *Worker, c wire.Call, ticket string) wire.Launch {
	t.Helper()
	var launched wire.Launch
	salttest.Eventually(t, func() (err error) {
		launched, err = w.Launch(t.Context(), c, ticket, salttest.Patience)
		if status := w.Status(); err != nil && status.State == Failed {
			t.Fatalf("%s: %v: %s", c.Fun, err, status.LastError)
		}
		return err
	})
	return launched
}

// run gives the JSON of what a runner returns through the worker.
func (l *lab) run(t *testing.T, c wire.Call) string {
	t.Helper()
	return string(l.awaitReturn(t, launch(t, l.worker, c, rand.Text()).JID).Field("return"))
}

// expectDeclined makes a call, and checks the reason that the status then gives.
func (l *lab) expectDeclined(t *testing.T, c wire.Call, why string) {
	t.Helper()
	salttest.Eventually(t, func() error {
		if launched, err := l.worker.Launch(t.Context(), c, rand.Text(), salttest.Patience); !errors.Is(err, ErrDeclined) {
			t.Fatalf("got %+v, %v, want the call declined", launched, err)
		}
		if l.worker.Status().State == Starting {
			return errors.New("it is still starting")
		}
		return nil
	})
	if status := l.worker.Status(); status.State != Failed || !strings.Contains(status.LastError, why) {
		t.Fatalf("the status is %+v, want a failure with %q", status, why)
	}
}

// endPause stands in for the time that a failed worker is left alone.
func (l *lab) endPause() {
	l.worker.health.mu.Lock()
	defer l.worker.health.mu.Unlock()
	l.worker.health.pause = 0
	l.worker.health.hasFailed = true
}

func render(path string, data any) wire.Call {
	return wire.Call{Fun: "salt.cmd", Arg: []any{"slsutil.renderer"}, Kwarg: map[string]any{
		wire.OwnCall: true, "path": path, "default_renderer": "jinja|yaml", "tag": "a/tag", "data": data,
	}}
}

func (l *lab) notes() string { return filepath.Join(l.master.Dir, "notes-"+rand.Text()) }

func expectRuns(t *testing.T, notes string, want int) {
	t.Helper()
	text, _ := os.ReadFile(notes)
	if got := strings.Count(string(text), "ran\n"); got != want {
		t.Errorf("the runner ran %d times, want %d", got, want)
	}
}

// awaitGone takes a zombie for gone, since a container may have no init to reap it.
func awaitGone(t *testing.T, pid int) {
	t.Helper()
	salttest.Eventually(t, func() error {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if err == nil && !strings.Contains(string(status), "zombie") {
			return fmt.Errorf("process %d is still there", pid)
		}
		return nil
	})
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
