package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/value"
)

// A lab is a real master with accepted keys but no minions, and the receivers of reactions.
type lab struct {
	*salttest.Master
	tally
	b      *testing.B
	config *wire.Config
	client *wire.Client
	url    string // of the HTTP receiver
}

func newLab(b *testing.B, line salttest.Line, keys int) *lab {
	// Salt's default number of workers, and a queue that drops none of a burst.
	l := &lab{b: b, Master: salttest.NewMaster(b, line, "worker_threads: 5\nreactor_worker_hwm: 100000")}
	for i := range keys {
		l.WriteFile("etc/salt/pki/master/minions/"+minion(i), "unused")
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			l.note(r.URL.Path[1:])
		}
	}))
	b.Cleanup(receiver.Close)
	l.url = receiver.URL
	return l
}

func (l *lab) start() {
	l.Start()
	var err error
	l.config, err = wire.LoadConfig(l.Config)
	must(l.b, err)
	l.client = wire.NewClient(l.config)
	l.b.Cleanup(l.client.Close)
	salttest.Eventually(l.b, func() error { return l.client.Ping(l.b.Context()) })
}

// watch hands the master's events to handle until stop is called. It is not
// always on, since each listener slows the master down.
func (l *lab) watch(handle func(body []byte)) (stop func()) {
	conn, err := l.config.Pub.Dial(l.b.Context())
	must(l.b, err)
	listening, done := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(done)
		for frames := wire.NewFrameReader(conn); ; {
			body, err := frames.Next()
			if err != nil {
				return
			}
			if handle(body); len(listening) == 0 {
				listening <- struct{}{}
			}
		}
	}()
	salttest.Eventually(l.b, func() error {
		if l.fire("bench/hello", 0); len(listening) == 0 {
			return fmt.Errorf("the event socket is silent")
		}
		return nil
	})
	return func() {
		conn.Close()
		<-done
	}
}

// countOnBus has each event of Salt's own count as a reaction, if its tag starts and ends so.
func (l *lab) countOnBus(prefix, suffix string) (stop func()) {
	return l.watch(func(body []byte) {
		if tag, _, _ := bytes.Cut(body, []byte("\n\n")); bytes.HasPrefix(tag, []byte(prefix)) && bytes.HasSuffix(tag, []byte(suffix)) {
			l.note(string(tag))
		}
	})
}

// countTargets has each minion that a job goes to count as a reaction.
func (l *lab) countTargets() (stop func()) {
	return l.watch(func(body []byte) {
		tag, _, _ := bytes.Cut(body, []byte("\n\n"))
		if !bytes.HasPrefix(tag, []byte("salt/job/")) || !bytes.HasSuffix(tag, []byte("/new")) {
			return
		}
		e, _ := wire.DecodeEvent(body) // the master made it
		for id := range value.Strings(e.Field("minions")) {
			l.note(string(id))
		}
	})
}

// fire puts event i on the master's bus, shaped as event.send on a minion makes it.
func (l *lab) fire(tag string, i int) {
	l.fireData(tag, value.Map{
		{Key: "id", Value: minion(i % fleet)}, {Key: "tag", Value: tag}, {Key: "cmd", Value: "_minion_event"},
		{Key: "data", Value: map[string]any{"n": i, "__pub_fun": "event.send", "__pub_tgt": "salt-call"}},
	})
}

func (l *lab) fireData(tag string, data any) {
	body, err := wire.EncodeEvent(tag, data, wire.UniqueNow())
	if err == nil {
		err = l.client.Fire(l.b.Context(), body)
	}
	if err != nil {
		l.b.Error(err)
	}
}

func (l *lab) burst(tag string, n int) float64 {
	return l.rate(l.b, n, func(i int) { l.fire(tag, i) })
}

// reactorPID finds the process of the master's own reactor.
func (l *lab) reactorPID() int {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is valid
	for _, path := range commands {
		if title, _ := os.ReadFile(path); strings.Contains(string(title), l.Dir) && strings.Contains(string(title), "Reactor") {
			pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			must(l.b, err)
			return pid
		}
	}
	l.b.Fatal("the master has no reactor process")
	return 0
}
