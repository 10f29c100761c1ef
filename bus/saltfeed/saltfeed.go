// Package saltfeed stores a Salt master's events on Natron's bus.
//
// Salt's bus has no replay, and a slow reader harms the master. So one goroutine
// drains the event socket into memory and waits on nothing, while another stores
// what has piled up. Whatever is missed is recorded as a natron/salt/gap event.
package saltfeed

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/salt/wire"
)

// DefaultBufferSize is the default of Config.BufferSize.
const DefaultBufferSize = 256 << 20

const (
	redialEvery = 100 * time.Millisecond
	// stopGrace is how long events that were already read may take to be stored at shutdown.
	stopGrace = 5 * time.Second
)

// A Publisher stores events.
type Publisher interface {
	// Publish blocks until all events are stored, in order. After an error it is
	// called again with the same events.
	Publish(ctx context.Context, events ...bus.Event) error
}

// Config sets up a Feed.
type Config struct {
	// MasterConfig is the path of the master's config file, such as /etc/salt/master.
	MasterConfig string
	Publisher    Publisher
	// Logger defaults to slog.Default().
	Logger *slog.Logger
	// Since is when the last event from Salt was stored. Unless it is zero, the
	// first connection records a gap from then on.
	Since time.Time
	// BufferSize is how many bytes of events may wait to be stored.
	BufferSize int

	configHandle
}

type configHandle = wire.Handle

// Stats counts what a Feed has seen since it was made.
type Stats struct {
	Stored      uint64 // events, gap events included
	Undecodable uint64 // frames that were not events
	Dropped     uint64 // frames that there was no room for
	Gaps        uint64 // gap events
}

// A Feed reads one master's events.
type Feed struct {
	socket    wire.Socket
	publisher Publisher
	log       *slog.Logger
	since     time.Time
	buffer    *buffer
	lineage   *lineage

	connected                          atomic.Bool
	stored, undecodable, dropped, gaps atomic.Uint64
}

// New reads the master's config. The master need not be running.
func New(config Config) (*Feed, error) {
	master := wire.ConfigOf(config)
	if master == nil {
		var err error
		master, err = wire.LoadConfig(config.MasterConfig)
		if err != nil {
			return nil, err
		}
	}
	return &Feed{
		socket: master.Pub, publisher: config.Publisher, log: cmp.Or(config.Logger, slog.Default()), since: config.Since,
		buffer: newBuffer(cmp.Or(config.BufferSize, DefaultBufferSize)), lineage: &lineage{masterUser: master.User},
	}, nil
}

// Connected reports whether the master's event socket is being read.
func (f *Feed) Connected() bool { return f.connected.Load() }

// Stats may be called at any time.
func (f *Feed) Stats() Stats {
	return Stats{f.stored.Load(), f.undecodable.Load(), f.dropped.Load(), f.gaps.Load()}
}

// Run stores events until ctx ends, reconnecting as needed. It then takes up to
// five seconds to store those it has read. Call it once.
func (f *Feed) Run(ctx context.Context) {
	storing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var wg sync.WaitGroup
	wg.Go(func() { f.store(storing) })
	f.read(ctx)
	close(f.buffer.ready)
	defer time.AfterFunc(stopGrace, stop).Stop()
	wg.Wait()
}

func (f *Feed) read(ctx context.Context) {
	missed := gap{From: f.since, Reason: "Natron was not running"}
	for complaint := ""; ctx.Err() == nil; pause(ctx, redialEvery) {
		conn, err := f.socket.Dial(ctx)
		if err != nil {
			if err.Error() != complaint && ctx.Err() == nil {
				complaint = err.Error()
				f.log.Warn("waiting for Salt's event socket", "error", err)
			}
			continue
		}
		f.log.Info("reading Salt's events", "socket", f.socket.Address)
		if missed.To, complaint = time.Now(), ""; !missed.From.IsZero() {
			f.buffer.addGap(missed)
		}
		f.connected.Store(true)
		err = f.drain(wire.NewFrameReader(conn))
		f.connected.Store(false)
		conn.Close()
		missed = gap{From: time.Now(), Reason: "the connection to the master was lost"}
		if ctx.Err() == nil {
			f.log.Warn("lost Salt's event socket", "error", err)
		}
	}
}

func (f *Feed) drain(frames *wire.FrameReader) error {
	for {
		body, err := frames.Next()
		switch {
		case errors.Is(err, wire.ErrSkipped):
			f.dropped.Add(1)
			f.buffer.addGap(gap{From: time.Now(), To: time.Now(), Reason: err.Error(), Dropped: 1})
		case err != nil:
			return err
		case !f.buffer.add(body):
			f.dropped.Add(1)
		}
	}
}

func (f *Feed) store(ctx context.Context) {
	for range f.buffer.ready {
		items, size := f.buffer.take()
		events := make([]bus.Event, 0, len(items))
		for _, item := range items {
			e, err := f.event(item)
			if err == nil {
				events = append(events, e)
			} else if !errors.Is(err, errProbe) {
				// A minion can send these without end, so the log thins out.
				if n := f.undecodable.Add(1); n <= 100 || n%1000 == 0 {
					f.log.Warn("skipped a Salt event that cannot be read", "error", err, "count", n)
				}
			}
		}
		f.publish(ctx, events)
		f.buffer.release(size)
	}
}

func (f *Feed) publish(ctx context.Context, events []bus.Event) {
	limit := bus.MaxEventSize
	for wait := redialEvery; len(events) > 0; wait = min(2*wait, 5*time.Second) {
		err := f.publisher.Publish(ctx, events...)
		switch {
		case err == nil:
			f.stored.Add(uint64(len(events)))
			return
		case ctx.Err() != nil:
			// The next start records a gap from the last event that was stored.
			f.dropped.Add(uint64(len(events)))
			f.log.Error("stopped before Salt's events were stored", "events", len(events), "error", err)
			return
		case errors.Is(err, bus.ErrTooLarge) && limit > 4<<10: // an outside NATS cluster may take less
			limit /= 2
			for i := range events {
				events[i].Data = fit(events[i].Data, limit)
			}
			continue
		}
		f.log.Warn("cannot store Salt's events yet", "events", len(events), "error", err)
		pause(ctx, wait)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
