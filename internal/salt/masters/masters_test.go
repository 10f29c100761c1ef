package masters

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

// These tests have masters that are only files. Those of test/masters have real ones.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A wiring is a Link within one process.
type wiring struct {
	handlers sync.Map
	largest  int // of the replies
}

func (w *wiring) Ask(_ context.Context, topic string, request []byte) ([]byte, error) {
	handle, isServed := w.handlers.Load(topic)
	if !isServed {
		return nil, errors.New("no responders")
	}
	reply := handle.(func([]byte) []byte)(request)
	w.largest = max(w.largest, len(reply))
	return reply, nil
}

func (*wiring) MaxRequest() int { return 1 << 20 }

func (*wiring) Tell(string, []byte) error { return nil }

func (w *wiring) Serve(topic string, handle func([]byte) []byte) (func(), error) {
	w.handlers.Store(topic, handle)
	return func() {}, nil
}

var names = []string{"ams1", "ams2"}

// newPair returns two groups that have each heard of both masters as up.
func newPair(t *testing.T) (groups []*Group, link *wiring) {
	link = &wiring{}
	for _, name := range names {
		path := filepath.Join(t.TempDir(), "master")
		must(t, os.WriteFile(path, fmt.Appendf(nil, "root_dir: %q\ninterface: 127.0.0.1\nret_port: 0", filepath.Dir(path)), 0o600))
		config, err := wire.LoadConfig(path)
		must(t, err)
		g := New(config)
		g.SetNames(name, names)
		_, err = g.Join(Seat{Link: link, Logger: slog.New(slog.DiscardHandler)})
		must(t, err)
		close(g.settled)
		groups = append(groups, g)
	}
	for _, g := range groups {
		for _, other := range groups {
			g.note(beacon{ID: other.id, Master: other.self, Age: time.Minute, Time: time.Now()})
		}
	}
	return groups, link
}

func write(t *testing.T, path string, content []byte) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, content, 0o600))
}

func TestAJobSurvivesTheTrip(t *testing.T) {
	ordered := value.Map{{Key: "z", Value: 1.0}, {Key: "a", Value: []any{1, nil, "<&>", uint64(1 << 63)}}}
	job := wire.Job{
		Call:     wire.Call{Fun: "a.b", Arg: []any{ordered, nil, 3, "3"}, Kwarg: ordered},
		Target:   wire.Target{Type: "list", Expr: []any{"web1"}},
		JID:      "1",
		Ret:      "syslog",
		Metadata: map[string]any{"natron": ordered},
	}
	text, err := json.Marshal(pack(job))
	must(t, err)
	var packed packedJob
	must(t, json.Unmarshal(text, &packed))
	if got := packed.unpack(); !reflect.DeepEqual(got, job) {
		t.Errorf("got %#v", got)
	}
}

func TestACallThatComesLateIsRefused(t *testing.T) {
	groups, _ := newPair(t)
	groups[1].born = time.Now().Add(-time.Hour) // it has slept since its last beacon
	_, err := groups[0].Named("ams2").call(t.Context(), request{Op: opPublish})
	if !errors.Is(err, wire.ErrUnreachable) || !strings.Contains(err.Error(), "too late") {
		t.Errorf("got %v", err)
	}
}

func TestACallPastTheLimitIsRefusedByName(t *testing.T) {
	groups, _ := newPair(t)
	_, err := groups[0].Named("ams2").Wheel(t.Context(), wire.Call{Arg: []any{strings.Repeat("x", 2<<20)}})
	if errors.Is(err, wire.ErrUnreachable) || !strings.Contains(fmt.Sprint(err), "max_payload") {
		t.Errorf("got %v", err)
	}
}

func TestReturnsComeFromEveryCacheInPages(t *testing.T) {
	groups, link := newPair(t)
	entry, err := msgpack.Marshal(map[string]string{"return": strings.Repeat("x", 200<<10)})
	must(t, err)
	sum := sha256.Sum256([]byte("1"))
	folder := hex.EncodeToString(sum[:])
	var minions []string
	for i := range 60 {
		minions = append(minions, fmt.Sprintf("web%02d", i))
		holder := groups[min(i%10, 1)]
		write(t, filepath.Join(holder.config.CacheDir, "jobs", folder[:2], folder[2:], minions[i], "return.p"), entry)
	}

	visits := map[string]int{}
	must(t, groups[0].EachReturn(t.Context(), "1", minions[1:], func(minion string, _ json.RawMessage) { visits[minion]++ }))
	for _, minion := range minions[1:] {
		if visits[minion] != 1 {
			t.Errorf("%s is visited %d times", minion, visits[minion])
		}
	}
	if len(visits) != len(minions)-1 || link.largest > maxPage+2*len(entry) {
		t.Errorf("%d returns came, in replies of up to %d bytes", len(visits), link.largest)
	}
}

func TestKeysOfAMasterThatIsAwayAreRemembered(t *testing.T) {
	groups, _ := newPair(t)
	for i, folders := range []map[string]string{
		{"minions": "web1", "minions_pre": "web2", "minions_rejected": "web3"},
		{"minions": "web3", "minions_pre": "web2", "minions_rejected": "web4"},
	} {
		for folder, id := range folders {
			write(t, filepath.Join(filepath.Dir(groups[i].config.Path), "etc/salt/pki/master", folder, id), nil)
		}
	}
	g := groups[0]
	setTrouble := func(trouble string) {
		g.note(beacon{ID: groups[1].id, Master: "ams2", Age: time.Minute, Trouble: trouble})
	}
	setTrouble("it is down")
	if _, err := g.Keys(); !strings.Contains(fmt.Sprint(err), "it is down") {
		t.Errorf("before it has told of its keys: %v", err)
	}
	for _, trouble := range []string{"", "it is down"} {
		setTrouble(trouble)
		if keys, err := g.Keys(); err != nil || fmt.Sprint(keys) != "{[web1 web3] [web2] [web4]}" {
			t.Errorf("with the trouble %q: %v, %v", trouble, keys, err)
		}
	}
	if got := g.rememberedOf(g.Outlook().Away, wire.Target{Type: "glob", Expr: "web*"}); fmt.Sprint(got) != "[web3]" {
		t.Errorf("a glob matches %v", got)
	}
}

func TestAClockThatIsOffIsWarnedOf(t *testing.T) {
	groups, _ := newPair(t)
	groups[0].note(beacon{ID: groups[1].id, Master: "ams2", Age: time.Minute, Time: time.Now().Add(-time.Hour)})
	if states := groups[0].States(); states[0].Reason != "" || !states[1].Up || !strings.Contains(states[1].Reason, "off by 1h") {
		t.Errorf("got %+v", states)
	}
}

func TestANameIsForOneMaster(t *testing.T) {
	groups, link := newPair(t)
	for i, g := range groups {
		write(t, g.config.KeyFile, nil)
		started := time.Now().Add(time.Duration(-i) * time.Hour)
		must(t, os.Chtimes(g.config.KeyFile, started, started))
	}
	joinAsFirst := func(beside *Group) error {
		g := New(beside.config)
		g.SetNames(names[0], names)
		_, err := g.Join(Seat{Link: link})
		return err
	}
	if err := joinAsFirst(groups[1]); !strings.Contains(fmt.Sprint(err), "has the salt.name ams1 too") {
		t.Errorf("beside the other master: %v", err)
	}
	must(t, joinAsFirst(groups[0]))
}
