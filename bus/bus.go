package bus

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/eventlog"
)

// Defaults for Options.
const (
	DefaultRetain  = 7 * 24 * time.Hour
	DefaultMaxSize = 4 << 30
)

// Options configure a Bus. The zero value suits one process with an embedded server.
type Options struct {
	// Retain is how long processed events and finished runs are kept.
	Retain time.Duration
	// MaxSize bounds the bytes of events, and separately of finished runs. Old ones
	// make room early; if unprocessed events fill it, new ones are refused.
	MaxSize int64
	// Shared says that other instances use the same JetStream.
	Shared bool
	// Replicas is how many servers of a cluster hold each message. The default is 1.
	Replicas int
	// Clients lets NATS clients use SendSubject and FollowSubject.
	Clients bool
	// Reserved lists tag prefixes that only webhooks may use, beside webhook/.
	Reserved []string
	// Secrets are values to remove from every event before it is stored.
	Secrets []string
	// Observe, if set, is told of each event that this process has stored. It must not block.
	Observe func(Event)
	// Fault, if set, says why the server cannot write, as embedded.Server's does.
	// Events are then refused at once with that cause, and not after a timeout.
	Fault func() error
	// WatermarkFile, if set, is a small file in which the bus notes how far each
	// log has reached. Without it, a log that lost its end while no process ran looks whole.
	WatermarkFile string
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// A Bus stores and reads events. Its methods are safe for concurrent use.
type Bus struct {
	handle
	opts     Options
	store    *store.Store
	log      eventlog.Log
	reserved event.Reserved

	queue        chan *publication
	ids          idWindow
	now          func() time.Time // by which ids age
	roomDeniedAt time.Time        // the writer's alone
	recent       recent
	deliveries   deliveries

	life context.Context
	stop context.CancelFunc
	work sync.WaitGroup

	mu         sync.Mutex
	newest     uint64        // the highest sequence number known to be stored
	changed    chan struct{} // closed when newest moves
	writeError error         // why the last write failed
}

type handle = store.Handle

// Open makes or checks the streams on nc, which must stay open until Close.
//
// It upgrades streams of an earlier format. If they are Shared, it first waits
// until no instance of an earlier release is running. Damage to what is stored
// is no error here: Ready reports it, and events are refused.
func Open(ctx context.Context, nc *nats.Conn, opts Options) (*Bus, error) {
	opts.Retain = cmp.Or(opts.Retain, DefaultRetain)
	opts.MaxSize = cmp.Or(opts.MaxSize, DefaultMaxSize)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	if opts.Fault == nil {
		opts.Fault = func() error { return nil }
	}
	st, err := store.Open(ctx, nc, store.Options{
		Retain:        opts.Retain,
		MaxSize:       opts.MaxSize,
		Replicas:      opts.Replicas,
		Shared:        opts.Shared,
		Secrets:       opts.Secrets,
		Fault:         opts.Fault,
		WatermarkFile: opts.WatermarkFile,
	})
	if err != nil {
		return nil, err
	}
	if err := st.Upgrade(ctx, opts.Logger); err != nil {
		return nil, err
	}
	b := &Bus{
		handle:     store.NewHandle(st),
		opts:       opts,
		store:      st,
		log:        eventlog.New(st),
		reserved:   slices.Clone(opts.Reserved),
		queue:      make(chan *publication, 1024),
		changed:    make(chan struct{}),
		now:        time.Now,
		deliveries: deliveries{seen: map[digest]uint32{}},
	}
	b.life, b.stop = context.WithCancel(context.Background())
	b.work.Go(b.write)
	if err := b.attach(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Bus) attach(ctx context.Context) error {
	if err := b.repairDeliveries(ctx); err != nil && !b.store.HaltIfDamaged(err) {
		return err
	}
	if b.opts.Shared {
		if err := b.store.Answer(b.life, topicStored, b.heardOfStore); err != nil {
			return fmt.Errorf("listen to other instances: %w", err)
		}
	}
	if b.opts.Clients {
		sub, err := b.store.Conn.QueueSubscribe(SendSubject, "natron", b.fromClient)
		if err != nil {
			return fmt.Errorf("subscribe to %s: %w", SendSubject, err)
		}
		context.AfterFunc(b.life, func() { _ = sub.Unsubscribe() })
	}
	return b.store.Conn.Flush()
}

// Close stops the bus. It leaves the connection open.
func (b *Bus) Close() {
	b.stop()
	b.work.Wait()
}

// Ready returns nil if events are being accepted, or else why not.
func (b *Bus) Ready() error {
	if err := b.store.Damage(); err != nil {
		return err
	}
	if err := b.opts.Fault(); err != nil {
		return err
	}
	if !b.store.Conn.IsConnected() {
		return fmt.Errorf("NATS is %s", b.store.Conn.Status())
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.writeError
}

// Store returns the logs behind the bus.
//
// Deprecated: Its result is internal, and may change. It is kept for programs that already use it.
func (b *Bus) Store() *store.Store { return b.store }
