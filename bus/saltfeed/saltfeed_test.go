package saltfeed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/salt/wire"
)

// These tests play the event socket, to send what a real master cannot be made to.
// The tests of sinks/salt run the feed against real ones.
type rig struct {
	testing.TB
	feed     *Feed
	listener net.Listener
	stored   chan bus.Event
	// gate, if set, is asked before each store.
	gate func([]bus.Event) error
}

func start(t testing.TB, config Config, gate func([]bus.Event) error) *rig {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r := &rig{TB: t, listener: listener, stored: make(chan bus.Event, 1024), gate: gate}
	r.must(err)
	config.MasterConfig, config.Publisher, config.Logger = filepath.Join(t.TempDir(), "master"), r, slog.New(slog.DiscardHandler)
	r.must(os.WriteFile(config.MasterConfig, fmt.Appendf(nil, "user: salt\nipc_mode: tcp\ntcp_master_pub_port: %d", listener.Addr().(*net.TCPAddr).Port), 0o600))
	r.feed, err = New(config)
	r.must(err)
	var wg sync.WaitGroup
	wg.Go(func() { r.feed.Run(t.Context()) })
	t.Cleanup(func() { wg.Wait(); listener.Close() })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) Publish(_ context.Context, events ...bus.Event) error {
	if r.gate != nil {
		if err := r.gate(events); err != nil {
			return err
		}
	}
	for _, e := range events {
		r.stored <- e
	}
	return nil
}

func (r *rig) accept() net.Conn {
	conn, err := r.listener.Accept()
	r.must(err)
	r.Cleanup(func() { conn.Close() })
	return conn
}

func (r *rig) send(conn net.Conn, frames ...[]byte) {
	_, err := conn.Write(slices.Concat(frames...))
	r.must(err)
}

func frame(body []byte) []byte {
	frame, _ := msgpack.Marshal(map[string]any{"head": map[string]any{}, "body": body})
	return frame
}

func eventFrame(tag, data string) []byte {
	body, _ := wire.EncodeEvent(tag, wire.Fields([]byte(data)), time.Unix(0, 0))
	return frame(body)
}

func TestWhatIsStored(t *testing.T) {
	r := start(t, Config{}, nil)
	r.send(r.accept(),
		eventFrame("a", `{"id": "web1"}`), eventFrame("a", `{"id": "web1"}`), frame([]byte("b\n\n\x80")), frame([]byte("b\n\n\x80")),
		frame([]byte("spoilt\n\ntag\n\n\x80")), eventFrame(strings.Repeat("x", 5000), ""), eventFrame(wire.ProbePrefix+"1", ""),
		eventFrame("salt/job/error", `{"fun": "test.ping", "key": "hunter2", "kwargs": {"password": "hunter2", "token": "hunter2"}}`),
		eventFrame("big", `{"id": "web1", "return": "`+strings.Repeat("x", bus.MaxEventSize)+`"}`))

	if a, b := <-r.stored, <-r.stored; a.ID != b.ID || a.Minion != "web1" || a.Source != bus.SourceSalt || !r.feed.Connected() {
		t.Errorf("two copies of a stamped event: %+v, %+v", a, b)
	}
	if a, b := <-r.stored, <-r.stored; a.ID == b.ID {
		t.Error("two unstamped events share an id")
	}
	if e := <-r.stored; bytes.Contains(e.Data, []byte("hunter2")) || !bytes.Contains(e.Data, []byte("test.ping")) {
		t.Errorf("a refused request: %s %s", e.Tag, e.Data)
	}
	if e := <-r.stored; len(e.Data) > bus.MaxEventSize || !bytes.Contains(e.Data, []byte("bytes trimmed]")) || e.Minion != "web1" {
		t.Errorf("a large event: %d bytes, from %q", len(e.Data), e.Minion)
	}
	if stats := r.feed.Stats(); stats.Undecodable != 2 || stats.Gaps != 0 {
		t.Errorf("%+v", stats)
	}
}

func (r *rig) gap(e bus.Event) (g gap) {
	r.Helper()
	if r.must(json.Unmarshal(e.Data, &g)); e.Tag != "natron/salt/gap" || e.Source != bus.SourceNatron || g.To.Before(g.From) {
		r.Fatalf("not a gap: %s %s", e.Tag, e.Data)
	}
	return g
}

func TestGapsComeBeforeWhatFollowsThem(t *testing.T) {
	since := time.Now().Add(-time.Hour)
	r := start(t, Config{Since: since}, nil)
	conn := r.accept()
	r.send(conn, eventFrame("a", ""), eventFrame("cut short", "")[:10])
	conn.Close()
	r.send(r.accept(), eventFrame("b", ""))
	first, a, second, b := r.gap(<-r.stored), <-r.stored, r.gap(<-r.stored), <-r.stored
	if !first.From.Equal(since) || a.Tag != "a" || !strings.Contains(second.Reason, "lost") || b.Tag != "b" {
		t.Errorf("%+v, %s, %+v, %s", first, a.Tag, second, b.Tag)
	}
}

