// Package saltfeed stores a Salt master's events on Natron's bus.
//
// Salt's bus has no replay, and a slow reader harms the master. So one goroutine
// drains the event socket into memory and waits on nothing, while another stores
// what has piled up. Whatever is missed is recorded as a natron/salt/gap event.
package saltfeed

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/store"
)

// DefaultBufferSize is the default of Config.BufferSize.
const DefaultBufferSize = 256 << 20

// stopGrace is how long events that were already read may take to be stored at shutdown.
const stopGrace = 5 * time.Second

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
	// Since is when the last event from Salt was stored. Unless it is zero, the first
	// connection records a gap from then on, if no other instance has been listening.
	Since time.Time
	// BufferSize is how many bytes of events may wait to be stored. Large ones that
	// wait behind others are compressed, and count as that.
	BufferSize int

	configHandle //nolint:unused // package wire calls its methods
}

type configHandle = wire.Handle //nolint:unused // package wire calls its methods

func (c Config) saltConfig() (*wire.Config, error) {
	if loaded := wire.ConfigOf(c); loaded != nil {
		return loaded, nil
	}
	return wire.LoadConfig(c.MasterConfig)
}

// Stats counts what a Feed has seen since it was made.
type Stats struct {
	Stored      uint64 // events, gap events included
	Undecodable uint64 // frames that were not events
	Dropped     uint64 // frames that there was no room for
	Gaps        uint64 // gap events
}

// A Feed reads one master's events.
type Feed struct {
	master    *wire.Config
	publisher Publisher
	log       *slog.Logger
	since     time.Time
	buffer    *buffer
	lineage   *lineage
	handover  *handover
	sightings *sightings // nil unless there are several masters

	connected atomic.Bool
	// hasJoined is set once other instances have handed over to this one.
	hasJoined atomic.Bool
	// These are the counts of Stats.
	stored, undecodable, dropped, gaps atomic.Uint64
}

// New reads the master's config. The master need not be running.
func New(config Config) (*Feed, error) {
	master, err := config.saltConfig()
	if err != nil {
		return nil, err
	}
	f := &Feed{
		master:    master,
		publisher: config.Publisher,
		log:       cmp.Or(config.Logger, slog.Default()),
		since:     config.Since,
		buffer:    newBuffer(cmp.Or(config.BufferSize, DefaultBufferSize)),
		lineage:   &lineage{masterUser: master.User},
	}
	shared := sharedStore(config.Publisher)
	f.handover = &handover{store: shared, buffer: f.buffer}
	if shared != nil && master.Name != "" {
		f.sightings = &sightings{store: shared, logger: f.log}
	}
	return f, nil
}

// sharedStore returns nil unless publisher is a bus that other instances use too.
func sharedStore(publisher Publisher) *store.Store {
	if b, isBus := publisher.(*bus.Bus); isBus && store.Of(b).Shared {
		return store.Of(b)
	}
	return nil
}

// Connected reports whether the master's event socket is being read. On a shared bus,
// it first does so once the other instances have stored what they had read before.
func (f *Feed) Connected() bool {
	return f.connected.Load() && (f.hasJoined.Load() || f.handover.store == nil)
}

// Stats may be called at any time.
func (f *Feed) Stats() Stats {
	return Stats{
		Stored:      f.stored.Load(),
		Undecodable: f.undecodable.Load(),
		Dropped:     f.dropped.Load(),
		Gaps:        f.gaps.Load(),
	}
}

// Run stores events until ctx ends, reconnecting as needed. It then takes up to
// five seconds to store those it has read. Call it once.
func (f *Feed) Run(ctx context.Context) {
	storeCtx, stopStoring := context.WithCancel(context.WithoutCancel(ctx))
	defer stopStoring()
	var storing sync.WaitGroup
	storing.Go(func() { f.store(storeCtx) })

	f.read(ctx)

	f.buffer.close()
	grace := time.AfterFunc(stopGrace, stopStoring)
	defer grace.Stop()
	storing.Wait()
}
