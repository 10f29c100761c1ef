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
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/mask"
)

// Format is the version of all that is stored. Each stream and each message carries it.
const Format = 2

// RepeatWindow is how long the event log remembers ids. It costs memory per id.
const RepeatWindow = 2 * time.Minute

// DeliveryWindow is how long the ids of webhook deliveries are remembered.
const DeliveryWindow = 72 * time.Hour

const formatKey = "natron_format"

// A Store is the set of logs.
type Store struct {
	Events     *Log // every event
	Deliveries *Log // ids of webhook deliveries
	Journal    *Log // the reactor's commits
	History    *Log // finished runs
	Values     *Log // large results and states of steps
	Kept       *Log // events, values and runs that must outlive retention

	Conn *nats.Conn
	// Shared says that other instances may use the same logs.
	Shared bool
	// Retain and MaxSize bound the event log and the history. The reactor enforces
	// them, as it alone knows what is still needed.
	Retain  time.Duration
	MaxSize int64
	// Clock stamps what is stored.
	Clock Clock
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
	newLog := func(name string) *Log {
		prefix := "natron.store." + name + "."
		return &Log{Name: name, nc: nc, js: js, prefix: prefix, cfg: streamConfig(name, prefix, opts), fault: opts.Fault}
	}
	s := &Store{
		Events:     newLog("events"),
		Deliveries: newLog("deliveries"),
		Journal:    newLog("journal"),
		History:    newLog("history"),
		Values:     newLog("values"),
		Kept:       newLog("kept"),
		Conn:       nc,
		Shared:     opts.Shared,
		Retain:     opts.Retain,
		MaxSize:    opts.MaxSize,
		Scrubber:   mask.NewScrubber(opts.Secrets),
	}
	s.Events.cfg.MaxBytes = opts.MaxSize
	s.Deliveries.cfg.MaxAge = DeliveryWindow
	for _, log := range s.Logs() {
		if err := log.open(ctx); err != nil {
			return nil, fmt.Errorf("open stream %s: %w", log.cfg.Name, err)
		}
	}
	return s, nil
}

// Logs lists the logs, each before those that it refers to.
func (s *Store) Logs() []*Log {
	return []*Log{s.Journal, s.Deliveries, s.Events, s.History, s.Values, s.Kept}
}

func streamConfig(name, prefix string, opts Options) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               "NATRON_" + strings.ToUpper(name),
		Subjects:           []string{prefix + ">"},
		Replicas:           max(opts.Replicas, 1),
		Discard:            jetstream.DiscardNew, // DiscardOld would drop unprocessed events in silence
		Duplicates:         RepeatWindow,
		AllowDirect:        true,
		AllowAtomicPublish: true,
		Metadata:           map[string]string{formatKey: strconv.Itoa(Format)},
	}
}

// open creates the stream, or checks the one that exists and brings its limits up to date.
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
	info := l.stream.CachedInfo()
	version, _ := strconv.Atoi(info.Config.Metadata[formatKey])
	if err := CheckFormat(version); err != nil {
		return err
	}
	limit := safeLimit(l.cfg.MaxBytes, info)
	if max(info.Config.MaxBytes, 0) == limit && info.Config.Replicas == l.cfg.Replicas {
		return nil
	}
	updated := info.Config
	updated.MaxBytes = limit
	updated.Replicas = l.cfg.Replicas
	return l.retry(ctx, func(ctx context.Context) error {
		_, err := l.js.UpdateStream(ctx, updated)
		return err
	})
}

// safeLimit returns the size limit to set now. JetStream meets a lower limit by
// dropping the oldest messages, processed or not. So the limit comes down only once
// retention has made room, with some to spare for what other instances store meanwhile.
func safeLimit(wanted int64, info *jetstream.StreamInfo) int64 {
	isLower := wanted > 0 && wanted < info.Config.MaxBytes
	hasRoom := int64(info.State.Bytes) <= wanted/10*8
	if isLower && !hasRoom {
		return info.Config.MaxBytes
	}
	return wanted
}

// KeptEvent is the topic under which the event at seq is kept aside.
func KeptEvent(seq uint64) string { return "event." + strconv.FormatUint(seq, 10) }