func TestStuckBusNeverHoldsUpTheMaster(t *testing.T) {
	const sent = 2000
	open, failures := make(chan struct{}), 2
	r := start(t, Config{BufferSize: 100 << 10}, func([]bus.Event) error {
		if <-open; failures > 0 {
			failures--
			return errors.New("disk full")
		}
		return nil
	})
	conn := r.accept()
	for i := range sent { // far more than a socket holds
		r.send(conn, eventFrame(fmt.Sprintf("%04d", i), `{"pad": "`+strings.Repeat("x", 10<<10)+`"}`))
	}
	close(open)
	dropped := 0
	for kept, last := 0, ""; kept+dropped != sent; {
		if e := <-r.stored; e.Source == bus.SourceNatron {
			dropped += r.gap(e).Dropped
		} else if kept++; e.Tag <= last {
			t.Fatalf("%s after %s", e.Tag, last)
		} else {
			last = e.Tag
		}
	}
	if stats := r.feed.Stats(); dropped == 0 || stats.Dropped != uint64(dropped) {
		t.Errorf("gaps count %d; %+v", dropped, stats)
	}
}

func TestAnAttachedMasterConfigIsNotReadAgain(t *testing.T) {
	config := Config{MasterConfig: filepath.Join(t.TempDir(), "absent")}
	if _, err := New(config); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with nothing attached: %v", err)
	}
	loaded := &wire.Config{Pub: wire.Socket{Network: "unix", Address: filepath.Join(t.TempDir(), "pub")}}
	wire.Attach(&config, loaded)
	if feed, err := New(config); err != nil || feed.master != loaded {
		t.Errorf("got %+v, %v", feed, err)
	}
}

func TestLineage(t *testing.T) {
	const a, b, c = "20260101000000000001", "20260101000000000002", "20260101000000000003"
	const metadata = `{"natron": {"run": "r", "rule": "x", "depth": 2}}`
	const merged = `{"natron": {"run": "", "rule": "x", "depth": 2, "merged": true}}`
	r := start(t, Config{}, nil)
	conn := r.accept()
	for _, row := range [][3]string{
		{"salt/job/" + a + "/ret/web1", `{"metadata": ` + metadata + `}`, "[" + a + "] &{r x 2}"},
		{"salt/job/" + a + "/ret/web1", `{"metadata": {"natron": "x"}}`, "[" + a + "] <nil>"},
		{"hello", `{"cmd": "_minion_event", "data": {"__pub_jid": "` + a + `", "__pub_metadata": ` + metadata + `}}`, "[" + a + "] &{r x 2}"},
		{"salt/job/" + a + "/ret/a:b", `{"id": "a:b", "metadata": ` + merged + `}`, "[" + a + "/a%3Ab] <nil>"},
		{"hello", `{"cmd": "_minion_event", "id": "web1", "data": {"__pub_jid": "` + a + `", "__pub_metadata": ` + merged + `}}`, "[" + a + "/web1] <nil>"},
		{"salt/job/" + a + "/sub/web1/error/state.apply", `{"id": "web1"}`, "[" + a + " " + a + "/web1] <nil>"},
		{"salt/job/" + a + "/new", `{"user": "` + wire.User + `"}`, "[" + a + " " + a + "/] <nil>"},
		{"hello", `{"cmd": "_minion_event", "data": "text"}`, "[] <nil>"},
		{"salt/wheel/" + a + "/new", `{"fun": "wheel.key.accept", "user": "salt"}`, "[" + a + " wheel:key.accept] <nil>"},
		{"salt/run/" + a + "/new", `{"fun": "runner.test.arg", "user": "sudo_ann"}`, "[" + a + "] <nil>"},
		{"salt/run/" + a + "/args", `{"tgt": "web*"}`, "[" + a + "] <nil>"},
		{"salt/job/" + b + "/new", `{"tgt": "web*"}`, "[" + b + " " + a + "] <nil>"},
		{"salt/job/" + c + "/new", `{"tgt": "web*"}`, "[" + c + "] <nil>"},
		{"salt/job/" + b + "/ret/web1", `{}`, "[" + b + " " + a + "] <nil>"},
	} {
		r.send(conn, eventFrame(row[0], row[1]))
		if e := <-r.stored; fmt.Sprint(e.Jobs, e.Cause) != row[2] {
			t.Errorf("%s %s: got %v %v, want %s", row[0], row[1], e.Jobs, e.Cause, row[2])
		}
	}
}

func BenchmarkBurst(b *testing.B) {
	const burst = 10000
	r := start(b, Config{}, nil)
	conn := r.accept()
	frames := bytes.Repeat(eventFrame("salt/job/20260101000000000001/ret/web1",
		`{"cmd": "_return", "id": "web1", "success": true, "return": true, "retcode": 0, "jid": "20260101000000000001", "fun": "test.ping", "fun_args": [], "user": "root"}`), burst)
	for b.Loop() {
		r.send(conn, frames)
		for range burst {
			<-r.stored
		}
	}
	b.ReportMetric(float64(b.N*burst)/b.Elapsed().Seconds(), "events/s")
}

func TestBacklogOfLargeFramesIsCompressedAndTakenInParts(t *testing.T) {
	const frames, size = 64, 1 << 20
	b := newBuffer(2 * minBacklog)
	body := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, size) }
	for i := range frames {
		if !b.add(body(i)) {
			t.Fatalf("frame %d was dropped", i)
		}
	}
	for next := 0; next < frames; {
		items, cost := b.take()
		if len(items) != maxTake/size {
			t.Fatalf("%d frames were taken at once", len(items))
		}
		for _, it := range items {
			got, err := it.frame()
			if err != nil || !bytes.Equal(got, body(next)) {
				t.Fatalf("frame %d has changed: %v", next, err)
			}
			next++
		}
		b.release(cost)
	}
}
