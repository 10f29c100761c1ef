// Package store lays out Natron's streams in JetStream, and uses each as a plain
// append-only log.
//
// Every read is a direct get. There are no consumers, whose acks record nothing
// durable and whose creation can stall for seconds on a cluster.
package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/mask"
)

// Format is the version of all that is stored. Each stream and each message carries it.
const Format = 1

// RepeatWindow is how long the event log remembers ids. It costs memory per id.
const RepeatWindow = 2 * time.Minute

// DeliveryWindow is how long the ids of webhook deliveries are remembered.
const DeliveryWindow = 72 * time.Hour

const formatKey = "natron_format"

// ErrUnreadable marks stored data that trying again will not make readable.
var ErrUnreadable = errors.New("cannot read what is stored")

// CheckFormat refuses what a later release stored.
func CheckFormat(version int) error {
	if version > Format {
		return fmt.Errorf("%w: it has format %d and this release reads up to format %d; run a newer natron, or restore a backup that this release made",
			ErrUnreadable, version, Format)
	}
	return nil
}

// A Store is the set of logs.
type Store struct {
	Events     *Log // every event
	Deliveries *Log // ids of webhook deliveries
	Journal    *Log // the reactor's commits
	History    *Log // finished runs
	Kept       *Log // events and runs that must outlive retention

	Conn *nats.Conn
	// Shared says that other instances may use the same logs.
	Shared bool
	// Retain and MaxSize bound the event log and the history. The reactor enforces
	// them, as it alone knows what is still needed.
	Retain  time.Duration
	MaxSize int64
	// Scrubber removes secrets from what is about to be stored.
	Scrubber *mask.Scrubber
}

// Options say how the logs are made.
type Options struct {
	Retain   time.Duration
	MaxSize  int64
	Replicas int
	Shared   bool
	Secrets  []string
	// Fault, if set, says why the server cannot write.
	Fault func() error
}

// Open creates the logs, or checks the format of those that exist.
func Open(ctx context.Context, nc *nats.Conn, opts Options) (*Store, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	s := &Store{Conn: nc, Shared: opts.Shared, Retain: opts.Retain, MaxSize: opts.MaxSize, Scrubber: mask.NewScrubber(opts.Secrets)}
	for _, l := range []struct {
		log  **Log
		name string
		cfg  jetstream.StreamConfig
	}{
		{&s.Events, "events", jetstream.StreamConfig{Name: "NATRON_EVENTS", MaxBytes: opts.MaxSize}},
		{&s.Deliveries, "deliveries", jetstream.StreamConfig{Name: "NATRON_DELIVERIES", MaxAge: DeliveryWindow}},
		{&s.Journal, "journal", jetstream.StreamConfig{Name: "NATRON_JOURNAL"}},
		{&s.History, "history", jetstream.StreamConfig{Name: "NATRON_HISTORY"}},
		{&s.Kept, "kept", jetstream.StreamConfig{Name: "NATRON_KEPT"}},
	} {
		log := &Log{Name: l.name, nc: nc, js: js, prefix: "natron.store." + l.name + ".", cfg: l.cfg, fault: opts.Fault}
		log.cfg.Subjects = []string{log.prefix + ">"}
		log.cfg.Replicas = max(opts.Replicas, 1)
		log.cfg.Discard = jetstream.DiscardNew // DiscardOld would drop unprocessed events in silence
		log.cfg.Duplicates = RepeatWindow
		log.cfg.AllowDirect = true
		log.cfg.AllowAtomicPublish = true
		log.cfg.Metadata = map[string]string{formatKey: strconv.Itoa(Format)}
		if err := log.open(ctx); err != nil {
			return nil, fmt.Errorf("open stream %s: %w", l.cfg.Name, err)
		}
		*l.log = log
	}
	return s, nil
}

// Logs lists the logs, each before those that it refers to.
func (s *Store) Logs() []*Log { return []*Log{s.Journal, s.Deliveries, s.Events, s.History, s.Kept} }

func (l *Log) open(ctx context.Context) error {
	err := l.retry(ctx, func(ctx context.Context) (err error) {
		l.stream, err = l.js.Stream(ctx, l.cfg.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			l.stream, err = l.js.CreateStream(ctx, l.cfg)
		}
		return err
	})
	if err != nil {
		return err
	}
	have := l.stream.CachedInfo().Config
	version, _ := strconv.Atoi(have.Metadata[formatKey])
	if err := CheckFormat(version); err != nil {
		return err
	}
	// JetStream meets a lower limit by dropping the oldest messages, processed or
	// not. So the limit comes down only once retention has made room, with some to
	// spare for what other instances store meanwhile.
	limit := l.cfg.MaxBytes
	if limit > 0 && limit < have.MaxBytes && int64(l.stream.CachedInfo().State.Bytes) > limit/10*8 {
		limit = have.MaxBytes
	}
	if max(have.MaxBytes, 0) == limit && have.Replicas == l.cfg.Replicas {
		return nil
	}
	have.MaxBytes, have.Replicas = limit, l.cfg.Replicas
	return l.retry(ctx, func(ctx context.Context) error {
		_, err := l.js.UpdateStream(ctx, have)
		return err
	})
}

// KeptEvent is the topic under which the event at seq is kept aside.
func KeptEvent(seq uint64) string { return "event." + strconv.FormatUint(seq, 10) }
