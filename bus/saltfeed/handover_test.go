package saltfeed

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/wire"
)

// A site is a shared bus, for feeds that come and go.
type site struct {
	*rig
	bus *bus.Bus
}

func newSite(t testing.TB) *site {
	s := &site{rig: &rig{TB: t, stored: make(chan bus.Event, 1024)}}
	quiet := slog.New(slog.DiscardHandler)
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Logger: quiet})
	s.must(err)
	t.Cleanup(func() { server.Close() })
	conn, err := server.Connect()
	s.must(err)
	t.Cleanup(conn.Close)
	s.bus, err = bus.Open(t.Context(), conn, bus.Options{Shared: true, Logger: quiet, Observe: func(e bus.Event) { s.stored <- e }})
	s.must(err)
	t.Cleanup(s.bus.Close)
	return s
}

// A playedMaster is an event socket, and the files of a master that has started.
type playedMaster struct {
	*rig
	config string
}

func (s *site) newMaster(started time.Time) playedMaster {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.Cleanup(func() { listener.Close() })
	dir := s.TempDir()
	m := playedMaster{rig: &rig{TB: s.TB, listener: listener}, config: filepath.Join(dir, "master")}
	port := listener.Addr().(*net.TCPAddr).Port
	s.must(os.WriteFile(m.config, fmt.Appendf(nil, "user: salt\ncachedir: %q\nipc_mode: tcp\ntcp_master_pub_port: %d", dir, port), 0o600))
	key := filepath.Join(dir, ".salt_key")
	s.must(os.WriteFile(key, nil, 0o600))
	s.must(os.Chtimes(key, started, started))
	return m
}

// A listening is a feed, and the master's end of its connection.
type listening struct {
	net.Conn
	feed *Feed
	stop func()
}

// listen starts a feed that has been away for an hour. prepare may change it first.
func (s *site) listen(m playedMaster, name string, prepare func(*Feed)) listening {
	master, err := wire.LoadConfig(m.config)
	s.must(err)
	master.Name = name
	config := Config{Publisher: s.bus, Since: time.Now().Add(-time.Hour), Logger: slog.New(slog.DiscardHandler)}
	wire.Attach(&config, master)
	feed, err := New(config)
	s.must(err)
	if prepare != nil {
		prepare(feed)
	}
	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() { feed.Run(ctx) })
	s.Cleanup(running.Wait)
	stop := func() {
		cancel()
		running.Wait()
	}
	return listening{Conn: m.accept(), feed: feed, stop: stop}
}

var polling = retry.Policy{Pause: time.Millisecond, Patience: time.Minute}

func (l listening) awaitConnection(ctx context.Context) {
	for range polling.Attempts(ctx) {
		if l.feed.connected.Load() {
			return
		}
	}
}

// awaitJoin returns once l has asked the other feeds, and is ready.
func (l listening) awaitJoin(ctx context.Context) {
	l.awaitConnection(ctx)
	joined := make(chan struct{})
	l.feed.buffer.addMark(func(context.Context) { close(joined) })
	<-joined
}

func (s *site) want(tags ...string) {
	s.Helper()
	var got []string
	for range tags {
		got = append(got, (<-s.stored).Tag)
	}
	if !slices.Equal(got, tags) {
		s.Fatalf("stored %v, want %v", got, tags)
	}
}

// A gated publisher tells when it is first given a Salt event, and stores it when let.
type gated struct {
	Publisher
	reached func()
	open    chan struct{}
}

func (g gated) Publish(ctx context.Context, events ...bus.Event) error {
	if events[0].Source == bus.SourceSalt {
		g.reached()
		<-g.open
	}
	return g.Publisher.Publish(ctx, events...)
}

func TestNoGapWhileAnotherFeedListens(t *testing.T) {
	s := newSite(t)
	m := s.newMaster(time.Now())
	first := s.listen(m, "", nil)
	s.want(wire.GapTag)

	second := s.listen(m, "", nil)
	second.awaitJoin(t.Context())
	first.stop()
	s.send(second, eventFrame("a", ""))
	s.want("a")

	second.stop()
	s.listen(m, "", nil)
	s.want(wire.GapTag)
}

func TestAnotherMastersFeedClosesNoGap(t *testing.T) {
	s := newSite(t)
	s.listen(s.newMaster(time.Now().Add(-time.Minute)), "", nil)
	s.want(wire.GapTag)
	s.listen(s.newMaster(time.Now()), "", nil)
	s.want(wire.GapTag)
}

// Whoever restarts the instances in turn may kill the first as soon as the second is ready.
func TestAFeedIsNotReadyWhileAnotherHoldsEventsFromBefore(t *testing.T) {
	s := newSite(t)
	m := s.newMaster(time.Now())
	reached, open := make(chan struct{}), make(chan struct{})
	first := s.listen(m, "", func(f *Feed) {
		f.publisher = gated{Publisher: s.bus, reached: sync.OnceFunc(func() { close(reached) }), open: open}
	})
	s.want(wire.GapTag)
	s.send(first, eventFrame("a", ""))
	<-reached

	second := s.listen(m, "", nil)
	second.awaitConnection(t.Context())
	if second.feed.Connected() {
		t.Error("it is ready, though only the other feed's memory has an event")
	}
	close(open)
	second.awaitJoin(t.Context())
	if !second.feed.Connected() || first.feed.Stats().Stored != 2 {
		t.Errorf("ready: %v; the other has stored %+v", second.feed.Connected(), first.feed.Stats())
	}
	s.want("a")
}

func TestAFeedDoesNotOvertakeOneThatIsSlowToRead(t *testing.T) {
	s := newSite(t)
	m := s.newMaster(time.Now())
	first := s.listen(m, "", nil)
	s.want(wire.GapTag)
	second := s.listen(m, "", nil)
	second.awaitJoin(t.Context())

	s.send(second, eventFrame("b", ""), eventFrame("c", ""))
	for range polling.Attempts(t.Context()) {
		looked := make(chan bool)
		first.feed.buffer.addMark(func(context.Context) { looked <- len(first.feed.handover.awaited) > 0 })
		if isAsked := <-looked; isAsked {
			break
		}
	}
	s.send(first, eventFrame("a", ""), eventFrame("b", ""))
	s.want("a", "b", "c")
}
